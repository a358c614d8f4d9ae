"""Fields that don't match the description of a request."""

import json
from collections.abc import Iterator
from typing import Any, Final

from thinwire.contract.bounds import MAX_NESTING, nests_deeper
from thinwire.contract.edits import Fix, Path, put, remove, safe, unsafe, value_at
from thinwire.contract.rule import Fault, rule
from thinwire.contract.rules.shared import (
    PROBED,
    RECORDED,
    SDK,
    THINKING_TYPES,
    as_json,
    salvage,
    salvaged,
    text_block,
)
from thinwire.contract.shapes import Mismatch, Shape, Tagged
from thinwire.contract.view import View
from thinwire.contract.wording import dotted, listed, near_miss, shown

# Where a name or value of another protocol can turn up, as a path without its indexes.
_FOREIGN_FIELDS: Final = {
    (): frozenset(
        """prompt max_tokens_to_sample functions function_call response_format n stop seed user
        max_completion_tokens frequency_penalty presence_penalty logit_bias logprobs top_logprobs
        parallel_tool_calls stream_options reasoning_effort input instructions max_output_tokens
        previous_response_id contents generationConfig""".split()  # noqa: SIM905
    ),
    ("messages",): frozenset({"tool_calls", "tool_call_id", "function_call"}),
    ("tools",): frozenset({"function", "parameters"}),
}
_FOREIGN_VALUES: Final = {
    ("messages", "role"): ("tool", "function", "developer", "model"),
    ("messages", "content", "type"): ("image_url", "input_text", "input_image", "output_text"),
    ("tools", "type"): ("function",),
    ("tool_choice", "type"): ("function", "required"),
}
_NOT_COUNTED: Final = ("max_tokens", "stream", "metadata", "stop_sequences", "temperature")
_NEVER_NULL: Final = (("system",), ("tools",), ("temperature",))
_STRING_OR_ARRAY: Final = ("string", "array")
_API_TYPE_WORDING: Final[dict[tuple[str, ...], str]] = {
    ("string",): "Input should be a valid string",
    ("integer",): "Input should be a valid integer",
    ("number",): "Input should be a valid number",
    ("boolean",): "Input should be a valid boolean",
    ("array",): "Input should be a valid list",
    _STRING_OR_ARRAY: "Input should be a valid list",
}


def _names(path: Path) -> tuple[str, ...]:
    return tuple(step for step in path if isinstance(step, str))


def _code(view: View, mismatch: Mismatch) -> str | None:
    """The rule that reports a mismatch: the one named for it, unless another can say more."""
    path, problem = mismatch.path, mismatch.problem
    names = _names(path)
    if problem == "unknown-field":
        if path[-1] in _FOREIGN_FIELDS.get(_names(path[:-1]), ()):
            return "foreign-field"
        if view.endpoint == "count_tokens" and len(path) == 1 and path[0] in _NOT_COUNTED:
            return "uncountable-field"
        if names == ("messages", "content", "cache_control"):
            is_thinking = value_at(view.raw, path[:-1]).get("type") in THINKING_TYPES
            return "misplaced-cache-marker" if is_thinking else problem
    elif problem in ("unknown-value", "invalid-value"):
        if mismatch.value in _FOREIGN_VALUES.get(names, ()):
            return "foreign-field"
        if problem == "unknown-value" and names[-2:] in (("content", "type"), ("system", "type")):
            return "unknown-block"
    return problem


def _by_code(view: View) -> dict[str | None, list[Mismatch]]:
    groups: dict[str | None, list[Mismatch]] = {}
    for mismatch in view.mismatches:
        groups.setdefault(_code(view, mismatch), []).append(mismatch)
    return groups


def _mismatches(view: View, code: str) -> list[Mismatch]:
    return view.once(_by_code).get(code, [])


def _api(mismatch: Mismatch, wording: str) -> str:
    return f"{dotted(mismatch.api_path)}: {wording}"


def _api_for_value(mismatch: Mismatch) -> str:
    shape, field = mismatch.shape, mismatch.path[-1]
    *others, last = (f"'{value}'" for value in shape.values)
    if isinstance(shape, Tagged) and field == "type" and others:
        return (
            f"{dotted(mismatch.api_path[:-1])}: Input tag '{shown(mismatch.value)}' found using "
            f"'type' does not match any of the expected tags: {', '.join([*others, last])}"
        )
    return _api(mismatch, f"Input should be {', '.join(others)}{' or ' if others else ''}{last}")


def _choices(mismatch: Mismatch) -> str:
    guess = near_miss(mismatch.value, mismatch.shape.values)
    return f"did you mean `{guess}`?" if guess else f"use one of {listed(mismatch.shape.values)}"


