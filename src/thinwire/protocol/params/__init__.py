"""The TypedDicts that a request is made of, under the official SDK's names.

They are for type checkers, so the client never imports them at run time. They come from
`typing_extensions` because Pydantic takes no other on Python 3.11. Beta fields are included.

content.py    text, images and documents
blocks.py     every other block, and a message
tools.py      custom and built-in tools
settings.py   the other objects in a request
requests.py   the whole request, for each endpoint
"""
