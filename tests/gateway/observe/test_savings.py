"""What missed caches cost: planted faults, healthy traffic, and the same answers from a log."""

import copy
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial

import pytest

from tests.support import wire
from tests.support.commands import eventually, run
from tests.support.conversations import MARK, MARK_1H, assistant, text, user
from tests.support.traffic import conversation, prose, questions, spoilt, tools, with_a_clock
from tests.support.upstream import json_reply
from thinwire.simulator import Error, Simulator

CAPTURE = {"capture": True}


def send_all(gateway, requests, headers=None):
    """Gives what they cost."""
    answers = [gateway.send(request, headers=headers) for request in requests]
    assert {answer.status for answer in answers} == {200}, answers[-1].data
    return sum(gateway.line_of(answer)["usd"] for answer in answers)


def live(gateway, usd=None):
    """This key's rows, once they add up to that."""

    def rows():
        return [r for r in gateway.admin("GET", "/savings").json() if r["key"] == gateway.name]

    if usd is not None:
        eventually(lambda: sum(row["usd"] for row in rows()) == pytest.approx(usd), pause_s=0.05)
    return rows()


def explained(lines, folder, *options):
    """Dollars by cause, as `cache explain` has them."""
    (log := folder / "log.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    done, found = run("cache", "explain", log, "--json", *options), Counter()
    assert done.returncode in (0, 1), done.stderr
    for pair in json.loads(done.stdout):
        found.update({pair["code"]: pair["lost_usd"]} if pair["code"] else {})
    return dict(found)


def paused(lines, pause_s):
    """The gateway's clock can't be moved, so the times in its log are."""
    start = datetime.fromisoformat(lines[0]["time"]) - timedelta(days=1)
    times = (start + timedelta(seconds=n * pause_s) for n in range(len(lines)))
    return [line | {"time": time.isoformat()} for line, time in zip(lines, times, strict=True)]


def rotated_tools(request, turn):
    return request | {"tools": request["tools"][turn % 8 :] + request["tools"][: turn % 8]}


def edited_history(request, turn):
    first, *others = request["messages"]
    return request | {"messages": [user(f"{first['content']} ({turn})"), *others]}


def other_settings(request, turn):
    return request | {"tool_choice": {"type": "auto", "disable_parallel_tool_use": turn >= 4}}


def other_model(request, turn):
    return request | {"model": "claude-opus-4-8"} if turn >= 4 else request


def unmarked(request, _):
    plain = {name: value for name, value in request.items() if name != "cache_control"}
    return plain | {"system": [text(request["system"][0]["text"])]}


def long_turns():
    """Each also marks the end of the turn before."""
    history, requests, system = [], [], [text(prose(3000), **MARK)]
    for turn in range(6):
        history += [user(*(text(prose(20)) for _ in range(25))), assistant("Go on.")]
        messages = copy.deepcopy(history[:-1])
        if turn:
            messages[-3]["content"][-1] |= MARK
        requests.append(wire.request(system=system, messages=messages, **MARK))
    return requests


def one_marker(request, _):
    for message in request["messages"][::2]:
        message["content"][-1].pop("cache_control", None)
    return request


def agent():
    return conversation(tools=tools(8, prose(1)))


def short_conversations():
    system = prose(3000)
    return [request for _ in range(18) for request in conversation(2, system)]


def one_document():
    document = text(prose(3000), **MARK)
    return [wire.request([document, text(prose(20))]) for _ in range(8)]


def stamped_document(request, turn):
    document, question = request["messages"][0]["content"]
    return wire.request([document | {"text": f"{turn} {document['text']}"}, question])


FAULTS = {
    "a time in an agent's system": (agent, with_a_clock, "system-changed", "system.0"),
    "a time in a shared system": (questions, with_a_clock, "system-changed", "system.0"),
    "tools in another order": (agent, rotated_tools, "tools-changed", "tools.0"),
    "an edited history": (agent, edited_history, "history-edited", "messages.0"),
    "another tool_choice": (agent, other_settings, "settings-changed", "tool_choice"),
    "another model": (
        lambda: conversation(model="claude-opus-4-7"),
        other_model,
        "model-changed",
        "model",
    ),
    "an agent with no marker": (agent, unmarked, "no-cache-marker", "messages"),
    "a shared system with no marker": (questions, unmarked, "no-cache-marker", "system.0"),
    "a time that ticks slowly": (
        lambda: questions(40),
        lambda request, turn: with_a_clock(request, turn // 2),
        *("system-changed", "system.0"),
    ),
    "a system that only conversations' own markers cover": (
        short_conversations,
        lambda request, turn: unmarked(request, turn) | MARK,
        *("no-cache-marker", "system.0"),
    ),
    "a new system in every turn": (
        conversation,
        lambda request, _: request | {"system": [text(prose(3000), **MARK)]},
        *("system-changed", "system.0"),
    ),
    "a time in a shared document": (one_document, stamped_document, "history-edited", "messages.0"),
    "long turns": (long_turns, one_marker, "marker-out-of-reach", "messages"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found_live_and_in_the_log(gateway, simulator, tmp_path, fault):
    traffic, spoil, cause, place = FAULTS[fault]
    healthy_usd = send_all(gateway.configure(simulator.url), traffic())
    healthy_key = gateway.name
    faulty_usd = send_all(gateway.configure(simulator.url, key=CAPTURE), spoilt(traffic(), spoil))
    logged = explained(gateway.audit(), tmp_path)
    assert logged == {cause: pytest.approx(faulty_usd - healthy_usd, rel=0.1)}
    (row,) = live(gateway, logged[cause])
    assert (row["cause"], row["place"]) == (cause, place)
    assert healthy_key not in gateway.admin("GET", "/savings").data.decode()


def test_a_move_to_another_upstream(gateway, simulator):
    healthy_usd = send_all(gateway.configure(simulator.url), agent())
    with Simulator().serve() as spare:
        requests = agent()
        faulty_usd = send_all(gateway.configure(simulator.url, spare.url), requests[:4])
        simulator.script(*[Error(529)] * 20)
        faulty_usd += send_all(gateway, requests[4:])
    (row,) = eventually(lambda: live(gateway))
    assert (row["cause"], row["requests"]) == ("upstream-changed", 1)
    assert row["usd"] == pytest.approx(faulty_usd - healthy_usd, rel=0.1)


def with_pauses(gateway, simulator, requests, pause_s):
    gateway.configure(simulator.url, key=CAPTURE)
    usd = 0
    for request in requests:
        usd += send_all(gateway, [request])
        simulator.advance(pause_s)
    return usd, paused(gateway.audit(), pause_s)


@pytest.mark.parametrize("traffic", [conversation, questions, partial(conversation, 2)])
def test_pauses_cost_what_an_hours_marker_would_save(gateway, simulator, tmp_path, traffic):
    healthy_usd, healthy = with_pauses(gateway, simulator, traffic(mark=MARK_1H), 600)
    faulty_usd, faulty = with_pauses(gateway, simulator, traffic(), 600)
    net = pytest.approx(faulty_usd - healthy_usd, rel=0.1)
    assert explained(healthy + faulty, tmp_path) == {"cache-expired": net}


def test_writes_that_are_never_read(gateway, simulator, tmp_path):
    def documents(mark):
        return [wire.request([text(prose(3000), **mark)]) for _ in range(8)]

    healthy_usd, healthy = with_pauses(gateway, simulator, documents({}), 10)
    faulty_usd, faulty = with_pauses(gateway, simulator, documents(MARK), 10)
    extra = pytest.approx(faulty_usd - healthy_usd, rel=0.1)
    assert explained(healthy + faulty, tmp_path) == {"cache-never-read": extra}


def test_pauses_that_no_marker_would_pay_for_are_no_waste(gateway, simulator, tmp_path):
    _, over_an_hour = with_pauses(gateway, simulator, conversation(3), 4000)
    first, *busy = (conversation(2) for _ in range(6))
    gateway.configure(simulator.url, key=CAPTURE)
    send_all(gateway, [each[0] for each in (first, *busy)] + [each[1] for each in busy])
    simulator.advance(600)
    send_all(gateway, first[1:])
    *before, last = paused(gateway.audit(), 1)
    last["time"] = (datetime.fromisoformat(last["time"]) + timedelta(seconds=600)).isoformat()
    assert explained([*over_an_hour, *before, last], tmp_path) == {}


def sub_agents(gateway, headers_of=lambda _: None):
    """They start together with one system prompt, so each of them writes it."""
    system = prose(3000)
    with ThreadPoolExecutor(5) as pool:
        jobs = [
            pool.submit(send_all, gateway, conversation(3, system), headers_of(n)) for n in range(5)
        ]
    return [job.result() for job in jobs]


def claude_code(gateway):
    def attributed(request, turn):
        block = text(f"x-anthropic-billing-header: cc_version=2.1; cch={turn:05};")
        return request | {"system": [block, *request["system"]]}

    session = {"x-claude-code-session-id": "s"}
    main = spoilt(conversation(6, tools=tools()), attributed)
    send_all(gateway, main[:3], session)
    sub_agents(gateway, lambda n: session | {"x-claude-code-agent-id": f"a{n}"})
    send_all(gateway, main[3:], session)


def compaction(gateway):
    requests = conversation(8, system := prose(3000))
    cut = [each | {"messages": each["messages"][8:]} for each in requests[6:]]
    send_all(gateway, requests[:6] + cut + conversation(3, system))


def handed_over(gateway):
    *turns, last = conversation(5)
    send_all(gateway, [*turns, last | {"system": "Summarise this conversation."}])


def resumed_beside_a_stranger(gateway):
    """Two conversations open alike, and we saw only the start of one and the end of the other."""
    for system, opening in ((None, lambda: "Hi"), ("Be brief.", lambda: prose(3000))):
        for turn in (0, 2):
            request = conversation(3, system)[turn]
            first = user(text(opening()), text("Tell me more."))
            send_all(gateway, [request | {"messages": [first, *request["messages"][1:]]}])


HEALTHY = {
    "a summary by another agent": handed_over,
    "resumed conversations": resumed_beside_a_stranger,
    "first turns": lambda g: send_all(g, [r for _ in range(6) for r in conversation(2)]),
    "sub-agents": sub_agents,
    "Claude Code": claude_code,
    "compaction": compaction,
    "short prompts": lambda g: send_all(g, spoilt(conversation(4, "Hi", words=5), with_a_clock)),
    "unrelated prompts": lambda g: send_all(g, [wire.request(prose(3000)) for _ in range(6)]),
    "retries": lambda g: send_all(g, [r for r in conversation(4) for _ in range(2)]),
}


def test_healthy_traffic_reports_nothing(gateway, simulator, tmp_path):
    names, lines = {}, []
    for title, send in HEALTHY.items():
        send(gateway.configure(simulator.url, key=CAPTURE))
        names[gateway.name], lines = title, lines + gateway.audit()
    send_all(gateway.configure(simulator.url), spoilt(questions(), with_a_clock))
    eventually(lambda: live(gateway))  # this one is held back for longest, so all have been judged
    assert [
        (names[r["key"]], r) for r in gateway.admin("GET", "/savings").json() if r["key"] in names
    ] == []
    a_day_ago = [
        line | {"time": (datetime.fromisoformat(line["time"]) - timedelta(1)).isoformat()}
        for line in lines
    ]
    assert explained(a_day_ago, tmp_path) == {}


def test_usage_decides_and_hashes_only_explain(gateway, upstream):
    def reply(read, written):
        counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        usage, id = {"input_tokens": 2, "output_tokens": 5, **counts}, f"req_{prose(0)[:8]}"
        return json_reply(wire.message(usage=usage), headers={"request-id": id})

    gateway.configure(upstream.url)
    upstream.script(reply(0, 5000), reply(5000, 500), reply(0, 5000), reply(0, 5500))
    send_all(gateway, spoilt(conversation(2), with_a_clock) + conversation(2))
    (row,) = live(gateway, 5000 * (2.5 - 0.1) / 1e6)
    assert (row["cause"], row["place"], row["requests"]) == ("unexplained", "", 1)


def test_redaction_and_prices_leave_the_logs_answer_as_it_was_live(gateway, simulator, tmp_path):
    def with_an_address(request, turn):
        (block,) = request["system"]
        return request | {"system": [block | {"text": f"u{turn}@example.com {block['text']}"}]}

    prices = {wire.MODEL: {"input": 20, "output": 100}}
    gateway.configure(simulator.url, key=CAPTURE, prices=prices)
    send_all(gateway, spoilt(conversation(4), with_an_address))
    lines = gateway.audit(4)
    assert "@example.com" not in json.dumps(lines)
    lost_usd = explained(lines, tmp_path)["system-changed"]
    assert lost_usd > 0.3 and live(gateway, lost_usd)

    older = [{name: value for name, value in line.items() if name != "cache"} for line in lines]
    found = explained(older, tmp_path, "--config", gateway.config)
    assert found == {"unexplained": pytest.approx(lost_usd, rel=0.01)}


def test_replicas_share_totals_and_a_turn_elsewhere_is_no_waste(new_gateway, simulator, ledger_url):
    both = first, second = [
        new_gateway(ledger=ledger_url).configure(simulator.url, name="bot", secret="s")
        for _ in "ab"
    ]
    for turn, request in enumerate([r for _ in range(5) for r in conversation(3)]):
        send_all(both[turn % 2], [request])
    for each in both:
        send_all(each, spoilt(conversation(4), with_a_clock))
    eventually(lambda: [row["requests"] for row in live(first)] == [6])
    (row,) = live(second)
    second.stop()
    first.stop()
    assert json.loads(run("savings", "--config", first.config, "--json").stdout) == [row]
    assert list(row) == ["key", "cause", "place", "requests", "usd", "help"]
    shown = run("savings", "--admin-url", first.start().admin_url).stdout
    assert f"bot lost ${row['usd']:.4f} this month: `system.0` changes between requests" in shown
    assert first.metric("thinwire_cache_waste_usd", key="bot") == pytest.approx(row["usd"])
    files = (first.log, first.folder / "audit.jsonl", *first.folder.parent.glob("ledger.db*"))
    assert not any(b"refund" in file.read_bytes() for file in files)


def test_joined_logs_judge_each_worker_apart(gateway, redis_gateway, simulator, tmp_path):
    """Neither saw enough misses to count them."""
    both, name = (gateway, redis_gateway), prose(0)[:8]
    for each, requests in zip(both, (questions(3), questions(3)), strict=True):
        send_all(
            each.configure(simulator.url, name=name, key=CAPTURE), spoilt(requests, with_a_clock)
        )
    assert explained(gateway.audit() + redis_gateway.audit(), tmp_path) == {}


def test_a_month_that_is_not_kept_is_refused(gateway, upstream):
    gateway.configure(upstream.url)
    done = run("savings", "--config", gateway.config, "--month", "2020-01")
    assert (done.returncode, "earlier totals are not kept" in done.stderr) == (2, True)
    assert gateway.admin("GET", "/savings?month=2020-01").status == 400