def _last_resort(view: View, path: Path) -> Fix | None:
    """Give up the smallest part of the conversation that holds the fault, but keep its text."""
    if path[0] not in ("messages", "system") or len(path) < 2:
        return None
    if "cache_control" in path:
        return safe("remove the cache marker", remove(path[: path.index("cache_control") + 1]))
    if path[0] == "messages" and len(path) <= 3:
        message = value_at(view.raw, path[:2])
        if path[2:] == ("role",):
            return unsafe("make it a user message", put(path, "user"))
        if blocks := salvaged(message):
            role = view.role_at(path) or "user"
            return unsafe("keep its text", put(path[:2], {"role": role, "content": blocks}))
        return unsafe("drop the message", remove(path[:2]))
    ends = [n for n in range(2, len(path) + 1) if path[n - 2] in ("content", "system")]
    end = max((n for n in ends if isinstance(path[n - 1], int)), default=None)
    return unsafe("keep only the block's text", *salvage(view, path[:end])) if end else None


@rule("error", on="unknown-field unknown-value invalid-value", evidence=PROBED)
def foreign_field(view: View) -> Iterator[Fault]:
    """A field or value belongs to another protocol.

    `prompt` is from the old completions API. `functions`, `response_format`, the `tool` role and
    their like are OpenAI's. `thinwire migrate request` converts the whole request.
    """
    for mismatch in _mismatches(view, "foreign-field"):
        is_field = mismatch.problem == "unknown-field"
        name = mismatch.path[-1] if is_field else mismatch.value
        yield Fault(
            mismatch.path,
            f"`{name}` belongs to another protocol, not to the Messages API",
            "convert the request with `thinwire migrate request`",
            _api(mismatch, "Extra inputs are not permitted")
            if is_field
            else _api_for_value(mismatch),
        )


@rule("error", on="wrong-type", fix="depends", evidence=f"{RECORDED} {PROBED}")
def wrong_type(view: View) -> Iterator[Fault]:
    """A value is of the wrong JSON type.

    The API converts nothing: `16.0` and `"16"` are not integers, and `null` is not the same as
    leaving a field out. A null is an error where that is known to be refused, and otherwise a
    warning. The fix is safe where the meaning is plain, as with those three.
    """
    for mismatch in _mismatches(view, "wrong-type"):
        path, value, types = mismatch.path, mismatch.value, mismatch.shape.json_types
        expected = " or ".join(types)
        is_optional_null = value is None and mismatch.is_optional
        wording = _API_TYPE_WORDING.get(types, "Input does not match the expected shape.")
        yield Fault(
            path,
            f"expected {expected}, found {_json_type(value)}",
            "leave the field out" if is_optional_null else f"send a JSON {expected}",
            _api(mismatch, "Input should be an object" if path[-1] == "input" else wording),
            safe("remove the null", remove(path))
            if is_optional_null
            else _conversion(path, value, mismatch.shape) or _last_resort(view, path),
            sure=not is_optional_null or path in _NEVER_NULL,
        )


def _json_type(value: Any) -> str:
    kinds = {bool: "boolean", int: "integer", float: "decimal number", str: "string"}
    kinds |= {dict: "object", list: "array", tuple: "array", type(None): "null"}
    known = (name for kind, name in kinds.items() if isinstance(value, kind))
    return next(known, f"a Python {type(value).__name__}")


def _conversion(path: Path, value: Any, shape: Shape) -> Fix | None:
    """A fix for a value whose meaning is plain, though its type is wrong."""
    names, types = _names(path), shape.json_types
    if types == ("integer",) and isinstance(value, float) and value.is_integer():
        return safe("write it as an integer", put(path, int(value)))
    if types == _STRING_OR_ARRAY and isinstance(value, dict) and "type" in value:
        return safe("put the block in an array", put(path, [value]))
    if names == ("messages", "content", "content") and types == _STRING_OR_ARRAY:
        return safe("write the result as JSON text", put(path, as_json(value)))
    if isinstance(value, str):
        if path == ("stop_sequences",):
            return safe("put the string in an array", put(path, [value]))
        if path == ("tool_choice",) and value in ("auto", "any", "none"):
            return safe("write it as an object", put(path, {"type": value}))
        if names[-1] in ("content", "system") and isinstance(path[-1], int):
            return safe("make the string a text block", put(path, text_block(value)))
        if shape.has_type(parsed := _parsed(value)):
            return safe("parse the string as JSON", put(path, parsed))
    if names == ("messages", "content", "input"):
        wrapped = {"input": value} if value else {}
        return unsafe("wrap the input in an object", put(path, wrapped))
    return None


