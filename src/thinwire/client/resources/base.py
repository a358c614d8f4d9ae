"""What the groups of methods, such as `client.messages`, have in common."""

from typing import Any

from thinwire.client.call.core import Core


class Resource:
    def __init__(self, core: Core) -> None:
        self._core = core

    @property
    def with_raw_response(self) -> Any:
        """The same methods, giving the status and headers first, and the result from `parse()`."""
        from thinwire.client.resources import raw

        return raw.Wrapped(self, raw.as_response)

    @property
    def with_streaming_response(self) -> Any:
        """As `with_raw_response`, for a `with` block, which closes the response."""
        from thinwire.client.resources import raw

        return raw.Wrapped(self, raw.as_context)
