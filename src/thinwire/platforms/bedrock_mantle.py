"""Bedrock's Messages endpoint. It takes the first party's request, with its own model ids."""

from typing import Final

from thinwire.http.deadlines import Deadlines
from thinwire.http.transport import Response, Transport
from thinwire.platforms.cloud import Invocation, in_place
from thinwire.platforms.on_aws import OnAws

PATH: Final = "/anthropic"


def origin_in(region: str) -> str:
    return f"https://bedrock-mantle.{region}.api.aws"


def user_profile(call: Invocation) -> dict[str, object]:
    """Bedrock reads from the body what the first party reads from a header."""
    id = call.headers.pop("anthropic-user-profile-id", None)
    return {"user_profile_id": id} if id and "user_profile_id" not in call.envelope.members else {}


class Mantle(OnAws):
    service = "bedrock-mantle"
    key_variables = ("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AWS_API_KEY")

    def _address(self) -> tuple[str, str]:
        return origin_in(self.region), PATH

    async def _invoke(
        self, transport: Transport, call: Invocation, deadlines: Deadlines
    ) -> Response:
        return await self._forward(transport, in_place(call, user_profile(call)), deadlines)
