"""The gateway's own log, for operators. No prompt or secret may be written to it."""

import logging
from typing import Final

log: Final = logging.getLogger("thinwire.gateway")
