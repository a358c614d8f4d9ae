"""How a call of `Anthropic` differs from one of `Client`: its timeouts and its errors."""

import json
from typing import Any, Final
from urllib.parse import urlsplit

from thinwire.client.call.manner import Manner
from thinwire.client.dropin.errors import narrowest
from thinwire.http.deadlines import Timeout, as_sdk_timeout
from thinwire.protocol.errors import APIStatusError
from thinwire.protocol.headers import ResponseInfo
from thinwire.protocol.modelling import Dialect

DEFAULT_TIMEOUT: Final = Timeout(connect_s=5.0, total_s=None)


class SdkManner(Manner):
    default_timeout = DEFAULT_TIMEOUT

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def timeout(self, given: Any) -> Timeout:
        return as_sdk_timeout(given)

    def status_error(self, content: bytes, response: ResponseInfo) -> APIStatusError:
        error = super().status_error(content, response)
        return narrowest(error)(_worded(error), response=error.response, body=error.body)


def _worded(error: APIStatusError) -> str:
    """The API's own words first, since programs match on them."""
    response = error.response
    facts = {
        "error_code": error.error_code,
        "request_id": error.request_id,
        "path": response.request and urlsplit(response.request.url).path,
        "type": error.type,
    }
    status = "" if response.status_code == 200 else f"{response.status_code} "
    words = error.api_message or response.text[:300] or "status code (no body)"
    text = f"{status}{words} ({', '.join(f'{k}: {v}' for k, v in facts.items() if v)})"
    if isinstance(error.details, dict) and error.details.keys() - {"error_code"}:
        text += f"\n\n{json.dumps(error.details, indent=2, ensure_ascii=False)}"
    return text
