"""The `files` of `Anthropic`, which reads an upload and gives a download as the SDK does."""

from typing import Any, Unpack

from thinwire.client.call.options import CallOptions
from thinwire.client.resources.files import AsyncFiles, Download, FileInput, Files
from thinwire.client.resources.raw import APIResponse, AsyncAPIResponse
from thinwire.client.resources.signatures import named


def _as_content(file: FileInput) -> Any:
    """Text beside a name is the content, never a path. An open file is read from its start."""
    content: Any = file[1] if isinstance(file, tuple) else file
    if hasattr(content, "seekable") and content.seekable():
        content.seek(0)
    if not isinstance(file, tuple):
        return file
    return file[0], content.encode() if isinstance(content, str) else content, *file[2:3]


class SdkFiles(Files):
    _as_content = staticmethod(_as_content)

    @named
    def download(self, file_id: str, **options: Unpack[CallOptions]) -> APIResponse[Download]:  # type: ignore[override]
        """The API gives back only files that a tool made."""
        return APIResponse(super().download(file_id, **options))


class AsyncSdkFiles(AsyncFiles):
    _as_content = staticmethod(_as_content)

    @named
    async def download(  # type: ignore[override]
        self, file_id: str, **options: Unpack[CallOptions]
    ) -> AsyncAPIResponse[Download]:
        """The API gives back only files that a tool made."""
        return AsyncAPIResponse(await super().download(file_id, **options))
