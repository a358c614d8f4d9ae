import json

from tests.support import wire
from thinwire import Client, bulk
from thinwire.simulator import Error, Reply


def rows(count, **fields):
    return [wire.request(f"Question {number}", **fields) for number in range(1, count + 1)]


def question(request):
    return request["messages"][0]["content"]


def failure(status, message=None, **more):
    """An error that asks for no wait worth the name."""
    return Reply(fault=Error(status, message, **more), headers={"retry-after-ms": "1"})


class Workspace:
    """One job's results file, and runs on it."""

    def __init__(self, folder):
        self.output = folder / "results.jsonl"
        self.state = folder / "results.jsonl.state"

    def run(self, server, requests, key="any", **options):
        client = Client(base_url=getattr(server, "url", server), api_key=key)
        return bulk.run(requests, self.output, **{"client": client} | options)

    @property
    def results(self):
        """By id. No id may come twice."""
        lines = [json.loads(line) for line in self.output.read_bytes().splitlines()]
        results = {line["custom_id"]: line["result"] for line in lines}
        assert len(results) == len(lines)
        return results

    def assert_answered(self, count):
        """Each row has the reply to its own question."""
        texts = {id: each["message"]["content"][0]["text"] for id, each in self.results.items()}
        reply = "This is a simulated reply to: Question"
        assert texts == {f"row-{n}": f"{reply} {n}" for n in range(1, count + 1)}
