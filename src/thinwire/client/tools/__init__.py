"""Python functions as tools, and the loop that runs them for the model.

tool.py       `Tool`: a definition, and how an input is bound to its function
functions.py  a function's definition, from its signature and docstring
mcp.py        MCP's definitions and results, in the API's form
sessions.py   `mcp_tools`: the tools of an MCP session
results.py    what a tool returns or raises, as a `tool_result`
calls.py      runs calls, with their hooks. This and the files above need no loop
agenda.py     the calls of a turn that have yet to run, and their approval
options.py    the loop's options, and the mistakes that are made in them
context.py    keeps a long conversation cached and inside the window
state.py      a loop as JSON, and the file that it is saved in
loop.py       `ToolLoop` and `AsyncToolLoop`
"""
