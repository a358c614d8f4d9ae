"""AWS Signature Version 4. It is cheaper than botocore's, and needs no extra for a given key."""

import hmac
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from typing import Final
from urllib.parse import parse_qsl, quote

from thinwire.platforms.credentials.renewal import Grant

ALGORITHM: Final = "AWS4-HMAC-SHA256"
# No other header is signed, since a proxy may add to it or drop it.
_SIGNED: Final = ("accept", "anthropic-", "content-length", "content-type", "host", "x-amz")
_TRACE: Final = "x-amzn-trace-id"


def signed(
    method: str,
    target: str,
    headers: Mapping[str, str],
    body: bytes,
    grant: Grant,
    region: str,
    service: str,
) -> dict[str, str]:
    """The headers, which must have `host`, with a signature that is good for five minutes."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {**headers, "x-amz-date": stamp}
    if grant.token:
        headers["x-amz-security-token"] = grant.token
    names = sorted([name for name in headers if name.startswith(_SIGNED) and name != _TRACE])
    scope = f"{stamp[:8]}/{region}/{service}/aws4_request"
    proof = signature(method, target, headers, names, body, grant.secret, scope)
    headers["authorization"] = (
        f"{ALGORITHM} Credential={grant.key_id}/{scope}, "
        f"SignedHeaders={';'.join(names)}, Signature={proof}"
    )
    return headers


def signature(
    method: str,
    target: str,
    headers: Mapping[str, str],
    names: Iterable[str],
    body: bytes,
    secret: str,
    scope: str,
) -> str:
    """`target` is the whole path and query, as they are sent."""
    lines = "".join([f"{name}:{' '.join(headers[name].split())}\n" for name in names])
    parts = (method, _canonical(target), lines, ";".join(names), sha256(body).hexdigest())
    digest = sha256("\n".join(parts).encode(errors="replace")).hexdigest()
    text = f"{ALGORITHM}\n{headers['x-amz-date']}\n{scope}\n{digest}"
    return hmac.digest(_key(secret, scope), text.encode(), "sha256").hex()


@lru_cache(maxsize=64)
def _canonical(target: str) -> str:
    """The path is escaped a second time, so that `%2F` is signed as `%252F`. The query is not."""
    path, _, query = target.partition("?")
    pairs = parse_qsl(query, keep_blank_values=True)
    escaped = sorted((quote(name, safe=""), quote(value, safe="")) for name, value in pairs)
    return f"{quote(path)}\n{'&'.join(map('='.join, escaped))}"


@lru_cache(maxsize=16)
def _key(secret: str, scope: str) -> bytes:
    key = f"AWS4{secret}".encode()
    for step in scope.split("/"):
        key = hmac.digest(key, step.encode(), "sha256")
    return key
