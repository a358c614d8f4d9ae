import asyncio
import functools
import json
from types import SimpleNamespace

import mcp
import pytest
from mcp import types
from mcp.server import MCPServer, Server

import thinwire
from tests.support.conversations import JPEG, PNG, encoded, image, pdf, text
from thinwire import Tool, mcp_tools
from thinwire.simulator import Reply, ToolCall

SPELLINGS = {
    "object": lambda model: model,
    "wire": lambda model: model.model_dump(mode="json", by_alias=True, exclude_none=True),
    "dump": lambda model: model.model_dump(),
    "version 1": lambda model: SimpleNamespace(**model.model_dump(by_alias=True)),
}
spelt = pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)


def words(said):
    return types.TextContent(text=said, annotations=types.Annotations(priority=1))


def blob(data, label):
    resource = types.BlobResourceContents(uri="file:///a", blob=data, mime_type=label)
    return types.EmbeddedResource(resource=resource)


def left_out(kind):
    return text(f"[Content of type {kind} is left out: it can't be shown here.]")


@spelt
def test_each_kind_of_content_becomes_a_block(simulator, spell):
    paper = {"type": "base64", "media_type": "application/pdf", "data": pdf()}
    table = {"type": "text", "media_type": "text/plain", "data": "a,b"}
    note = types.TextResourceContents(uri="file:///n", text="Note")
    pairs = [
        (words("Hi"), text("Hi")),
        (types.ImageContent(data=PNG, mime_type="image/png"), image()),
        (types.ImageContent(data=JPEG, mime_type="image/png"), image(JPEG, "image/jpeg")),
        (types.ImageContent(data=encoded(b"BM\0"), mime_type="image/bmp"), left_out("image/bmp")),
        (types.AudioContent(data=encoded(b"RIFF"), mime_type="audio/wav"), left_out("audio/wav")),
        (types.EmbeddedResource(resource=note), text("file:///n\nNote")),
        (blob(pdf(), "application/pdf"), {"type": "document", "source": paper}),
        (blob(encoded(b"a,b"), "text/csv"), {"type": "document", "source": table}),
        (types.ResourceLink(uri="file:///b", name="B"), text("file:///b - B")),
    ]
    result = spell(types.CallToolResult(content=[words(" "), *(theirs for theirs, _ in pairs)]))
    said = simulator.answer(lambda: result, {})
    assert (said["content"], said.get("is_error")) == ([ours for _, ours in pairs], None)


@spelt
def test_errors_and_results_with_no_content(simulator, spell):
    picture = types.ImageContent(data=PNG, mime_type="image/png")
    for fields, content in [
        ({"content": [words("No"), picture], "is_error": True}, [text("No"), left_out("image")]),
        ({"content": [words("")], "is_error": True}, "The tool failed."),
        ({"content": [], "structured_content": {"n": 1}}, [text('{"n":1}')]),
        ({"content": [words("1")], "structured_content": {"n": 1}}, [text("1")]),
        ({"content": []}, ""),
    ]:
        result = spell(types.CallToolResult(**fields))
        said = simulator.answer(functools.partial(lambda value: value, result), {})
        assert (said["content"], said.get("is_error")) == (content, fields.get("is_error"))


def test_content_alone_is_converted_and_other_data_is_not(simulator):
    assert simulator.answer(lambda: [words("Hi")], {})["content"] == [text("Hi")]
    for data in ({"content": ["a"]}, {"content": [], "page": 1}, text("Hi", lang="en")):
        said = simulator.answer(functools.partial(lambda value: value, data), {})
        assert json.loads(said["content"]) == data


@spelt
def test_a_definition_has_only_the_apis_fields(spell):
    schema, icons = {"type": "object"}, [types.Icon(src="https://a.example/i.png")]
    theirs = types.Tool(
        name="fs/read.file", title="Read", icons=icons, input_schema=schema, output_schema=schema
    )
    assert Tool(print, spell(theirs)).definition == {"name": "fs_read_file", "input_schema": schema}


def test_a_definition_alone_is_refused(simulator):
    theirs = types.Tool(name="t", input_schema={"type": "object"})
    for spell in SPELLINGS.values():
        with pytest.raises(TypeError, match=r"Nothing can run.*Tool\(function"):
            simulator.loop(spell(theirs))


@pytest.mark.anyio
async def test_a_servers_tools_are_added_in_one_line(simulator):
    server = MCPServer("sums")

    @server.tool()
    def divide(a: int, b: int) -> float:
        return a / b

    calls = [ToolCall("sums_divide", {"a": 6, "b": b}) for b in (3, 0)]
    simulator.script(Reply(tool_calls=calls), "Done.")
    async with (
        mcp.Client(server) as session,
        thinwire.AsyncClient(base_url=simulator.url, api_key="k") as client,
    ):
        tools = await mcp_tools(session, prefix="sums_")
        loop = simulator.loop(*tools, client=client)
        await loop.run()
        astray = await asyncio.to_thread(simulator.answer, tools[0], {"a": 1, "b": 1})
    good, bad = loop.messages[2]["content"]
    assert (good["content"], bad["is_error"], loop.stopped) == ([text("2.0")], True, "done")
    assert "Use AsyncClient" in astray["content"]


@pytest.mark.anyio
@pytest.mark.parametrize("low_level", [False, True])
async def test_every_page_is_listed_and_awkward_tools_still_work(simulator, low_level):
    names = ["a.b", "a_b", "a/b"]
    either = {"type": "object", "anyOf": [{"required": ["name"]}, {"required": ["id"]}]}

    async def list_tools(context, params):
        page = int((params and params.cursor) or 0)
        following = str(page + 1) if names[page + 1 :] else None
        found = [types.Tool(name=names[page], input_schema=either)]
        return types.ListToolsResult(tools=found, next_cursor=following)

    async def call_tool(context, params):
        return types.CallToolResult(content=[words(params.name)])

    async with (
        mcp.Client(Server("odd", on_list_tools=list_tools, on_call_tool=call_tool)) as session,
        thinwire.AsyncClient(base_url=simulator.url, api_key="k") as client,
    ):
        tools = await mcp_tools(session.session if low_level else session)
        calls = [ToolCall(tool.name, {"name": "x"}) for tool in tools]
        simulator.script(Reply(tool_calls=[*calls, ToolCall("a_b", {})]), "Done.")
        loop = simulator.loop(*tools, client=client)
        await loop.run()
    *results, invalid = loop.messages[2]["content"]
    assert [result["content"] for result in results] == [[text(name)] for name in names]
    assert invalid["is_error"]


@pytest.mark.parametrize(
    "data",
    [
        {"content": [{"type": "article", "title": "Oslo"}], "meta": {"page": 1}},
        {"content": [{"type": "text", "text": "Hi"}], "meta": {"page": 1}},
        {"content": [], "meta": {"total": 0}},
        {"content": []},
        {"type": "resource", "resource": "printer-2"},
    ],
)
def test_data_that_only_looks_like_a_result_of_mcps_is_sent_whole(simulator, data):
    def look() -> dict:
        return data

    assert json.loads(simulator.answer(look, {})["content"]) == data
