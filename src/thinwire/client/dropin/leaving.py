"""Has what thinwire leaves out fail at once, with the alternative."""

from typing import TYPE_CHECKING

from thinwire.common import left_out


class LeavesOut:
    _left_out = left_out.METHODS

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in self._left_out:
                raise AttributeError(left_out.explained(name, self._left_out))
            return object.__getattribute__(self, name)  # which raises the usual error
