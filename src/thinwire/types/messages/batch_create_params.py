"""One request of a batch."""

from thinwire.protocol.params.requests import BatchCreateParams
from thinwire.protocol.params.requests import BatchRequestParam as Request

__all__ = ["BatchCreateParams", "Request"]
