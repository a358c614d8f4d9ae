"""The official SDK's places for its helpers, which are in `client/dropin`."""

from thinwire.lib import streaming, tools

__all__ = ["streaming", "tools"]
