"""What the official SDK has and thinwire does not, each with what to do instead.

The client raises these words, and `thinwire migrate code` lists them.
"""

import sys
from collections.abc import Mapping
from typing import Final

KEEP_THE_SDK: Final = "keep the official SDK for this part"
NO_SUCH_TYPE: Final = "annotate it as a `dict`, or import it from the SDK under `TYPE_CHECKING`"
NO_SUCH_TOOL: Final = "subclass `BetaBuiltinFunctionTool`, or " + KEEP_THE_SDK
NO_SUCH_MCP_HELPER: Final = "use `async_mcp_tool` or `thinwire.mcp_tools`, or " + KEEP_THE_SDK
_HTTP: Final = "pass `proxy`, `ca_file` or `timeout`, and in tests use `thinwire_simulator`"
_HOOKS: Final = "pass `observer` to watch calls, or `default_headers` to add to them"
_LOGIN: Final = "pass `api_key` or `auth_token`, or set the variables for federation"
_TRACES: Final = "pass `observer=thinwire.telemetry.observer(...)`"
_ANY_ROUTE: Final = "pass `extra_body`, `extra_query` or `extra_headers`, or use an HTTP library"


def _table(*rows: tuple[str, str]) -> dict[str, str]:
    return {name: instead for names, instead in rows for name in names.split()}


OPTIONS: Final = _table(
    ("http_client", _HTTP),
    ("middleware", _HOOKS),
    ("credentials config profile", _LOGIN),
    ("open_telemetry", _TRACES),
    ("webhook_key _strict_response_validation", KEEP_THE_SDK),
    ("set_default_headers set_default_query", "make a new client"),
    ("run_tools_eagerly", "remove it, and the tools run when the reply has ended"),
)
"""Of a client, or of `tool_runner`."""

ATTRIBUTES: Final = _table(
    (
        "agents deployments deployment_runs dreams environments sessions",
        "use `messages.tool_loop`, or " + KEEP_THE_SDK,
    ),
    ("compliance memory_stores organization skills tunnels user_profiles vaults", KEEP_THE_SDK),
    ("webhooks webhook_key", KEEP_THE_SDK),
    ("completions", "use `messages.create`; `thinwire migrate request` converts a prompt"),
    ("get post put patch delete request get_api_list", _ANY_ROUTE),
    ("auth_headers custom_auth credentials platform_headers qs", KEEP_THE_SDK),
    ("middleware with_middleware", _HOOKS),
    ("open_telemetry", _TRACES),
)
"""Of a client, or of its `beta`."""

METHODS: Final = _table(
    ("thread", "keep the history yourself, or use `tool_runner` or `tool_loop`"),
    ("defer_tool_call deferred_tool_calls", "use the approvals of `messages.tool_loop`"),
)
"""Of `messages`, or of a tool runner."""

NAMES: Final = _table(
    ("DefaultHttpxClient DefaultAsyncHttpxClient DefaultAioHttpClient", _HTTP),
    ("DEFAULT_CONNECTION_LIMITS", _HTTP),
    (
        "resources pagination",
        "take the methods from a client, and in tests use `thinwire_simulator`",
    ),
    ("Middleware MiddlewareInput MiddlewareCallable AsyncMiddlewareCallable", _HOOKS),
    ("CallNext AsyncCallNext APIRequest RequestOptions RetryableError", _HOOKS),
    ("BetaRefusalFallbackMiddleware BetaFallbackState", "send `fallbacks` in the request"),
    ("BetaAutoResumeMiddleware BetaAutoResumeContext", "send `resumption` in the request"),
    ("OpenTelemetryClientOption OpenTelemetryOptions OpenTelemetryTraces", _TRACES),
    ("ResolvedOpenTelemetryOptions ResolvedOpenTelemetryTraces", _TRACES),
    ("AccessToken AccessTokenAuth AccessTokenProvider AsyncAccessTokenProvider", _LOGIN),
    ("BaseURLBoundProvider CredentialResult CredentialsFile EnvToken InMemoryConfig", _LOGIN),
    ("IdentityTokenFile IdentityTokenProvider StaticToken TokenCache", _LOGIN),
    ("WorkloadIdentityCredentials default_credentials exchange_federation_assertion", _LOGIN),
    ("CredentialsError IdentityTokenFileError WorkloadIdentityError", "catch `AnthropicError`"),
    ("APIWebhookValidationError SkillNameTakenError", KEEP_THE_SDK),
    ("BaseModel", "use `pydantic.BaseModel`"),
    ("NoneType", "use `types.NoneType`"),
)
"""Of the package."""


def explained(name: str, table: Mapping[str, str]) -> str:
    return f"thinwire leaves out `{name}`: {table.get(name, KEEP_THE_SDK)}."


def absent(module: str, name: str, instead: str | None) -> Exception:
    """For a module's `__getattr__` to raise. `instead` is `None` if the name is not the SDK's."""
    if instead is None:
        return AttributeError(f"module {module!r} has no attribute {name!r}")
    # `from ... import` would put its own words in place of an `AttributeError`'s.
    is_import = sys._getframe(2).f_code.co_name == "_handle_fromlist"  # noqa: SLF001
    return (ImportError if is_import else AttributeError)(explained(name, {name: instead}))
