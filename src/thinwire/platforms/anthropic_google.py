"""Claude on Google Cloud: the first-party API, below a path that names a project's workspace."""

from typing import Final
from urllib.parse import urlsplit

import msgspec

from thinwire.http.deadlines import Deadlines
from thinwire.http.transport import Request, Response, Transport
from thinwire.platforms.base import Access, Account
from thinwire.platforms.cloud import required, segment
from thinwire.platforms.environment import first_of
from thinwire.platforms.on_google import OnGoogle

_WORKSPACE: Final = "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID"


class GoogleCloud(OnGoogle):
    project_variables = ("ANTHROPIC_GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT")

    def __init__(self, account: Account, access: Access) -> None:
        super().__init__(account, access)
        self.headers.pop("anthropic-workspace-id", None)
        self._workspace_path = ""
        """Empty if the base URL already has it."""
        if not (access.url or urlsplit(self.base_url).path):
            id = required(account.workspace_id or first_of(_WORKSPACE), "workspace_id", _WORKSPACE)
            location = account.region or first_of("ANTHROPIC_GOOGLE_CLOUD_LOCATION")
            self._workspace_path = f"/locations/{location or 'global'}/workspaces/{segment(id, '')}"

    def _address(self) -> tuple[str, str]:
        return "https://claude.googleapis.com", ""

    async def _forward(
        self, transport: Transport, request: Request, deadlines: Deadlines
    ) -> Response:
        if self._workspace_path:  # its project may not be known until there is a credential
            root = f"/v1{await self._project_path(deadlines)}{self._workspace_path}/invoke"
            request = msgspec.structs.replace(request, target=root + request.target)
        return await super()._forward(transport, request, deadlines)
