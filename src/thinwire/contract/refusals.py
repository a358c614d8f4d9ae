"""Learn from a 400 that `check` did not foresee.

The API's wording is not a contract, so it is only ever a hint: it promotes a warning to an error,
or corrects what we believe of the model. The rules then decide what, if anything, to change.
"""

import re
from typing import Any, Final

import msgspec

from thinwire.contract.findings import Repair
from thinwire.contract.policy import DEFAULT_POLICY, Policy
from thinwire.contract.repairer import repair_under
from thinwire.contract.view import Terms
from thinwire.contract.wording import shown
from thinwire.models.catalogue import Model, find_model, first_party_id
from thinwire.protocol.api import JSONObject

_RULE_OF_WORDING: Final = {
    "Invalid `signature` in `thinking`": "stale-thinking",
    "Invalid `data` in `redacted_thinking`": "stale-thinking",
    "blocks in the latest assistant message cannot be modified": "stale-thinking",
    "final block in an assistant message cannot be `thinking`": "trailing-thinking",
    "Extra inputs are not permitted": "unknown-field",
    "text content blocks must be non-empty": "empty-text",
    "must contain non-whitespace text": "whitespace-text",
    "if `is_error` is true": "invalid-error-result",
    "was found without a corresponding": "missing-server-tool-result",
    "`tool_use` ids must be unique": "duplicate-tool-use-id",
    "cache_control may not be specified": "misplaced-cache-marker",
    "blocks with cache_control may be provided": "too-many-cache-markers",
    "invalid base64 data": "invalid-base64",
    "' type, property '": "outside-strict-subset",
    "' type, format '": "outside-strict-subset",
    "each thinking block must contain": "stale-thinking",
    "must have non-empty content": "empty-content",
    "Could not find search result for citation": "orphan-citation",
    "Container identifier can only be provided": "container-without-code-execution",
    "cannot be used as an advisor": "unsupported-advisor",
    "not found in available tools": "unknown-tool-reference",
    "requires `thinking` to be enabled": "invalid-clear-thinking",
    "cannot both be specified": "unsupported-sampling",
    "must be greater than `thinking.budget_tokens`": "thinking-budget-too-large",
}
_FACT_OF_WORDING: Final[dict[str, dict[str, Any]]] = {
    "is deprecated for this model": {"sampling": False},
    "does not support assistant message prefill": {"prefill": False},
    "role 'system' is not supported": {"system_role": False},
    '"tool" and "any" are not supported': {"forced_tool": False},
    "does not support the `speed` parameter": {"fast_mode": "never"},
    "does not support the `fallbacks` parameter": {"fallbacks": False},
    "does not support user-configurable task budgets": {"task_budget": False},
    "does not support programmatic tool calling": {"programmatic_calls": False},
    "supports per-turn effort": {"message_effort": False},
    "does not support the effort parameter": {"efforts": ()},
    "does not support effort level": {"efforts": ("low", "medium", "high")},
    '"thinking.type.enabled" is not supported': {"thinking": ("adaptive",)},
    '"thinking.type.disabled" is not supported': {"thinking": ("adaptive",)},
    "adaptive thinking is not supported": {"thinking": ("enabled", "disabled")},
}
_OUTPUT_LIMIT: Final = re.compile(r"max_tokens: \d+ > (\d{1,9})")


def repair_refused(
    request: JSONObject, refusal: str, terms: Terms, policy: Policy | None, unsafe: bool
) -> Repair:
    """Repair `request` in the light of the message of the 400 that it got."""
    policy = policy or DEFAULT_POLICY
    named = {code for wording, code in _RULE_OF_WORDING.items() if wording in refusal}
    policy = Policy(policy.ignore, policy.promote | (named - policy.ignore), policy.house_rules)

    facts = {k: v for text, f in _FACT_OF_WORDING.items() if text in refusal for k, v in f.items()}
    if limit := _OUTPUT_LIMIT.search(refusal):
        facts["max_output_tokens"] = int(limit[1])
    if facts:
        name = first_party_id(str(request.get("model"))) if terms.hosting else request.get("model")
        model = terms.model or find_model(name) or Model(id=shown(name))
        terms = msgspec.structs.replace(terms, model=msgspec.structs.replace(model, **facts))
    return repair_under(request, terms, policy, unsafe)
