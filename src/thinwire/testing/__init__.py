"""Puts a stand-in in the API's place for the length of a block. The pytest fixtures are made of it.

blocks.py        `simulated` and `recorded`, and all that happens as a block begins and ends
stand_in.py      what the three stand-ins have in common, and the one that is the simulator
recorder.py      the stand-in that passes requests on, and keeps what they got
player.py        the stand-in that answers from a recording
tape.py          a recording's file
transcribing.py  a request or a reply as the file has it, and back
scrubbing.py     finds secrets, and removes them
differences.py   whether a request is a recorded one, and where it is not
switchboard.py   the server on which one stand-in after another is reached
diversion.py     which addresses are the API's, and the variables that lead to the stand-in
own_clients.py   turns thinwire's clients to the stand-in, whenever they were made
sdk_clients.py   the same for the official SDK's
waits.py         skips the waits between attempts
guard.py         stops any other library on its way to the API
patching.py      wraps a function for the length of a block

The clients know nothing of this package, so it costs them nothing: it patches them for a block.
"""

from thinwire.common.extras import naming_extras

with naming_extras():
    from thinwire.testing.blocks import recorded, simulated

__all__ = ["recorded", "simulated"]
