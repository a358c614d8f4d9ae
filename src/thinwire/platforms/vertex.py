"""Vertex. The model is in the path, and the version in the body."""

from typing import Final

from thinwire.http.deadlines import Deadlines
from thinwire.http.transport import Response, Transport
from thinwire.models.catalogue import pinned
from thinwire.models.hosting import NEWER
from thinwire.models.ids import is_before, is_from
from thinwire.platforms.base import Access, Account
from thinwire.platforms.cloud import Invocation, required, segment
from thinwire.platforms.environment import first_of
from thinwire.platforms.on_google import OnGoogle
from thinwire.protocol.api import split_betas

OLDEST_VERSION: Final = "vertex-2023-10-16"
HOSTS: Final = {
    "global": "aiplatform.googleapis.com",
    "us": "aiplatform.us.rep.googleapis.com",
    "eu": "aiplatform.eu.rep.googleapis.com",
}
"""Of the locations that are more than one region."""
_REGION: Final = "CLOUD_ML_REGION"


class Vertex(OnGoogle):
    project_variables = ("ANTHROPIC_VERTEX_PROJECT_ID",)

    def __init__(self, account: Account, access: Access) -> None:
        self.region = required(account.region or first_of(_REGION), "region", _REGION)
        super().__init__(account, access)

    def is_in_region(self, model: str) -> bool:
        return (
            self.region in HOSTS or pinned(model) in self._given_ids or not is_from(model, *NEWER)
        )

    def rewrites(self, model: str) -> bool:
        return True

    def _address(self) -> tuple[str, str]:
        return (
            f"https://{HOSTS.get(self.region, f'{self.region}-aiplatform.googleapis.com')}",
            "/v1",
        )

    def _is_regional(self, model: str) -> bool:
        return self.region != "global" and not is_before(self.model_of(model), 4, 5)

    async def _invoke(
        self, transport: Transport, call: Invocation, deadlines: Deadlines
    ) -> Response:
        project = await self._project_path(deadlines)
        members = call.leave_first_party(OLDEST_VERSION)
        if call.is_count:
            betas = split_betas(call.headers.pop("anthropic-beta", ""))
            if taken := self.hosting.for_counting(betas):
                call.headers["anthropic-beta"] = ",".join(taken)
            action = "count-tokens:rawPredict"
            body = call.envelope.changed(members | {"model": call.model_id})
        else:
            method = "streamRawPredict" if call.is_stream else "rawPredict"
            action = f"{segment(call.model_id, '@')}:{method}"
            body = call.envelope.changed(members, without=("model",))
        path = f"{project}/locations/{self.region}/publishers/anthropic/models/{action}"
        return await self._forward(transport, call.request(path, body), deadlines)
