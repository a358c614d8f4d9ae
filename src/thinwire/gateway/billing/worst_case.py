"""The most that a request can cost. docs/budgets.md explains the figures."""

from typing import Final

import msgspec

from thinwire.gateway.admit.inspection import Inspection
from thinwire.gateway.config.schema import Budgets
from thinwire.models.catalogue import find_model
from thinwire.models.prices import PriceList
from thinwire.models.tokens import estimate_tokens

_DENSEST_BYTES_PER_TOKEN: Final = 2
_PREAMBLE_TOKENS: Final = 1000
"""For the instructions that the API adds to a prompt that has tools."""
_CALLER_TOOL_TOKENS: Final = 5000
_USUAL_OUTPUT_LIMIT: Final = 128_000
# Whatever a request says, these keep its hold a number that a ledger can store.
_MOST_OUTPUT_TOKENS: Final = 1_000_000
_MOST_TOKENS: Final = 10**9
_MOST_SEARCHES: Final = 1000
_MOST_MODELS: Final = 16


class WorstCase(msgspec.Struct, frozen=True):
    tokens: int
    nanousd: int
    # A middling estimate of the input, which is charged if the real usage is never known.
    likely_input_tokens: int
    likely_input_nanousd: int


def worst_case(inspection: Inspection, prices: PriceList, allowances: Budgets) -> WorstCase:
    demand = inspection.demand
    prompt, output = _input_and_output(inspection, allowances)
    models = (inspection.model, *inspection.other_models[:_MOST_MODELS])  # each may run in full
    nanousd = 0
    for model in models:
        nanousd += prices.worst_nanousd(model, prompt, output, demand.pricing, demand.caches)
    if demand.search_limits:
        searches = sum(limit or allowances.web_searches for limit in demand.search_limits)
        nanousd += prices.searches_nanousd(inspection.model, min(searches, _MOST_SEARCHES))
    likely = min(estimate_tokens(demand.text_bytes), prompt)
    likely_nanousd = prices.worst_nanousd(inspection.model, likely, 0, demand.pricing, False)
    return WorstCase((prompt + output) * len(models), nanousd, likely, likely_nanousd)


def _input_and_output(inspection: Inspection, allowances: Budgets) -> tuple[int, int]:
    model, demand = find_model(inspection.model), inspection.demand
    prompt = demand.text_bytes // _DENSEST_BYTES_PER_TOKEN + _PREAMBLE_TOKENS
    prompt += demand.images * allowances.image_tokens
    prompt += demand.documents * allowances.document_tokens
    prompt += demand.caller_tools * _CALLER_TOOL_TOKENS
    prompt = min(prompt, (model and model.context_tokens) or _MOST_TOKENS)
    fetched = min(demand.server_tools * allowances.server_tool_tokens, _MOST_TOKENS)
    output = demand.max_tokens or (model and model.max_output_tokens) or _USUAL_OUTPUT_LIMIT
    return prompt + fetched, min(output, _MOST_OUTPUT_TOKENS)
