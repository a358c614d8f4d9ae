"""The addresses in the environment, found with no import that the pytest plugin would pay for."""

import os


def environment_urls() -> list[str]:
    """Those in ANTHROPIC_BASE_URL and its like."""
    names = [name for name in os.environ if name.startswith("ANTHROPIC_") and name.endswith("_URL")]
    return [os.environ[name] for name in names]
