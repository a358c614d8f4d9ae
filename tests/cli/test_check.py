import json

import pytest

from tests.support import wire
from tests.support.commands import run
from tests.support.conversations import (
    MARK,
    assistant,
    call,
    chat,
    closed,
    result,
    text,
    tool,
    user,
)

UNANSWERED = chat(user("Hi é"), assistant(call("toolu_7")), user("Well?"))
LATE = chat(user("Hi é"), assistant(call()), user(text(), result()))


@pytest.fixture
def save(tmp_path):
    def save(name, *values, indent=None):
        lines = (json.dumps(value, indent=indent, ensure_ascii=False) + "\n" for value in values)
        (tmp_path / name).write_text("".join(lines), "utf-8")
        return tmp_path / name

    return save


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


def test_explain():
    assert "Evidence:" in run("explain", "orphan-tool-result").stdout
    missed = run("explain", "orphan-tool-results")
    assert (missed.returncode, "Did you mean" in missed.stderr) == (2, True)


def test_contract_drift(save, tmp_path):
    properties = {"unit": {"enum": ["c", "f"]}, "city": {"type": "string"}, "old": {}}
    save("tools.json", [tool(properties=properties)])
    snapshots = []
    for _ in "ab":
        run("contract", "snapshot", "tools.json", cwd=tmp_path)
        snapshots.append((tmp_path / "thinwire-contract.json").read_bytes())
    assert snapshots[0] == snapshots[1]
    save("tools.json", [tool(properties=properties | {"new": {}})])
    assert run("contract", "diff", cwd=tmp_path).returncode == 0

    save(
        "tools.json",
        [tool(properties={"unit": {"enum": ["c"]}, "city": properties["city"]}, required=["city"])],
    )
    older = json.loads(snapshots[0])
    older["sdk_request"]["properties"]["gone"] = {}
    older["models"]["claude-opus-5"]["max_output_tokens"] += 1
    done = run("contract", "diff", save("older.json", older), "--json")
    breaking = [
        drift["path"].rpartition(".")[2] for drift in json.loads(done.stdout) if drift["breaking"]
    ]
    assert (done.returncode, breaking) == (1, ["max_output_tokens", "city", "old", "unit", "gone"])


def cached(schema=None, now="09:00", question="Hi", **fields):
    system = [text(f"It is {now}. " + "Rules. " * 900, **MARK)]
    return wire.request(
        question, tools=[tool(**schema or closed(a={}, b={}))], system=system, **fields
    )


@pytest.mark.parametrize(
    ("later", "status", "words"),
    [
        (cached(question="Another"), 0, ["hit"]),
        (
            cached(closed(b={}, a={})),
            1,
            ["tools.0.input_schema.properties,", "another order", "($0.0"],
        ),
        (cached(now="09:01"), 1, ["system.0.text", "timestamp"]),
        (cached(model="claude-opus-5"), 1, ["`model` setting"]),
        (cached() | {"system": cached()["system"][0]["text"]}, 1, ["no cache marker"]),
    ],
)
def test_cache_explain(save, later, status, words):
    done = run("cache", "explain", save("a.json", cached()), save("b.json", later))
    assert (done.returncode, [word for word in words if word not in done.stdout]) == (status, [])


def test_cache_explain_follows_each_conversation_of_a_log(save):
    def turn(opening, count, **fields):
        history = [user(opening), *[assistant("a"), user("b")] * count]
        return cached(messages=history, **MARK, **fields)

    log = save(
        "log.jsonl",
        turn("x", 0),
        turn("y", 0),
        turn("x", 1),
        turn("y", 1, thinking={"type": "between_tools"}),
    )
    found = json.loads(run("cache", "explain", log, "--json").stdout)
    assert [(each["earlier"][-1], each["verdict"], each["path"]) for each in found] == [
        ("1", "hit", ""),
        ("1", "hit", ""),
        ("2", "break", "thinking"),
    ]


def test_migrate_request_gives_a_request_that_checks(save):
    source = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}], "seed": 1}
    done = run("migrate", "request", save("openai.json", source), "--model", "claude-opus-5")
    assert (json.loads(done.stdout)["model"], "dropped `seed`" in done.stderr) == (
        "claude-opus-5",
        True,
    )
    assert run("check", "-", stdin=done.stdout).returncode == 0
