"""Functions as tools. Every annotation here is a string until it is asked for."""

from __future__ import annotations

import dataclasses
import functools
import logging
import subprocess
import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NewType, NotRequired, TypedDict

import msgspec
import pydantic
import pytest
from annotated_types import Interval, Le, MaxLen, Predicate
from pydantic import AfterValidator, Field

import thinwire
from tests.support.conversations import image, text, tool
from thinwire import Tool, ToolError, check_tools
from thinwire.simulator import ToolCall

if TYPE_CHECKING:
    from sqlite3 import Connection


@dataclasses.dataclass
class Box:
    size: Annotated[int, Field(le=10)]


@pydantic.dataclasses.dataclass
class Even:
    n: int

    @pydantic.field_validator("n")
    @classmethod
    def is_even(cls, n):
        assert n % 2 == 0
        return n


class Row(TypedDict):
    size: Annotated[int, Le(10)]
    note: NotRequired[str]


class Leaf(msgspec.Struct):
    size: Annotated[int, msgspec.Meta(le=10)]


class Tree(msgspec.Struct):
    leaf: Leaf


class Cat(pydantic.BaseModel):
    lives: int = Field(le=9)


class Dog(pydantic.BaseModel):
    tricks: list[str]


def taking(hint, **more):
    def take(x, y=None):
        return repr(x)

    take.__annotations__ = {"x": hint, **more}
    return Tool(take)


LIMITED = [
    (Annotated[int, Field(le=10)], 10, 9999, "'maximum': 10"),
    (Annotated[int, Interval(gt=0, le=10)], 1, 0, "'exclusiveMinimum': 0"),
    (Annotated[int | None, msgspec.Meta(le=10)], None, 11, "'maximum': 10"),
    (Annotated[int | None, Field(le=10)], None, 11, "'maximum': 10"),
    (pydantic.PositiveInt, 1, 0, "'exclusiveMinimum': 0"),
    (Annotated[str, Field(pattern="^a+$", max_length=3)], "aa", "b", "'pattern': '^a+$'"),
    (Annotated[list[int], MaxLen(1)], [1], [1, 2], "'maxItems': 1"),
    (list[Annotated[int, Field(le=10)]] | None, [1], [1, 11], "'maximum': 10"),
    (dict[str, Annotated[int, msgspec.Meta(le=10)]], {"a": 1}, {"a": 11}, "'maximum': 10"),
    (Annotated[int, Predicate(lambda n: n % 2)], 1, 2, "integer"),
    (Box, {"size": 1}, {"size": 11}, "'maximum': 10"),
    (Even, {"n": 2}, {"n": 1}, "integer"),
    (tuple[Row, Row], [{"size": 1}] * 2, [{"size": 11}] * 2, "'maximum': 10"),
    (list[Tree], [{"leaf": {"size": 1}}], [{"leaf": {"size": 11}}], "'maximum': 10"),
    (Cat | Dog, {"tricks": []}, {"lives": 10}, "'maximum': 9"),
    (pydantic.HttpUrl, "https://a.example/", "nowhere", "'format': 'uri'"),
]


@pytest.mark.parametrize("beside", [int, Annotated[int, Field(ge=0)]], ids=["alone", "mixed"])
@pytest.mark.parametrize(("hint", "good", "bad", "said"), LIMITED)
def test_a_limit_is_in_the_schema_and_is_enforced(simulator, beside, hint, good, bad, said):
    limited = taking(hint, y=beside)
    assert said in str(limited.definition)
    assert not check_tools(limited.definition)
    assert "is_error" not in simulator.answer(limited, {"x": good})
    assert "The input is invalid" in simulator.answer(limited, {"x": bad})["content"]


def test_a_field_gives_its_default_its_alias_and_its_validators(simulator):
    def find(
        text: Annotated[str, AfterValidator(str.upper), Field(description="What to find.")],
        start: date = Field(alias="from"),  # noqa: B008
        n: int = Field(5, le=10),
        tags: list[str] = Field(default_factory=list),  # noqa: B008
        schema: Literal["a", "b"] = "a",
        where: Path | None = None,
    ):
        return repr((text, start, n, tags, schema, where))

    schema = Tool(find).definition["input_schema"]
    assert schema["required"] == ["text", "from"]
    assert schema["properties"]["n"] == {"type": "integer", "default": 5, "maximum": 10}
    assert schema["properties"]["text"] == {"type": "string", "description": "What to find."}
    said = simulator.answer(find, {"text": "x", "from": "2027-01-02"})["content"]
    assert said == repr(("X", date(2027, 1, 2), 5, [], "a", None))
    assert simulator.answer(find, {"text": "x", "from": "2027-01-02", "other": 1})["is_error"]


