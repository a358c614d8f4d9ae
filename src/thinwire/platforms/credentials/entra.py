"""Microsoft Entra's access tokens, from azure-identity."""

from typing import Final

from thinwire.platforms.credentials.renewal import Grant

_SCOPE: Final = "https://ai.azure.com/.default"


def from_chain() -> Grant:
    """The chain is made anew each time, or it would give its cached token for a refused one."""
    from azure.identity import DefaultAzureCredential

    with DefaultAzureCredential() as chain:
        token = chain.get_token(_SCOPE)
    return Grant(token.token, token.expires_on)
