"""What AWS's signature costs, beside the rest of a request to Bedrock and botocore's own signer."""

import json
import time
import timeit
from collections.abc import Iterator

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from benchmarks.harness import alternate, table, verdict
from benchmarks.workloads import MODEL, WORKLOADS, request_of
from thinwire import AnthropicBedrock
from thinwire.platforms.credentials.renewal import Grant
from thinwire.platforms.credentials.sigv4 import signed

HOST, TARGET = "bedrock.example", f"/model/us.anthropic.{MODEL}/invoke"
HEADERS = {"host": HOST, "accept": "application/json", "content-type": "application/json"}
CALLS = 300


def cpu(url: str) -> Iterator[str]:
    grant = Grant("session" * 100, key_id="bench", secret="bench")
    signer = SigV4Auth(Credentials(grant.key_id, grant.secret, grant.token), "bedrock", "us-east-1")
    messages = AnthropicBedrock(base_url=url, api_key="bench", aws_region="us-east-1").messages

    def row(workload: str) -> list[object]:
        request = request_of(WORKLOADS[workload])
        body = json.dumps(request).encode()
        work = {
            "ours": lambda: signed("POST", TARGET, HEADERS, body, grant, "us-east-1", "bedrock"),
            "botocore": lambda: signer.add_auth(
                AWSRequest("POST", f"https://{HOST}{TARGET}", HEADERS, body)
            ),
            "rest": lambda: messages.create(**request),
        }

        def measure(name: str) -> float:
            return timeit.timeit(work[name], timer=time.process_time, number=CALLS) / CALLS * 1e6

        found = alternate(work, measure)
        ratio = found["rest"].median / found["ours"].median
        return [workload, *found.values(), verdict(ratio, 1)]

    headings = [
        "CPU µs",
        "Our signature",
        "botocore's",
        "The rest of the call",
        "Rest / ours (target)",
    ]
    yield table(headings, map(row, ("small", "first sight")))
