"""What `import thinwire as anthropic` adds to `Client`. `docs/official-sdk.md` has the differences.

clients.py     `Anthropic` and `AsyncAnthropic`
clouds.py      `AnthropicBedrock` and the other clouds' clients
messages.py, files.py   their methods that differ
manner.py      their timeouts, and the wording of their errors
errors.py      the classes for error codes
reader.py      the events of their streams
output.py      `output_format=`
functions.py   `beta_tool`
runner.py      `tool_runner`
leaving.py     the errors for what is left out
streaming.py   the SDK's names for streams and events
helpers.py     its functions and constants
"""
