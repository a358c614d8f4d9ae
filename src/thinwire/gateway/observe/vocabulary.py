"""The only words that text from a caller or an upstream may keep. None of them is anyone's data.

Most come from the checker's own description of the API and its rules, and so grow with it.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Final

from thinwire.contract.description import BATCH, request_schema
from thinwire.contract.policy import RULES

# What the description leaves open: JSON Schema, the headers, and a few more.
_MORE_TERMS: Final = """
    $defs $id $ref $schema additionalProperties allOf anyOf array boolean const contains
    definitions dependentRequired enum exclusiveMaximum exclusiveMinimum false if integer items
    maxItems maxLength maxProperties maximum minItems minLength minProperties minimum multipleOf
    not null number oneOf pattern patternProperties prefixItems properties propertyNames
    required string true uniqueItems anthropic-beta anthropic-version direct pdf usage x-api-key
"""


@cache
def api_terms() -> frozenset[str]:
    """The names of the API's fields, and the values that it offers a choice of."""
    described = _names_in([request_schema(), BATCH.schema()])
    texts = " ".join(f"{rule.summary} {rule.explanation}" for rule in RULES.values())
    return frozenset((*described, *_MORE_TERMS.split(), *re.findall(r"`([a-z]+_\w+)`", texts)))


def _names_in(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        named = (*schema.get("properties", ()), *schema.get("enum", ()), schema.get("const"))
        yield from (name for name in named if isinstance(name, str))
        inner = [value for name, value in schema.items() if name != "properties"]
        yield from _names_in([*inner, *schema.get("properties", {}).values()])
    elif isinstance(schema, list):
        for each in schema:
            yield from _names_in(each)


@cache
def plain_words() -> frozenset[str]:
    """The English that refusals are written in, in lower case."""
    stems = Path(__file__).with_name("words.txt").read_text("utf-8").split()
    forms = (form for stem in stems if len(stem) > 2 for form in _forms_of(stem))
    return frozenset((*stems, *forms))


def _forms_of(stem: str) -> tuple[str, ...]:
    if re.search("[^aeiou]y$", stem):
        return f"{stem[:-1]}ies", f"{stem[:-1]}ied", f"{stem}ing"
    plural = f"{stem}es" if stem.endswith(("s", "x", "ch", "sh")) else f"{stem}s"
    return plural, f"{stem.removesuffix('e')}ed", f"{stem.removesuffix('e')}ing"
