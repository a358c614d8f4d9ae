"""Takes the caller's values out of text that is to be counted.

A refusal can quote anything, with quotation marks or without. So nothing is searched for and
removed. The result is built from the vocabulary, a few marks, and `*` for all else. The rest of
this module only makes it likelier that one cause gives one wording, and that a quoted sentence
does not leave its common words behind.
"""

import re
from collections.abc import Iterator
from typing import Final, Literal, NamedTuple

from thinwire.gateway.observe.vocabulary import api_terms, plain_words

VALUE: Final = "*"
_MOST_READ: Final = 2000
_MOST_KEPT: Final = 240
_MOST_STEPS: Final = 12
_LONGEST_INDEX: Final = 5
_HOLDS_NAMES: Final = frozenset(
    {
        "properties",
        "patternProperties",
        "$defs",
        "definitions",
        "input",
        "input_examples",
        "configs",
    }
)
"""Below these steps of a path, the caller chooses the names."""
_BEFORE_A_NAME: Final = frozenset(
    {"tool", "name", "named", "value", "file", "server", "key", "id", "reference"}
)
_SIGNS: Final = frozenset({">", "<", ">=", "<=", "+", "=", "&"})
_PATH: Final = re.compile(r"([a-z_]+\.\S[^\n]*?): ")
_QUOTED: Final = re.compile(r'`[^`]+`|"[^"]+"')
_QUOTED_WORD: Final = re.compile(r"""[^\s`"{}\[\]:,=]+""")
_OURS: Final = re.compile(r"`(thinwire .*|[a-z-]+-20\d\d-\d\d-\d\d|srvtoolu_|example\.com/path)`")
"""A command, a beta, or an example."""
_INDEX: Final = re.compile(r"(?<=[a-z]\.)\d+\b")
_TOKEN: Final = re.compile(
    r"""(?xs)
    [(\[{]* (?: (?P<quote>['"`]) (?P<quoted>.*?) (?: (?P=quote) (?:(?<=`)s)? (?!\w) | \Z )
              | [\u2018\u201c] .*? (?: [\u2019\u201d](?!\w) | \Z )
              | (?P<bare> \S*[^\s)\]}.,:;!?] | \S+ ) )
    (?P<after>[)\]}.,:;!?]*)
    """
)


class _Token(NamedTuple):
    text: str
    kind: Literal["known", "value", "foreign"]
    """A `value` is quoted, or is a number or an id. A `foreign` word is one that we lack."""
    mark: str


def place_of(path: str, *, with_indices: bool = False) -> str:
    """`messages.*.content.*` for `messages.3.content.0`."""
    steps: list[str] = []
    for step in path.split(".")[:_MOST_STEPS] if path else ():
        if steps and steps[-1] in _HOLDS_NAMES:
            return ".".join((*steps, VALUE))
        if step in api_terms():
            steps.append(step)
        elif step.isdecimal():
            steps.append(step if with_indices and len(step) <= _LONGEST_INDEX else VALUE)
        else:
            return ".".join((*steps, VALUE))
    return ".".join(steps)


def remedy_of(help: str) -> str:
    """A finding's remedy is our own text, but what it quotes may be a name of the caller's."""

    def if_ours(quoted: re.Match[str]) -> str:
        words, terms = _QUOTED_WORD.findall(quoted[0]), api_terms()
        is_ours = all(
            len(word) == 1 or word in terms or terms.issuperset(word.split(".")) for word in words
        )
        return quoted[0] if is_ours or _OURS.match(quoted[0]) else VALUE

    return _INDEX.sub(VALUE, _QUOTED.sub(if_ours, help))


def wording_of(message: str) -> str:
    message, place = message[:_MOST_READ].strip(), ""
    if (path := _PATH.match(message)) and _is_a_path(path[1]):
        message, place = message[path.end() :], f"{place_of(path[1])}: "
    kept: list[_Token] = []
    for clause in _clauses(message):
        is_first = all(token.kind != "known" for token in kept)
        if not is_first and kept[-1].mark == ":" and _is_a_lone_word(clause):
            clause = [_Token(VALUE, "value", clause[0].mark)]
        for token in _without_prose(clause, is_first=is_first):
            if kept and token.text == kept[-1].text == VALUE and (kept[-1].mark != ":" or kept[1:]):
                kept.pop()  # a list of values is one value, whatever its length
            kept.append(token)
    text = place + (" ".join(token.text + token.mark for token in kept) or VALUE)
    if len(text) > _MOST_KEPT:
        text = text[:_MOST_KEPT].rpartition(" ")[0]
    return text.rstrip(".,:")


def _is_a_lone_word(clause: list[_Token]) -> bool:
    """After a colon, it is the value that the sentence is about."""
    return len(clause) == 1 and clause[0].mark != ":" and clause[0].text not in api_terms()


def _is_a_path(text: str) -> bool:
    """It has a space only inside a name of the caller's. Any other begins a sentence."""
    head, space, _ = text.partition(" ")
    steps, terms = head.split("."), api_terms()
    has_a_name = any(s in _HOLDS_NAMES or not (s in terms or s.isdecimal()) for s in steps)
    return steps[0] in terms and (has_a_name or not space)


def _clauses(message: str) -> Iterator[list[_Token]]:
    clause: list[_Token] = []
    for found in _TOKEN.finditer(message):
        mark = found["after"].rstrip(")]}")[-1:].translate(str.maketrans(";!?", "..."))
        clause.append(_token(found, clause[-1].text if clause else "", mark))
        if mark in (".", ":"):
            yield clause
            clause = []
    if clause:
        yield clause


def _token(found: re.Match[str], before: str, mark: str) -> _Token:
    quote, quoted, bare = found["quote"], found["quoted"], found["bare"]
    if quoted and (quote == "`" or before.lower() not in _BEFORE_A_NAME):
        if term := _term(quoted):
            return _Token(f"{quote}{term}{quote}", "known", mark)
    elif bare:
        word = bare.replace("\u2019", "'")
        is_plain = word.isascii() and word.lower() in plain_words()
        if is_plain and (word[1:].islower() or word.removesuffix("s").isupper() or len(word) == 1):
            return _Token(word, "known", mark)
        if term := (bare if bare in _SIGNS else _term(bare)):
            return _Token(term, "known", mark)
        if bare.replace("'", "").isalpha():
            return _Token(VALUE, "foreign", mark)
    return _Token(VALUE, "value", mark)


def _term(text: str) -> str | None:
    """A term of the API, a path that begins with one, or a setting such as `ttl='1h'`."""
    terms, (name, _, value) = api_terms(), text.partition("=")
    if text in terms:
        return text
    if name in terms:
        return f"{name}={value.strip(chr(39)) if value.strip(chr(39)) in terms else VALUE}"
    first, _, rest = text.partition(".")
    is_path = first in terms and (rest[:1].isdecimal() or rest.partition(".")[0] in terms)
    return place_of(text) if is_path else None


def _without_prose(clause: list[_Token], *, is_first: bool) -> list[_Token]:
    """A clause with many foreign words is the caller's, but for how the message opens."""
    foreign = [index for index, token in enumerate(clause) if token.kind == "foreign"]
    if not foreign or 4 * len(foreign) < len(clause):
        return clause
    if is_first:
        after = clause[foreign[-1] + 1 :]
        ending = after if len(after) > 2 or len(foreign) == 1 else []
        mark = "" if ending else clause[-1].mark
        return [*clause[: foreign[0]], _Token(VALUE, "value", mark), *ending]
    return [_Token(VALUE, "value", clause[-1].mark)]
