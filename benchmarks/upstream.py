"""An upstream that costs almost nothing: it discards the body, and writes bytes made beforehand."""

import asyncio
import json
import re
import sys

import uvloop

from benchmarks.workloads import MODEL, WORD, WORKLOADS, Workload
from thinwire.platforms import eventstream
from thinwire.protocol.sse import parse_frames

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
SELECTOR = re.compile(rb'"max_tokens": ?(\d{4})')
HEAD = (
    b"HTTP/1.1 200 OK\r\nrequest-id: req_bench\r\nanthropic-ratelimit-tokens-limit: 9000000\r\n"
    b"anthropic-ratelimit-tokens-remaining: 8000000\r\ncontent-type: %b\r\n%b\r\n\r\n"
)


def message(content: list, stop_reason: str | None) -> dict:
    usage = {"input_tokens": 12, "output_tokens": 20}
    head = {"id": "msg_bench", "type": "message", "role": "assistant", "model": MODEL}
    return {
        **head,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": usage,
    }


def frame(kind: str, **fields: object) -> bytes:
    data = json.dumps({"type": kind, **fields}, separators=(",", ":"))
    return f"event: {kind}\ndata: {data[:-1]}    }}\n\n".encode()


def stream_parts(workload: Workload) -> list[bytes]:
    block, reason = {"type": "text", "text": ""}, "end_turn"
    deltas = [{"type": "text_delta", "text": WORD}] * workload.deltas
    if workload.tool_bytes:
        block, reason = {"type": "tool_use", "id": "toolu_1", "name": "t", "input": {}}, "tool_use"
        source = json.dumps(workload.tool_input)
        pieces = (source[start : start + 100] for start in range(0, len(source), 100))
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    ending = {
        "delta": {"stop_reason": reason, "stop_sequence": None},
        "usage": {"output_tokens": 20},
    }
    return [
        frame("message_start", message=message([], None))
        + frame("content_block_start", index=0, content_block=block),
        *(frame("content_block_delta", index=0, delta=delta) for delta in deltas),
        frame("content_block_stop", index=0)
        + frame("message_delta", **ending)
        + frame("message_stop"),
    ]


def as_bedrock(part: bytes) -> bytes:
    return b"".join(eventstream.encode_chunk(data) for _, data in parse_frames(part))


def writes(workload: Workload, is_bedrock: bool) -> list[bytes]:
    if not workload.is_streamed:
        body = json.dumps(message([{"type": "text", "text": workload.text}], "end_turn")).encode()
        return [HEAD % (b"application/json", b"content-length: %d" % len(body)) + body]
    parts = stream_parts(workload) if workload.pace_s else [b"".join(stream_parts(workload))]
    kind = eventstream.CONTENT_TYPE.encode() if is_bedrock else b"text/event-stream"
    parts = list(map(as_bedrock, parts)) if is_bedrock else parts
    chunks = [b"%x\r\n%b\r\n" % (len(part), part) for part in parts]
    chunks[0] = HEAD % (kind, b"transfer-encoding: chunked") + chunks[0]
    chunks[-1] += b"0\r\n\r\n"
    return chunks


REPLIES = {
    (b"%d" % workload.max_tokens, is_bedrock): (writes(workload, is_bedrock), workload.pace_s)
    for workload in WORKLOADS.values()
    for is_bedrock in (False, True)
}


class Connection(asyncio.Protocol):
    def connection_made(self, transport) -> None:
        self.transport, self.tail, self.left, self.reply = transport, b"", None, None

    def data_received(self, data: bytes) -> None:
        if self.left is None:
            head, blank, data = (self.tail + data).partition(b"\r\n\r\n")
            self.tail = b"" if blank else head
            if not blank:
                return
            self.left = int(found[1]) if (found := LENGTH.search(head)) else 0
            self.is_bedrock = head.startswith(b"POST /model/")
        self.left -= len(data)
        if self.reply is None:
            found = SELECTOR.search(self.tail + data)
            self.reply, self.tail = found and REPLIES[found[1], self.is_bedrock], data[-32:]
        if self.left <= 0:
            reply, self.tail, self.left, self.reply = self.reply, b"", None, None
            self.play(*reply or REPLIES[b"1001", False], 0)

    def play(self, chunks: list[bytes], pace_s: float, at: int) -> None:
        if not self.transport.is_closing():
            self.transport.write(chunks[at])
            if at + 1 < len(chunks):
                asyncio.get_running_loop().call_later(pace_s, self.play, chunks, pace_s, at + 1)


async def serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(
        Connection, "127.0.0.1", port, backlog=4096
    )
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
