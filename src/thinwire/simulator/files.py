"""`/v1/files`. The API never gives an upload back, so only what describes one is kept."""

import mimetypes
from collections.abc import Callable
from email import message_from_bytes
from email.message import Message
from email.policy import HTTP
from pathlib import PurePosixPath
from typing import Any, Final, cast

from starlette.responses import Response

from thinwire.contract.cache.prompt import Prompt
from thinwire.protocol.api import JSONObject
from thinwire.protocol.pages import page, whole_number
from thinwire.simulator.endpoints import (
    ID_MARK,
    Received,
    Rejection,
    json_response,
    new_id,
    timestamp,
)

MAX_FILES: Final = 10_000
_LIFETIME_RANGE_S: Final = (3600, 90 * 86_400)


class FilesAPI:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._files: dict[str, tuple[JSONObject, float | None]] = {}  # with its time of expiry

    def upload(self, call: Received) -> Response:
        form = read_form(call.headers.get("content-type", ""), call.body)
        if "file" not in form:
            raise Rejection(400, "file: Field required")
        now_s, expires_s = self._clock(), None
        if "expires_in_seconds" in form:
            lifetime = content_of(form["expires_in_seconds"]).decode(errors="replace")
            expires_s = now_s + whole_number("expires_in_seconds", lifetime, *_LIFETIME_RANGE_S)
        mime_type = form["file"].get_content_type()
        unnamed = "unnamed" + (mimetypes.guess_extension(mime_type) or "")
        file: JSONObject = {
            "type": "file",
            "id": new_id("file"),
            "size_bytes": len(content_of(form["file"])),
            "created_at": timestamp(now_s),
            "expires_at": timestamp(expires_s) if expires_s else None,
            "filename": PurePosixPath(form["file"].get_filename("")).name or unnamed,
            "mime_type": mime_type,
            "downloadable": False,
        }
        self._files[file["id"]] = (file, expires_s)
        if len(self._files) > MAX_FILES:
            del self._files[next(iter(self._files))]
        return json_response(file)

    def list(self, call: Received) -> Response:
        files = [file for file, _ in reversed(self._files.values())]
        query = dict(call.query)
        if ids := [*call.query.getlist("ids"), *call.query.getlist("ids[]")]:
            files, query = [file for file in files if file["id"] in ids], {"limit": str(len(ids))}
        if cursor := query.get("page"):
            # It names the next file, so a caller may delete each page as it goes.
            older = [f for f in files if f["id"] == cursor.removeprefix("page_")]
            files = files[files.index(older[0]) :] if older else []
        found = page(files, query)
        following = files[files.index(found["data"][-1]) + 1 :] if found["data"] else []
        next_page = f"page_{following[0]['id']}" if following else None
        return json_response(found | {"next_page": next_page})

    def retrieve(self, call: Received, file_id: str) -> Response:
        return json_response(self._find(file_id)[0])

    def download(self, call: Received, file_id: str) -> Response:
        self._find(file_id)
        raise Rejection(400, f"File '{file_id}' is not downloadable")

    def delete(self, call: Received, file_id: str) -> Response:
        self._find(file_id)
        del self._files[file_id]
        return json_response({"id": file_id, "type": "file_deleted"})

    def verify_references(self, prompt: Prompt) -> None:
        """Refuse an id of ours that is gone. Any other id may be a real file's, and passes."""
        for part in prompt.parts:
            self._verify(part.value)

    def _verify(self, block: Any) -> None:
        match block:
            case {"source": {"file_id": str(file_id)}} | {"file_id": str(file_id)}:
                if file_id.startswith(f"file_{ID_MARK}"):
                    expires_s = self._find(file_id)[1]
                    if expires_s and expires_s <= self._clock():
                        raise Rejection(404, f"File not found: {file_id}")
            case {"content": [*blocks]}:
                for inner in blocks:
                    self._verify(inner)

    def _find(self, file_id: str) -> tuple[JSONObject, float | None]:
        if file_id not in self._files:
            raise Rejection(404, f"File not found: {file_id}")
        return self._files[file_id]


def read_form(content_type: str, body: bytes) -> dict[object, Message]:
    head = f"content-type: {content_type}\r\n\r\n".encode()
    parts = message_from_bytes(head + body, policy=HTTP).walk()
    return {part.get_param("name", header="content-disposition"): part for part in parts}


def content_of(part: Message) -> bytes:
    return cast(bytes | None, part.get_payload(decode=True)) or b""