def test_limits_hold_without_pydantic():
    code = """if True:
        import sys
        sys.modules["pydantic"] = None
        from typing import Annotated
        from annotated_types import Le, Predicate
        from thinwire import Tool
        def f(x: list[Annotated[int | None, Le(10)]]): ...
        def g(x: Annotated[int, Predicate(bool)]): ...
        print(Tool(f).definition, "docstring_parser" in sys.modules, "mcp" in sys.modules)
        Tool(g)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "'maximum': 10" in done.stdout
    assert done.stdout.endswith("False False\n")
    assert "can't be enforced without Pydantic" in done.stderr


def look_up(db: Connection, user: str, order: int, full: bool = False) -> Connection:
    """Look up an order.

    Args:
        user: Who asks.
        order: Its number.
    """
    return f"{db} {user} {order}"


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Shop:
    """A shop."""

    @logged
    def look_up(self, user: str, order: int, full: bool = False):
        """Look up an order."""
        return f"db {user} {order}"

    async def __call__(self, order: int, full: bool = False):
        """Look up an order."""
        return f"db ann {order}"


@pytest.mark.parametrize(
    "function",
    [
        functools.partial(look_up, "db", "ann"),
        functools.partial(functools.partial(look_up, "db"), user="ann"),
        functools.update_wrapper(functools.partial(look_up, "db", user="ann"), look_up),
        functools.partial(logged(look_up), db="db", user="ann"),
        functools.partial(Shop().look_up, user="ann"),
        functools.partial(Shop()),
        Shop(),
    ],
)
def test_what_is_bound_is_hidden_from_the_model(simulator, function):
    definition = Tool(function).definition
    assert definition["name"] in ("look_up", "Shop")
    assert definition["description"] == "Look up an order."
    assert list(definition["input_schema"]["properties"]) == ["order", "full"]
    assert simulator.answer(function, {"order": 7})["content"] == "db ann 7"
    assert simulator.answer(function, {"order": 7, "user": "root"})["is_error"]


def test_a_loose_definition_does_not_expose_what_is_bound(simulator):
    loose = Tool(functools.partial(look_up, "db", user="ann"), tool())
    assert (
        "user: this can't be set" in simulator.answer(loose, {"order": 7, "user": "x"})["content"]
    )


def test_a_definition_with_no_schema_adds_to_the_functions_own():
    definition = Tool(Shop(), {"name": "shop.find", "defer_loading": True}).definition
    assert (definition["name"], definition["defer_loading"]) == ("shop_find", True)
    assert definition["input_schema"]["required"] == ["order"]


@pytest.mark.parametrize(
    "section",
    [
        "Keyword Args:\n  city: Where, by name.\n\nArgs:\n  days: How long.\n\nNote:\n  Text.",
        "Args:\n    city (str): Where,\n        by name.\n    days: How long.\n\n"
        "Returns:\n    Text.",
        "Parameters\n----------\ncity : str\n    Where,\n    by name.\ndays\n    How long.\n\n"
        "Returns\n-------\nText.",
        ":param city: Where,\n    by name.\n:type city: str\n:param int days: How long.\n"
        ":returns: Text.",
    ],
)
def test_a_docstring_describes_the_parameters(section):
    def weather(city: str, days: Annotated[int, msgspec.Meta(description="Mine.")] = 1): ...

    weather.__doc__ = f"The forecast.\n\nIt may be wrong.\n\n{section}"
    definition = Tool(weather).definition
    city, days = definition["input_schema"]["properties"].values()
    assert city["description"].split() == ["Where,", "by", "name."]
    assert days == {"type": "integer", "description": "Mine.", "default": 1}
    assert definition["description"].startswith("The forecast.\n\nIt may be wrong.\n\n")
    assert definition["description"].endswith("Text.")
    assert "city" not in definition["description"]


def test_what_cannot_be_a_tool_is_named_with_the_reason():
    with pytest.raises(
        TypeError, match=r"look_up can't be a tool.*'Connection'.*top of its module"
    ):
        Tool(look_up)
    with pytest.raises(TypeError, match="`rest` is not a keyword"):
        Tool(lambda *rest: None)
    with pytest.raises(TypeError, match=r"take can't be a tool.*Shop"):
        taking(Shop)


def test_half_a_character_in_a_result_does_not_spoil_the_history(simulator):
    assert simulator.answer(lambda: "é\ud83d", {})["content"] == "é?"


@pytest.mark.parametrize("quotes", [False, True])
def test_a_tool_that_raises_is_logged_without_its_input(simulator, caplog, quotes):
    def send(letter: dict):
        try:
            raise KeyError(letter["to"].upper() if quotes else "address")
        except KeyError as error:
            raise OSError(f"no route {letter['body']!r}" if quotes else "no route") from error

    said = simulator.answer(send, {"letter": {"to": "ann@corp", "body": "dear\nbob"}})
    (record,) = caplog.records
    assert (record.name, record.levelno, said["is_error"]) == ("thinwire", logging.ERROR, True)
    assert all(words in caplog.text for words in ("Traceback", "in send", "OSError: no route"))
    assert not any(word in caplog.text.lower() for word in ("ann@", "corp", "dear", "bob"))
    assert bool(record.exc_info) is not quotes


@pytest.mark.parametrize("content", ["No.", "", [text("Look:"), image()], {"code": 4}])
def test_a_tool_error_is_an_error_that_the_api_takes(simulator, caplog, content):
    def refuse():
        raise ToolError(content)

    assert simulator.answer(refuse, {})["is_error"]
    assert not caplog.records


Count = NewType("Count", Annotated[int, Field(le=10)])


def test_a_new_type_keeps_its_limits_and_a_generator_is_run(simulator):
    @thinwire.beta_tool
    def count(n: Count):
        yield from range(n)

    simulator.script(ToolCall("count", {"n": 99}), ToolCall("count", {"n": 2}))
    loop = simulator.loop(count)
    loop.run()
    refused, counted = (loop.messages[n]["content"][0] for n in (2, 4))
    assert (refused["is_error"], counted["content"]) == (True, "[0,1]")


def test_an_input_in_a_url_is_masked_in_the_log(simulator, caplog):
    def fetch(q: str) -> str:
        raise OSError("?q=" + q.replace(" ", "%20"))

    simulator.answer(fetch, {"q": "my diagnosis"})
    assert "?q=***%20***" in caplog.text
