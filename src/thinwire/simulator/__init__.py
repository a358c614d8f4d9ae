"""The Messages API, offline: an ASGI app for tests and demonstrations.

app.py         `Simulator`: the routes, and the steps that every request goes through
fronts/        each platform's paths, authentication and errors
script.py      the replies and faults that a test can queue
prompter.py    hands out the queued steps, and holds a strict script to them
verdict.py     fails a block for the faults that were found during it
endpoints.py   what the endpoints share: the received request, refusals and ids
messages.py    serves /v1/messages and count_tokens
batches.py     serves /v1/messages/batches
files.py       serves /v1/files
models.py      serves /v1/models, from the catalogue
compose.py     writes a reply's content, and cuts it at `max_tokens` or a stop sequence
compaction.py  plays compaction, on demand and at a threshold
examples.py    makes a value that fits a JSON Schema, for tool calls and structured output
signatures.py  signs thinking blocks, and verifies those that are sent back
rates.py       applies the rate limits, and writes their headers
events.py      turns a finished message into the events of a stream
playback.py    sends a reply over time, with any scripted stall, cut or error
"""

from thinwire.common.extras import naming_extras
from thinwire.simulator.script import Cut, Error, Reply, Stall, ToolCall

with naming_extras():
    from thinwire.simulator.app import Simulator
    from thinwire.simulator.endpoints import Received

__all__ = ["Cut", "Error", "Received", "Reply", "Simulator", "Stall", "ToolCall"]
