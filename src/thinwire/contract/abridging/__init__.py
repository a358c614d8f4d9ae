"""Spares the checker what it has checked before.

Each request of a conversation repeats the last one's tools and messages. Where the bytes are the
same, they are cut out before parsing, and cheap stand-ins keep every index as it was. The same
rules then run on what is left, and find the same. docs/architecture.md has the argument.

memory.py    `CheckedPrefixes`, which a client or a gateway keeps. Start here
index.py     finds the longest known prefix of some bytes, within a bound on memory
cutting.py   a body without its known prefixes, and the request that it parses to
plain.py     what may be left out, and when only the whole request will do
"""
