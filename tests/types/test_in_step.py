"""Our types against the checker's description, and against the installed official SDK's."""

import inspect
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any, Literal, NotRequired, Required, get_args, get_origin, get_type_hints

import anthropic
import pytest

import thinwire
from thinwire.contract.description import request_schema
from thinwire.contract.schemas.compare import compare_schemas
from thinwire.integrations.sdk_types import request_schema_of
from thinwire.protocol.modelling import alternatives
from thinwire.types.message_create_params import MessageCreateParamsStreaming

# The description also has what the default version refuses, what is undocumented, and what the API
# tolerates in a block or a toolset.
ONLY_DESCRIBED = re.compile(
    r"^request\.(temperature|top_p|top_k|output_format|safeguards):|\.(caller|file_id|allowed_callers):"
    r"|\[system\]\.content|`auto`|`null`|`any`|tool_search_tool_|\.input_schema|browser_state|web_search_tool_result"
)


def gone(old, new):
    drifts = (f"{each.path}: {each.message}" for each in compare_schemas(old, new, "request"))
    losses = (each for each in drifts if re.search(r" is gone|may no longer|is now required", each))
    return [each for each in losses if not ONLY_DESCRIBED.search(each)]


def test_the_types_of_a_request_are_what_the_checker_describes():
    typed, described = request_schema_of(MessageCreateParamsStreaming), request_schema()
    assert gone(described, typed) == gone(typed, described) == []
    del typed["properties"]["speed"]
    assert gone(described, typed) == ["request.speed: the field is gone"]


def fields_of(kind):
    """`None` for what is not an object with known fields."""
    if hasattr(kind, "__required_keys__"):
        return get_type_hints(kind, include_extras=True)
    if hasattr(kind, "model_rebuild"):
        kind.model_rebuild()
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return getattr(kind, "_hints", None)


def objects_in(hint):
    for kind in alternatives(hint):
        if fields_of(kind) is not None:
            yield kind
        elif kind is Any or get_origin(kind) in (dict, Mapping):
            yield Any
        elif get_origin(kind) is not Literal:
            for inner in get_args(kind):
                yield from objects_in(inner)


def tags_of(kind):
    fields = fields_of(kind)
    hint = fields.get("type") or fields.get("role")
    hint = get_args(hint)[0] if get_origin(hint) in (Required, NotRequired) else hint
    return {
        tag for each in alternatives(hint) if get_origin(each) is Literal for tag in get_args(each)
    }


def twins(theirs, ours, found):
    """Pairs each of the SDK's classes with the one that we have in its place."""
    candidates = list(objects_in(ours))
    for kind in objects_in(theirs) if Any not in candidates else ():
        if kind is Any or kind in found:
            continue
        is_dict = hasattr(kind, "__required_keys__")
        fitting = [c for c in candidates if hasattr(c, "__required_keys__") == is_dict]
        fitting = [c for c in fitting if not tags_of(c) or tags_of(kind) <= tags_of(c)]
        assert fitting, f"nothing stands for {kind.__name__}"
        found[kind] = twin = fitting[0]
        for name, hint in fields_of(kind).items():
            assert name in fields_of(twin), f"{twin.__name__} lacks {name}"
            twins(hint, fields_of(twin)[name], found)
    return found


def paired(prefix, *names):
    def named(package, name):
        module, _, last = f"{package}.{prefix}.{name}".rpartition(".")
        return getattr(import_module(module), f"Beta{last}" if "beta" in prefix else last)

    found = {}
    for name in names:
        twins(named("anthropic", name), named("thinwire", name), found)
    return found


REPLIES = (
    *("RawMessageStreamEvent", "MessageTokensCount", "ModelInfo", "FileMetadata", "DeletedFile"),
    *(
        "messages.MessageBatch",
        "messages.MessageBatchIndividualResponse",
        "messages.DeletedMessageBatch",
    ),
)


def test_replies_have_the_fields_of_the_sdks_in_its_order():
    assert len(paired("types.beta", *REPLIES)) > 100
    for theirs, ours in paired("types", *REPLIES).items():
        shown = list(ours.model_construct().model_dump())
        assert shown == list(theirs.model_fields) or theirs.__name__.startswith("CacheMiss")


def test_requests_have_the_fields_of_the_sdks_and_require_the_same():
    pairs = {}
    hints = get_type_hints(anthropic.types.beta.message_create_params.MessageCreateParamsBase)
    for name, hint in get_type_hints(MessageCreateParamsStreaming).items():
        twins(hints.get(name), hint, pairs)
    typed = {theirs: ours for theirs, ours in pairs.items() if hasattr(ours, "__required_keys__")}
    assert len(typed) > 90
    for theirs, ours in typed.items():
        required = {n for n, hint in fields_of(theirs).items() if "Required" in str(hint)[:30]}
        assert (set(fields_of(ours)), ours.__required_keys__) == (set(fields_of(theirs)), required)


@pytest.mark.parametrize("name", ["Anthropic", "AsyncAnthropic"])
def test_each_method_names_the_arguments_of_the_sdks(name):
    theirs, ours = (getattr(module, name)(api_key="k") for module in (anthropic, thinwire))
    missing = set()
    for group in ("messages", "models", "files", "messages.batches"):
        for path in (group, f"beta.{group}"):
            resource, twin = (
                eval(f"client.{path}", {"client": client}) for client in (theirs, ours)
            )
            for method, function in inspect.getmembers(resource, inspect.ismethod):
                if method[0] != "_" and method != "thread":
                    assert getattr(twin, method).__doc__
                    named = inspect.signature(getattr(twin, method)).parameters
                    missing |= inspect.signature(function).parameters.keys() - named.keys()
    assert missing == {"run_tools_eagerly"}
    assert "send_message" in inspect.getsource(ours.messages.create)
