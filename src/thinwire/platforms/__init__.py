"""How to reach the API where it is sold. Client and gateway both send through a `Platform`.

base.py               `Account`, which is what a user configures, and the `Platform` interface
anthropic.py          the first-party API, and any server that is compatible with it
bedrock.py            Bedrock's InvokeModel
bedrock_mantle.py     Bedrock's Messages endpoint
anthropic_aws.py      Claude Platform on AWS
vertex.py             Vertex
anthropic_google.py   Claude on Google Cloud
foundry.py            Microsoft Foundry
cloud.py              what the clouds share: their routes, and the answers that we give for them
on_aws.py             what the three on AWS share
on_google.py          what the two on Google Cloud share
replies.py            a cloud's response, in first-party form
eventstream.py        AWS's binary stream
environment.py        the variables that the official SDKs read
credentials/          finding, renewing and signing

To add a platform, write a module with a subclass of `Platform`, give `Account` any settings that
it needs, describe it in `models/platforms.toml`, and name it in `PLATFORMS` below.
"""

from importlib import import_module
from typing import Final

from thinwire.platforms.base import Access, Account, Platform

PLATFORMS: Final = {
    "anthropic": "FirstParty",
    "bedrock": "Bedrock",
    "bedrock-mantle": "Mantle",
    "anthropic-aws": "PlatformOnAws",
    "vertex": "Vertex",
    "anthropic-google": "GoogleCloud",
    "foundry": "Foundry",
}
"""Each one's class, in the module of its name. Only those that are used are imported."""


def platform_class(name: str) -> type[Platform]:
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    found: type[Platform] = getattr(module, PLATFORMS[name])
    return found


def open_platform(account: Account, access: Access) -> Platform:
    """Raises `AnthropicError`, saying what to set, if the account lacks a setting."""
    return platform_class(account.platform)(account, access)
