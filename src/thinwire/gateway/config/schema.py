"""What `thinwire.toml` can say."""

import ipaddress
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Final, Literal
from urllib.parse import urlsplit

import msgspec

from thinwire.contract import Policy
from thinwire.contract.vetting import CheckMode
from thinwire.contract.wording import shown
from thinwire.http.destination import is_loopback
from thinwire.ledger import REDIS, SQLITE
from thinwire.ledger.limits import Cap, Limits, caps_of
from thinwire.ledger.records import TOTAL
from thinwire.models.catalogue import find_model, first_party_id, pinned
from thinwire.models.hosting import FIRST_PARTY
from thinwire.models.rates import Price
from thinwire.platforms import PLATFORMS, platform_class
from thinwire.platforms.base import Account
from thinwire.protocol.api import MAX_MESSAGES_BODY_BYTES
from thinwire.protocol.sse import MAX_EVENT_BYTES

Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
Wait = Annotated[float, msgspec.Meta(ge=0, le=3600)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Allowance = Annotated[int, msgspec.Meta(ge=0, le=10**8)]
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

MAX_KEY_NAME: Final = 128


class BadSetting(ValueError):
    """A value of the right type that still makes no sense."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(problem)
        self.setting = setting


def networks(setting: str, ranges: tuple[str, ...]) -> tuple[Network, ...]:
    try:
        return tuple(ipaddress.ip_network(text.strip(), strict=False) for text in ranges)
    except ValueError as error:
        raise BadSetting(setting, f"{error}; write a range such as 10.0.0.0/8") from None


def address(setting: str, text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not (host and port.isdecimal() and int(port) <= 65_535):
        raise BadSetting(setting, 'expected a host and a port, such as "127.0.0.1:8484"')
    return host.strip("[]"), int(port)


def is_glob(model: str) -> bool:
    return not set(model).isdisjoint("*?[")


class _Table(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Upstream(Account, frozen=True, kw_only=True):
    """Its other settings are those of `Account`, which belong to the platform."""

    name: Annotated[str, msgspec.Meta(pattern=r"\A[ -~]{1,64}\Z")] = "main"
    api_key_env: str | None = None
    """By default the platform's own, if it needs a key at all."""
    proxy: str | None = None
    priority: int | None = None
    """Lowest first. By default, its place in the file."""
    weight: Annotated[float, msgspec.Meta(ge=0, le=1_000_000)] = 1
    """Its share of new conversations, among those of its priority."""

    def __post_init__(self) -> None:
        if self.platform not in PLATFORMS:
            raise BadSetting("platform", f"expected one of: {', '.join(PLATFORMS)}")
        for setting, text in (("base_url", self.base_url), ("proxy", self.proxy)):
            if text is not None and not is_http_url(text):
                raise BadSetting(setting, "expected a URL such as https://api.anthropic.com")
        for setting in ("region", "project", "resource", "inference_profile"):
            if getattr(self, setting) and setting not in platform_class(self.platform).settings:
                raise BadSetting(setting, f'`platform = "{self.platform}"` has no such setting')
        for model, id in self.model_ids.items():
            if find_model(id) and pinned(id) != pinned(model):
                raise BadSetting("model_ids", f"{id} is another model; to swap one, use [aliases]")
        if self.auth == "caller" and self.platform != FIRST_PARTY:
            raise BadSetting("auth", "a caller's login is good only at Anthropic's own API")
        url = urlsplit(self.base_url or "")
        has_version = url.path.rstrip("/").endswith("/v1") and self.platform != "vertex"
        if url.username is not None or url.query or has_version:
            raise BadSetting("base_url", "leave out /v1, and any password or query")
        if self.api_key_env is not None and not self.api_key_env.isidentifier():
            raise BadSetting("api_key_env", "expected the name of a variable, not the key itself")


def is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        host = (url.hostname or "").encode("idna")  # which refuses an empty or overlong label
        return url.scheme in ("http", "https") and bool(host) and url.port != 0
    except ValueError:
        return False


class Canary(_Table, frozen=True, kw_only=True):
    model: str
    percent: Annotated[float, msgspec.Meta(ge=0, le=100)]

    def __post_init__(self) -> None:
        _check_model("model", self.model)


class Alias(_Table, frozen=True, kw_only=True):
    models: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=8)]
    """The first choice, and then its fallbacks."""
    canary: Canary | None = None

    def __post_init__(self) -> None:
        for model in self.models:
            _check_model("models", model)

    @property
    def all_models(self) -> tuple[str, ...]:
        return (*self.models, self.canary.model) if self.canary else self.models


def is_model_name(name: str) -> bool:
    return shown(name) == name and not is_glob(name)


def _check_model(setting: str, model: str) -> None:
    if not is_model_name(model):
        raise BadSetting(setting, "expected exact ids, such as claude-opus-5-5")
    if first_party_id(model) != model or model.startswith("arn:"):
        raise BadSetting(setting, "write the first party's id, and put a cloud's in `model_ids`")


class KeySettings(Limits, frozen=True, kw_only=True):
    """What a caller may do, however they prove who they are."""

    models: tuple[str, ...] | None = None
    allow_ips: tuple[str, ...] | None = None
    expires: datetime | None = None
    created: datetime | None = None
    disabled: bool = False
    check: CheckMode = "observe"
    unsafe_repairs: bool = False
    ignore: tuple[str, ...] = ()
    promote: tuple[str, ...] = ()
    house_rules: tuple[str, ...] = ()
    batches: bool = False
    files: bool = False
    capture: bool = False
    redact_paths: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.batches and self.budgets:
            raise BadSetting("batches", "batches aren't metered, so a key with a budget can't")
        networks("allow_ips", self.allow_ips or ())
        self.policy()

    def policy(self) -> Policy:
        return Policy(self.ignore, self.promote, self.house_rules)


