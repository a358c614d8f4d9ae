"""`Anthropic` and `AsyncAnthropic`: `Client` and `AsyncClient`, in the official SDK's manner."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Final, Self

from thinwire.client.clients import AsyncClient, BaseClient, Client
from thinwire.client.dropin.leaving import LeavesOut
from thinwire.client.dropin.manner import SdkManner
from thinwire.client.dropin.messages import AsyncSdkMessages, SdkMessages
from thinwire.common import left_out
from thinwire.http.headers import Headers

if TYPE_CHECKING:
    from thinwire.client.dropin.files import AsyncSdkFiles, SdkFiles

_SETTABLE: Final = ("api_key", "auth_token", "base_url", "timeout", "max_retries")
_CACHED: Final = ("beta", "messages", "models", "files")


class SdkClient(LeavesOut, BaseClient):
    _manner = SdkManner("sdk")
    _left_out = left_out.ATTRIBUTES
    _is_closed = False

    @cached_property
    def beta(self) -> Self:
        """The same methods. Their replies also show the beta fields that are unset."""
        twin, settings = object.__new__(type(self)), self._core.settings
        twin._manner = SdkManner("beta")
        twin._start(dict(settings.options), settings.platform, self._core.link)
        return twin

    @property
    def auth_token(self) -> str | None:
        return self._core.settings.options.get("auth_token")

    @property
    def api_key(self) -> str | None:
        key = self._core.settings.options.get("api_key")
        return key if key and key != self.auth_token else None

    @property
    def timeout(self) -> Any:
        """As it was given."""
        return self._core.settings.options.get("timeout", self._manner.default_timeout)

    @property
    def default_headers(self) -> dict[str, str]:
        return Headers(self._core.settings.headers)

    @property
    def default_query(self) -> dict[str, object]:
        return dict(self._core.settings.query)

    @property
    def user_agent(self) -> str:
        return self.default_headers["user-agent"]

    def is_closed(self) -> bool:
        """Whether `close` has been called. A later call still works, on new connections."""
        return self._is_closed

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _SETTABLE:
            return super().__setattr__(name, value)
        self._core = self.with_options(**{name: value})._core  # noqa: SLF001
        for cached in _CACHED:
            vars(self).pop(cached, None)
        return None


class Anthropic(SdkClient, Client):
    """Runs code that was written for the official SDK. `Client` is thinwire's own way."""

    @cached_property
    def messages(self) -> SdkMessages:  # type: ignore[override]
        return SdkMessages(self._core)

    @cached_property
    def files(self) -> SdkFiles:
        from thinwire.client.dropin.files import SdkFiles

        return SdkFiles(self._core)

    def close(self) -> None:
        self._is_closed = True
        super().close()


class AsyncAnthropic(SdkClient, AsyncClient):
    """Runs asyncio code that was written for the official SDK."""

    @cached_property
    def messages(self) -> AsyncSdkMessages:  # type: ignore[override]
        return AsyncSdkMessages(self._core)

    @cached_property
    def files(self) -> AsyncSdkFiles:
        from thinwire.client.dropin.files import AsyncSdkFiles

        return AsyncSdkFiles(self._core)

    async def close(self) -> None:
        self._is_closed = True
        await super().close()
