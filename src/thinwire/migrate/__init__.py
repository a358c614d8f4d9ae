"""One-time conversions to the Messages API. Whatever they change or drop, they report.

prompt.py           converts a request of the old completions API, with its `Human:` prompt
openai.py           converts a Chat Completions request: its settings and tools
openai_messages.py  converts the messages of a Chat Completions request
names.py            renames its tools and their arguments, where the API would refuse them
parts.py            converts the parts of a message, for `from_openai` and for LangChain
media.py            converts a part that holds a file
outputs.py          tells a tool's data from parts
enums.py            rewrites OpenAI's optional enums for strict mode
transcript.py       arranges converted messages as the API wants them
draft.py            holds a request while it is converted, with the list of changes
code.py             finds calls to the API in Python source, and rewrites those that it safely can
unsupported.py      finds in it what the official SDK has and thinwire leaves out
files.py            finds the Python files under some folders, and takes each through code.py
syntax.py           reads and edits syntax trees for code.py, keeping their layout and comments
"""

from thinwire.migrate.draft import Migration, MigrationError
from thinwire.migrate.openai import from_openai
from thinwire.migrate.prompt import from_prompt

__all__ = ["Migration", "MigrationError", "from_openai", "from_prompt"]
