"""The sync and async clients."""

__all__: list[str] = []
