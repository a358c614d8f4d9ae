"""A request of the old completions API, whose conversation is one string."""

import re
from typing import Final

from thinwire.migrate.draft import Draft, Migration, expect
from thinwire.protocol.api import LATEST_VERSION

_MARKER: Final = re.compile(r"(?:\A\ufeff?\s{0,2}|\n\n|(?<=</SYSTEM>)\n?)(Human|Assistant):")
_COPIED: Final = ("temperature", "top_p", "top_k", "stream", "metadata")
_LIMITS: Final = ("max_tokens_to_sample", "max_tokens")
_PATH: Final = ("prompt",)

_MISSING_TURN: Final = "missing-turn"
_DOUBLED_TURN: Final = "doubled-turn"
_EMPTY_TURN: Final = "empty-turn"
MALFORMED_TURN_CODES: Final = (_MISSING_TURN, _DOUBLED_TURN, _EMPTY_TURN)
"""The codes of the changes that correct a mistake in the prompt's `Human:` and `Assistant:`."""

_Turn = tuple[str, str]


def is_prompt(request: object) -> bool:
    """Whether it is a bare prompt or a request with one, and so for `from_prompt` to convert."""
    return isinstance(request, str) or (isinstance(request, dict) and "prompt" in request)


def from_prompt(
    request: object, *, model: str | None = None, version: str = LATEST_VERSION
) -> Migration:
    """Convert a request with a `prompt`, or a bare prompt, for `model`. Raises `MigrationError`."""
    draft = Draft({"prompt": request} if isinstance(request, str) else request)
    prompt = expect(draft.source.get("prompt"), str, "prompt").replace("\r\n", "\n")
    draft.begin(model, *_LIMITS)
    system, turns = _split(draft, prompt)
    if given := expect(draft.source.get("system", ""), str, "system"):
        system.insert(0, given)
    if system:
        draft.request["system"] = "\n\n".join(system)
    draft.request["messages"] = [{"role": r, "content": text} for r, text in _mend(draft, turns)]
    draft.copy(*_COPIED)
    stops = expect(draft.source.get("stop_sequences", []), list, "stop_sequences")
    if kept := [stop for stop in stops if str(stop).strip() != "Human:"]:
        draft.request["stop_sequences"] = kept
    if len(kept) < len(stops):
        draft.note(("stop_sequences",), "the stop sequence for `Human:` is no longer needed")
    draft.drop_others(
        draft.source, ("prompt", "model", "system", "stop_sequences", *_COPIED, *_LIMITS)
    )
    return draft.finish(version)


def _split(draft: Draft, prompt: str) -> tuple[list[str], list[_Turn]]:
    preamble, *pieces = _MARKER.split(prompt)
    roles = ("user" if marker == "Human" else "assistant" for marker in pieces[::2])
    turns = [(role, text.strip()) for role, text in zip(roles, pieces[1::2], strict=True)]
    system: list[str] = []
    preamble = _take_system_tag(draft, preamble.lstrip("\ufeff").strip(), system)
    if not turns or turns[0][0] != "user":
        if preamble:
            turns.insert(0, ("user", preamble))
            draft.note(_PATH, "the text has no `Human:` before it, so it became the user's")
        return system, turns
    if preamble:
        system.append(preamble)
        draft.note(_PATH, "the text before the first turn became `system`")
    turns[0] = "user", _take_system_tag(draft, turns[0][1], system)
    return system, turns


def _take_system_tag(draft: Draft, text: str, system: list[str]) -> str:
    """Gives what follows the tag."""
    if text[:8].upper() != "<SYSTEM>":
        return text
    inside, *rest = re.split("(?i)</SYSTEM>", text[8:], maxsplit=1)
    system += filter(None, [inside.strip()])
    draft.note(_PATH, "the <SYSTEM> tag became `system`")
    return "".join(rest).strip()


def _mend(draft: Draft, turns: list[_Turn]) -> list[_Turn]:
    """A prompt should end in one `Assistant:`, with or without a prefill after it."""
    if not turns or turns[-1][0] == "user":
        draft.note(_PATH, "the final `Assistant:` was missing, and is not needed", _MISSING_TURN)
    for number, (role, text) in enumerate(turns, 1):
        if text or (number == len(turns) and role == "assistant"):
            continue
        if role == "assistant" and turns[number][0] == "assistant":
            draft.note(_PATH, f"dropped a doubled `Assistant:`, turn {number}", _DOUBLED_TURN)
        else:
            draft.note(_PATH, f"dropped turn {number}, which is empty", _EMPTY_TURN)
    kept = [(role, text) for role, text in turns if text]
    if kept and kept[-1][0] == "assistant":
        draft.note(_PATH, "the last `Assistant:` has text, which is a prefill")
    return kept
