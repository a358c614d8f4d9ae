"""Conversations that grow a turn at a time, and are edited anywhere. Each is made from a seed."""

import copy
import json
import random

from tests.contract.causes import CAUSES
from tests.contract.causes.cause import WAIT
from tests.support.conversations import (
    MARK,
    MARK_1H,
    WEB_SEARCH,
    assistant,
    call,
    chat,
    found,
    result,
    search,
    system,
    text,
    thought,
    tool,
    user,
)
from tests.support.strategies import places
from thinwire import Policy, check
from thinwire.contract.policy import RULES

SAMPLES = [each for cause in CAUSES for each in (cause.bad, cause.twin) if len(repr(each)) < 5000]
SAMPLES = [each for each in SAMPLES if "requests" not in each[0] and "platform" not in each[1]]
MODELS = ("claude-opus-5-6", "claude-opus-5", "claude-haiku-4-5-20251001", "another-makers")
ODD = (None, "", " ", "a:b", "c0", "c2", "\ud83d", 0, True, [], {}, {"type": "new", "id": "c1"})
SPELLINGS = ({"separators": (",", ":")}, {}, {"indent": 1}, {"sort_keys": True})
FORGIVING = Policy(ignore=[code for code, rule in RULES.items() if rule.fix_safety == "unsafe"])
POLICIES = (
    *[None] * 4,
    FORGIVING,
    Policy(house_rules=["require-closed-schemas"], promote=["uncached-system"]),
)


def exchange(dice, number):
    ids = [f"c{number}{'_' * n}" for n in range(dice.choice((0, 1, 1, 2)))]
    thinking = [thought(f"sig{number}")] * dice.randint(0, 1)
    words = f"é {number} " * dice.choice((5, 100, 100))
    results = [result(id, content=dice.choice((words, [text(words)]))) for id in ids]
    asked = user(*results, *[text(words)] * dice.randint(0, 1)) if ids else user(words)
    messages = [assistant(*thinking, text(), *map(call, ids)), asked]
    return messages + dice.choice(([system("Be brief")], [user("And then")], *[[]] * 10))


def oddities(dice, number):
    """Several exchanges that refer to each other."""
    id, server_id = f"odd{number}", f"srvtoolu_{number}"
    between = exchange(dice, f"{number}b")
    match dice.randrange(24):
        case 0:
            opening, closing = assistant(search(server_id), call(id)), assistant(found(server_id))
            return [opening, user(result(id)), *between, closing, user("Thanks")]
        case 1:
            running = [assistant(call(id)), user(result(id, status="running"))]
            return [*running, *between, assistant("Well?"), user(result(id))]
        case 2:
            return [assistant("Well?"), user(result(dice.choice(("c0", "c1", f"odd{number - 2}"))))]
        case 3:
            return [assistant(call(f"c{number - 3}")), user(result(f"c{number - 3}"))]
        case 4:
            unknown = assistant({"type": "new", "id": id})
            return [
                assistant(call(id)),
                user("Hm"),
                *between,
                assistant("So"),
                user(result(id)),
                unknown,
            ]
    return []


def edit(dice, request):
    messages = request["messages"]
    at = dice.randrange(len(messages))
    match dice.randrange(8):
        case 0:
            del messages[at : at + dice.randint(1, 2)]
        case 1:
            messages[at:at] = copy.deepcopy(messages[dice.randrange(len(messages)) :][:2])
        case 2:
            del messages[at + 1 :]
        case 3:
            request["model"] = dice.choice(MODELS)
        case 4:
            request["tools"].append(tool(dice.choice(("t", "t1", "new"))))
        case _:
            every = places(dice.choice((messages, messages, request["tools"]))) or [({}, 0)]
            (holder, key), (other, others_key) = dice.choices(every, k=2)
            copied = other[others_key] if other else None
            holder[key] = copy.deepcopy(dice.choice((dice.choice(ODD), copied)))
    request["messages"] = messages or [user("Again")]


def with_a_sample(dice, request, terms):
    """Takes in one of the rules' own examples, bad or good."""
    sample, more_terms = dice.choice(SAMPLES)
    terms |= more_terms
    for name, value in json.loads(json.dumps(sample)).items():
        if name == "messages" and isinstance(value, list):
            request[name] += [assistant("Go on"), *value]
        elif name == "tools" and isinstance(value, list):
            request[name] += value
        elif name not in ("messages", "tools"):
            request[name] = value


def marked(request, mark):
    last = request["messages"][-1]
    if not (mark and isinstance(last, dict) and isinstance(last.get("content"), list)):
        return request
    *blocks, final = last["content"] or [None]
    last = last | {"content": [*blocks, final | mark]} if isinstance(final, dict) else last
    return request | {"messages": [*request["messages"][:-1], last]}


def growing(seed):
    """Gives each request as JSON, with its `version`, `betas`, `endpoint` and `policy`."""
    dice = random.Random(seed)
    tools = [tool(name) | {"description": "Does it. " * 60} for name in ("t", "t1", "t2")]
    tools += dice.choice(([], [WAIT, WEB_SEARCH], [WAIT, WEB_SEARCH]))
    opening = [user("Start. " * dice.choice((1, 200)))]
    request = chat(*opening, model=dice.choice(MODELS), tools=tools, system="Be good. " * 300)
    request = dict(dice.sample(list(request.items()), len(request)))
    terms = {"version": "2023-06-01", "betas": None, "endpoint": "messages"}
    terms["policy"] = dice.choice(POLICIES)
    spelling, mark = dice.choice(SPELLINGS), dice.choice((None, MARK, MARK_1H))
    for number in range(dice.randint(6, 14)):
        request["messages"] += exchange(dice, number)
        before = copy.deepcopy(request), dict(terms)
        request["messages"] += oddities(dice, number)
        match dice.randrange(10):
            case 0 | 1:
                edit(dice, request)
            case 2 | 3:
                with_a_sample(dice, request, terms)
        body = json.dumps(marked(request, mark), **spelling).encode()
        yield body, dict(terms)
        is_refused = any(finding.severity == "error" for finding in check(body, **terms))
        if dice.random() < (0.95 if is_refused else 0.25):  # the change was for one request only
            request, terms = before
