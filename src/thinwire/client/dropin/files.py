"""The `files` of `Anthropic`, whose download is a raw response."""

from typing import Unpack

from thinwire.client.call.options import CallOptions
from thinwire.client.resources.files import AsyncFiles, Download, Files
from thinwire.client.resources.raw import APIResponse, AsyncAPIResponse
from thinwire.client.resources.signatures import named


class SdkFiles(Files):
    @named
    def download(self, file_id: str, **options: Unpack[CallOptions]) -> APIResponse[Download]:  # type: ignore[override]
        """The API gives back only files that a tool made."""
        return APIResponse(super().download(file_id, **options))


class AsyncSdkFiles(AsyncFiles):
    @named
    async def download(  # type: ignore[override]
        self, file_id: str, **options: Unpack[CallOptions]
    ) -> AsyncAPIResponse[Download]:
        """The API gives back only files that a tool made."""
        return AsyncAPIResponse(await super().download(file_id, **options))
