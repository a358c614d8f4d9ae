import json

import pytest

from tests.support import wire
from tests.support.commands import run
from tests.support.conversations import (
    WEB_SEARCH,
    assistant,
    call,
    chat,
    closed,
    result,
    text,
    thought,
    tool,
    user,
)

UNANSWERED = chat(user("Hi é"), assistant(call("toolu_7")), user("Well?"))
LATE = chat(user("Hi é"), assistant(call()), user(text(), result()))


def test_a_finding_has_its_place_help_and_fix(save):
    file = save("r.json", UNANSWERED, indent=2)
    done = run("check", file)
    assert (done.returncode, done.stdout) == (
        1,
        'error[missing-tool-result] tool call "toolu_7" has no result\n'
        f"  at messages.1.content.0, {file}:12:9\n"
        "  help: put its tool_result first in messages.2\n"
        "  fix (unsafe): insert an error result\n\n",
    )
    annotation = run("check", file, "--format", "github").stdout
    assert annotation.startswith(f"::error file={file},line=12,col=9,title=missing-tool-result::")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fix_keeps_the_files_style_and_its_other_lines(tmp_path, encoding):
    good, file = (
        '{ "model":"claude-opus-5", "max_tokens":1,"messages":[{"role":"user","content":"a"}]}',
        tmp_path / "log",
    )

    def content(request):
        return f"{good}\r\n{json.dumps(request, ensure_ascii=False)}\r\n{{broken\r\n".encode(
            encoding
        )

    file.write_bytes(content(LATE))
    assert "+{" in run("check", file, "--diff").stdout
    assert file.read_bytes() == content(LATE)
    done = run("check", file, "--fix")
    assert file.read_bytes() == content(chat(*LATE["messages"][:2], user(result(), text())))
    assert (done.returncode, "log:3: not valid JSON" in done.stderr) == (2, True)


def test_fix_from_stdin_writes_only_the_request():
    done = run("check", "-", "--fix", "--unsafe", stdin=json.dumps(UNANSWERED))
    assert (done.returncode, json.loads(done.stdout)["messages"][2]["content"][1]) == (
        0,
        text("Well?"),
    )


def test_a_rehearsal_sums_up_by_rule(save):
    old = wire.request(model="claude-sonnet-4-6")
    log = save(
        "log.jsonl",
        *[old | {"temperature": 0.2}] * 9,
        old,
        chat(user("a"), assistant("b"), model="m"),
    )
    done = run("check", log, "--model", "claude-opus-5-5", "--api-version", "2023-06-01")
    rows = [line.split()[:3] for line in done.stdout.splitlines()[-2:]]
    assert rows == [["unsupported-sampling", "error", "9"], ["unsupported-prefill", "error", "1"]]
    assert "would refuse 10 of them" in done.stderr


def test_an_mcp_listing_is_checked_and_fixed_in_its_own_form(save):
    entry = {"name": "a.b", "title": "Kept", "inputSchema": {"type": "object", "oneOf": [closed()]}}
    file = save("tools.json", {"jsonrpc": "2.0", "result": {"tools": [entry]}})
    paths = [finding["path"] for finding in json.loads(run("check", file, "--json").stdout)]
    assert paths == ["result.tools.0.name", "result.tools.0.inputSchema.oneOf"]
    assert run("check", file, "--fix", "--unsafe").returncode == 0
    (fixed,) = json.loads(file.read_text())["result"]["tools"]
    assert (fixed["name"], fixed["title"], "oneOf" in fixed["inputSchema"]) == (
        "a_b",
        "Kept",
        False,
    )


def test_a_lone_tool_is_checked_and_fixed_as_a_tool(save):
    entry = {"name": "a.b", "title": "Kept", "inputSchema": {"type": "object"}}
    file = save("tool.json", entry)
    assert run("check", file, "--fix", "--unsafe", "--model", wire.MODEL).returncode == 0
    assert json.loads(file.read_text()) == entry | {"name": "a_b"}


def test_other_json_is_named_and_never_rewritten(save):
    others = [
        wire.message(),
        {"name": "app", "version": "1.0.0"},
        {"model": "opus", "permissions": {}},
        {"title": "A chat", "messages": [user("Hi")]},
        {"tools": ["Bash"]},
        {"type": "object", **closed()},
        [user("Hi")],
        7,
    ]
    file = save("other.jsonl", *others)
    before, done = file.read_bytes(), run("check", file, "--fix", "--unsafe", "--model", wire.MODEL)
    assert (done.returncode, file.read_bytes()) == (2, before)
    assert done.stderr.count("not a request; expected a request") == len(others)
    assert "other.jsonl:1: this is a reply" in done.stderr


@pytest.mark.parametrize(
    ("model", "options", "outlook"),
    [
        ("claude-3-opus-20240229", [], "would refuse 2 of them (2 for a retired model)"),
        ("claude-opus-9", ["--api-version", "2026-10-21"], "may refuse 2 of them"),
    ],
)
def test_the_summary_does_not_clear_a_model_that_the_api_lacks(save, model, options, outlook):
    lines = ({"custom_id": name, "params": wire.request(model=model)} for name in "ab")
    assert outlook in run("check", save("batch.jsonl", *lines), *options).stderr


def test_a_log_shows_what_breaks_on_5_6(save):
    def on_5_5(*messages, **fields):
        return chat(user("Hi"), *messages, model="claude-opus-5-5", **fields)

    turn = assistant(thought("EqQBCkYIBhgCIkDLmC0v"), text()), user("More")
    nullable = tool(strict=True, **closed(a={"type": "string", "nullable": True}))
    long = {"custom_id": "a", "params": on_5_5(max_tokens=200_000)}
    log = save(
        "log.jsonl",
        on_5_5(*turn, system="It is 09:00."),
        on_5_5(*turn, system="It is 09:01."),
        on_5_5(tools=[nullable]),
        on_5_5(speed="fast"),
        long,
    )
    assert run("check", log).returncode == 0
    found = json.loads(run("check", log, "--model", "claude-opus-5-6", "--json").stdout)
    assert [(f["line"], f["code"]) for f in found if f["severity"] == "error"] == [
        (2, "edited-history"),
        (3, "nonstandard-keyword"),
        (4, "unsupported-speed"),
        (5, "max-tokens-too-large"),
    ]
    fixed = run("check", log, "--model", "claude-opus-5-6", "--fix")
    assert (fixed.returncode, "error[edited-history]" in fixed.stdout) == (1, True)


def test_what_may_be_a_saved_chat_is_checked_but_never_rewritten(save):
    turns = [user("Hi"), assistant("Hello ")]
    file = save(
        "chats.jsonl",
        {"title": "A chat", "model": wire.MODEL, "messages": turns},
        {"messages": turns},
        {"model": wire.MODEL, "prompt": "You review code", "tools": ["Read"]},
    )
    before, done = file.read_bytes(), run("check", file, "--fix", "--unsafe")
    assert (done.returncode, file.read_bytes()) == (1, before)
    assert done.stderr.count("left as it is") == 3


def test_a_move_to_a_platform_is_rehearsed(save):
    file = save("log.jsonl", wire.request(), wire.request(tools=[WEB_SEARCH]))
    done = run("check", file, "--platform", "bedrock")
    assert (done.returncode, "Bedrock does not have web search" in done.stdout) == (1, True)
    assert "would refuse 1 of them" in done.stderr
    assert [run("check", file, "--platform", name).returncode for name in ("vertex", "aws")] == [
        0,
        2,
    ]
