"""How to reach the API where it is sold. Client and gateway both send through a `Platform`.

base.py          `Account`, which is what a user configures, and the `Platform` interface
anthropic.py     the first-party API, and any server that is compatible with it
environment.py   the variables that the official SDKs read

To add a platform, write a module with a subclass of `Platform`, give `Account` any settings that
it needs, and name it in `PLATFORMS` below.
"""

from typing import Final

from thinwire.platforms.anthropic import FirstParty
from thinwire.platforms.base import Account, Platform

PLATFORMS: Final[dict[str, type[Platform]]] = {"anthropic": FirstParty}


def open_platform(account: Account, api_key: str) -> Platform:
    """`api_key` is empty if the user gave none."""
    return PLATFORMS[account.platform](account, api_key)
