"""The rules of the API, as checks and repairs. No I/O."""

__all__: list[str] = []
