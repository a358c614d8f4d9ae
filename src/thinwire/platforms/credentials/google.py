"""Google's access tokens, from google-auth."""

from datetime import UTC
from math import inf
from typing import Any, Final

from thinwire.platforms.credentials.renewal import Grant

_SCOPES: Final = ["https://www.googleapis.com/auth/cloud-platform"]


class GoogleSource:
    """Takes a user's own `google.auth` credentials, or else Application Default Credentials."""

    def __init__(self, credentials: Any = None) -> None:
        self._given = credentials
        self._last_token: str | None = None

    def __call__(self) -> Grant:
        import google.auth
        from google.auth.transport.requests import Request

        credentials = self._given
        project = getattr(credentials, "project_id", None)
        if credentials is None:
            credentials, project = google.auth.default(scopes=_SCOPES)
        # To be asked for the same token again means that it will not do.
        if credentials.expired or credentials.token in (None, "", self._last_token):
            credentials.refresh(Request())
        self._last_token, expiry = credentials.token, getattr(credentials, "expiry", None)
        return Grant(
            credentials.token or "",
            expiry.replace(tzinfo=expiry.tzinfo or UTC).timestamp() if expiry else inf,
            project=project or getattr(credentials, "quota_project_id", None),
        )
