"""A whole request, as a batch holds it."""

from thinwire.types.message_create_params import *  # noqa: F403
from thinwire.types.message_create_params import __all__ as __all__