class Key(KeySettings, frozen=True, kw_only=True):
    """A `[keys.NAME]` table: those settings, for whoever has the secret with this hash."""

    sha256: str

    def __post_init__(self) -> None:
        if len(self.sha256) != 64 or self.sha256.strip("0123456789abcdefABCDEF"):
            raise BadSetting("sha256", "expected the 64 hex digits of a hash, not the secret")
        super().__post_init__()


def check_key_name(name: str) -> None:
    """A key's name is its scope in the ledger, so it must not pass for a scope of another kind."""
    if name == TOTAL or not name.isprintable() or not 0 < len(name) <= MAX_KEY_NAME:
        raise BadSetting("keys", f"{name!r} can't be a key's name")


class Budgets(_Table, frozen=True, kw_only=True):
    """The `[budgets]` table: how holds are sized and kept. The budgets themselves are `Limits`."""

    lease_s: Seconds = 30
    wait_s: Wait = 2
    fail_open: bool = False
    image_tokens: Allowance = 5_000
    document_tokens: Allowance | None = None
    server_tool_tokens: Allowance | None = None
    """Without these two, the allowance is worked out for each request."""
    web_searches: Allowance = 10


class Alerts(_Table, frozen=True, kw_only=True):
    webhook_env: str
    at_percent: tuple[Annotated[float, msgspec.Meta(gt=0, le=10_000)], ...] = (75, 90, 100)

    def __post_init__(self) -> None:
        if not self.webhook_env.isidentifier():
            raise BadSetting("webhook_env", "expected the name of a variable, not the URL itself")
        if self.at_percent and min(self.at_percent) < 1:
            raise BadSetting("at_percent", "these are percentages: write 75, not 0.75")


class Timeouts(_Table, frozen=True, kw_only=True):
    request_s: Seconds = 60
    connect_s: Seconds = 10
    first_byte_s: Seconds = 600
    idle_s: Seconds = 300
    ping_s: Seconds = 15
    drain_s: Wait = 120


class Failover(_Table, frozen=True, kw_only=True):
    hold_back_s: Wait = 3
    failures: Positive = 5
    cooldown_s: Seconds = 10
    retry_budget: Positive = 20


class Capacity(_Table, frozen=True, kw_only=True):
    """The `[limits]` table: how much one worker takes on. A key's own limits are `Limits`."""

    body_bytes: Positive = MAX_MESSAGES_BODY_BYTES
    bodies_in_flight_bytes: Positive = 1024 * 1024 * 1024
    event_bytes: Positive = MAX_EVENT_BYTES
    open_requests: Positive = 10_000


class Config(_Table, frozen=True, kw_only=True):
    version: Literal[1] = 1
    listen: str = "127.0.0.1:8484"
    admin_listen: str | None = None
    admin_token_env: str | None = None
    ledger: str = f"{SQLITE}thinwire.db"
    audit_log: str | None = None
    trusted_proxies: tuple[str, ...] = ()
    otel: bool = False
    upstreams: Annotated[tuple[Upstream, ...], msgspec.Meta(min_length=1)] = (Upstream(),)
    aliases: dict[str, Alias] = {}
    total: Limits = Limits()
    keys: dict[str, Key] = {}
    prices: dict[str, Price] = {}
    fallback_price: Price | None = None
    rehearse: dict[str, str | bool] = {}
    """Each model's successor. `ActiveConfig` judges the ids, since they depend on its catalogue."""
    budgets: Budgets = Budgets()
    alerts: Alerts | None = None
    timeouts: Timeouts = Timeouts()
    failover: Failover = Failover()
    capacity: Capacity = msgspec.field(default=Capacity(), name="limits")

    def __post_init__(self) -> None:
        _, port = address("listen", self.listen)
        if self.admin_listen is not None:
            admin_host, admin_port = address("admin_listen", self.admin_listen)
            if admin_port == port != 0:
                raise BadSetting("admin_listen", "it needs a port of its own")
            if not is_loopback(admin_host) and not self.admin_token_env:
                raise BadSetting("admin_listen", "off loopback it needs `admin_token_env`")
        if not self.ledger.startswith((SQLITE, *REDIS)) or self.ledger == SQLITE:
            raise BadSetting("ledger", 'expected "sqlite:///FILE" or "redis://HOST:6379/0"')
        if len({upstream.name for upstream in self.upstreams}) < len(self.upstreams):
            raise BadSetting("upstreams", "give each upstream its own `name`")
        networks("trusted_proxies", self.trusted_proxies)
        self._check_aliases()
        self._check_keys()

    def caps(self, scopes: Iterable[str] | None = None) -> list[Cap]:
        """The limits of these scopes, or of all."""
        limits = {TOTAL: self.total, **self.keys}
        chosen = limits if scopes is None else filter(limits.__contains__, scopes)
        return [cap for scope in chosen for cap in caps_of(scope, limits[scope])]

    def _check_aliases(self) -> None:
        for name, alias in self.aliases.items():
            if not is_model_name(name):
                raise BadSetting(
                    "aliases", f"{name[:128]!r} can't be a name: use letters and dashes"
                )
            for model in alias.all_models:
                if model in self.aliases and model != name and not find_model(model):
                    raise BadSetting("aliases", f"{name} names the alias {model}; name its models")

    def _check_keys(self) -> None:
        owners: dict[str, str] = {}
        for name, key in self.keys.items():
            check_key_name(name)
            if (owner := owners.setdefault(key.sha256.lower(), name)) != name:
                raise BadSetting("keys", f"{owner!r} and {name!r} have the same secret")
            if key.batches and self.total.budgets:
                problem = f"batches aren't metered, so {name!r} can't have them under a budget"
                raise BadSetting("total", problem)