def _parsed(text: str) -> Any:
    try:
        value = json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
    return text if nests_deeper(value, MAX_NESTING // 2) else value


@rule("error", on="missing-field", fix="depends", evidence=RECORDED)
def missing_field(view: View) -> Iterator[Fault]:
    """A required field is missing.

    A schema with no `type` safely gets `object`. Unsafe fixes set `max_tokens` to 4096, give a
    tool call an empty input, and reduce any other incomplete block to its text.
    """
    for mismatch in _mismatches(view, "missing-field"):
        path, names = mismatch.path, _names(mismatch.path)
        if names == ("tools", "input_schema", "type"):
            fix: Fix | None = safe("set the schema's type to `object`", put(path, "object"))
        elif names == ("messages", "content", "input"):
            fix = unsafe("give the call an empty input", put(path, {}))
        elif path == ("max_tokens",):
            fix = unsafe("set `max_tokens` to 4096", put(path, 4096))
        else:
            fix = _last_resort(view, path)
        message, help = f"`{path[-1]}` is required", f"add `{path[-1]}`"
        yield Fault(path, message, help, _api(mismatch, "Field required"), fix)


@rule("error", on="invalid-value", fix="depends", evidence=f"{RECORDED} {SDK}")
def invalid_value(view: View) -> Iterator[Fault]:
    """A value is not one of those that its field allows.

    This covers the lists that are closed, such as roles, media types and the names of built-in
    tools, and blocks in a place that can't hold them. Spelling `image/jpg` right is safe.
    """
    for mismatch in _mismatches(view, "invalid-value"):
        path = mismatch.path
        fix = _last_resort(view, path)
        if path[-1] == "media_type" and "image/jpeg" in mismatch.shape.values:
            # Any image type will do: `wrong-media-type` then reads the true one from the bytes.
            fix = safe("use a media type that the API knows", put(path, "image/jpeg"))
        message = f"this `{path[-1]}` is not allowed here"
        yield Fault(path, message, _choices(mismatch), _api_for_value(mismatch), fix)


@rule("error", on="out-of-range", fix="unsafe", evidence=f"{RECORDED} {PROBED}")
def out_of_range(view: View) -> Iterator[Fault]:
    """A number is outside its range.

    `temperature` and `top_p` run from 0 to 1, and a thinking budget starts at 1024. The fix uses
    the nearest allowed value. Older models took -1 for "not set", so there it is a warning.
    """
    for mismatch in _mismatches(view, "out-of-range"):
        path, low, high = mismatch.path, mismatch.shape.low, mismatch.shape.high
        nearest = high if high is not None and mismatch.value > high else low
        wording = f"Input should be {'greater' if nearest == low else 'less'} than or equal to"
        allowed = f"at least {low}" if high is None else f"from {low} to {high}"
        yield Fault(
            path,
            f"`{path[-1]}` is out of range",
            f"it must be {allowed}",
            _api(mismatch, "range: 0..1" if high == 1 else f"{wording} {nearest}"),
            unsafe(f"set it to {nearest}", put(path, nearest)),
            sure=mismatch.value != -1 or high != 1 or view.model.sampling is not None,
        )


@rule("error", on="unknown-field", fix="safe", evidence=PROBED)
def uncountable_field(view: View) -> Iterator[Fault]:
    """A request to count tokens has a field that only generation takes.

    `count_tokens` refuses `max_tokens`, `stream`, `metadata`, `stop_sequences` and `temperature`.
    None of them changes the count.
    """
    for mismatch in _mismatches(view, "uncountable-field"):
        yield Fault(
            mismatch.path,
            f"`count_tokens` does not take `{mismatch.path[0]}`",
            "leave it out when counting",
            _api(mismatch, "Extra inputs are not permitted"),
            safe("remove the field", remove(mismatch.path)),
        )


@rule("warning", on="unknown-field", fix="unsafe", evidence=PROBED)
def unknown_field(view: View) -> Iterator[Fault]:
    """A field is not one that thinwire knows.

    The API refuses fields that it doesn't know, but it gains new ones without a new version, so
    this may be one of those. The fix renames a near miss, and removes anything else.
    """
    for mismatch in _mismatches(view, "unknown-field"):
        path, present = mismatch.path, value_at(view.raw, mismatch.path[:-1])
        guess = near_miss(path[-1], (name for name in mismatch.shape.fields if name not in present))
        help, fix = (
            "remove it, unless it is new in the API",
            unsafe("remove the field", remove(path)),
        )
        if guess:
            help = f"did you mean `{guess}`?"
            fix = unsafe(
                f"rename it `{guess}`", remove(path), put((*path[:-1], guess), mismatch.value)
            )
        api = _api(mismatch, "Extra inputs are not permitted")
        yield Fault(path, f"unknown field `{shown(path[-1])}`", help, api, fix)


@rule("warning", on="unknown-value", fix="unsafe", evidence=SDK)
def unknown_block(view: View) -> Iterator[Fault]:
    """A content block is of a type that thinwire doesn't know.

    It may be new or undocumented, so its fields are not checked. The fix keeps only its text.
    """
    for mismatch in _mismatches(view, "unknown-block"):
        path, message = mismatch.path, f"unknown block type `{shown(mismatch.value)}`"
        guess = near_miss(mismatch.value, mismatch.shape.values)
        help = f"did you mean `{guess}`?" if guess else "remove it, unless it is new in the API"
        yield Fault(path[:-1], message, help, _api_for_value(mismatch), _last_resort(view, path))


@rule("warning", on="unknown-value", evidence=SDK)
def unknown_value(view: View) -> Iterator[Fault]:
    """A setting or a tool's type has a value that thinwire doesn't know.

    These lists grow without a new version, so the value may be right.
    """
    for mismatch in _mismatches(view, "unknown-value"):
        message = f"unknown `{mismatch.path[-1]}`: `{shown(mismatch.value)}`"
        yield Fault(mismatch.path, message, _choices(mismatch), _api_for_value(mismatch))
