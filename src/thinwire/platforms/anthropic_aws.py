"""Claude Platform on AWS: the first-party API, behind AWS's authentication."""

import msgspec

from thinwire.platforms.base import Access, Account
from thinwire.platforms.cloud import required
from thinwire.platforms.environment import first_of
from thinwire.platforms.on_aws import OnAws

_WORKSPACE = "ANTHROPIC_AWS_WORKSPACE_ID"


class PlatformOnAws(OnAws):
    service = "aws-external-anthropic"
    key_variables = ("ANTHROPIC_AWS_API_KEY",)

    def __init__(self, account: Account, access: Access) -> None:
        if not (account.workspace_id or access.skips_auth):
            workspace = required(first_of(_WORKSPACE), "workspace_id", _WORKSPACE)
            account = msgspec.structs.replace(account, workspace_id=workspace)
        super().__init__(account, access)

    def _address(self) -> tuple[str, str]:
        return f"https://aws-external-anthropic.{self.region}.api.aws", ""
