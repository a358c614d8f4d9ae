"""The official SDK's cloud clients. Each is `Anthropic` or its twin, with other options."""

from functools import partial
from typing import Unpack

from thinwire.client import accounts
from thinwire.client.dropin.clients import Anthropic, AsyncAnthropic, SdkClient


class _OnAws(SdkClient):
    @property
    def aws_region(self) -> str | None:
        return self._core.settings.platform.account.region


class _Bedrock(_OnAws):
    _options_type = accounts.BedrockOptions
    _open = staticmethod(partial(accounts.open_on_aws, "bedrock", "ANTHROPIC_BEDROCK_BASE_URL"))

    def __init__(self, **options: Unpack[accounts.BedrockOptions]) -> None:
        self._start(dict(options))


class AnthropicBedrock(_Bedrock, Anthropic):
    """Calls Bedrock's InvokeModel."""


class AsyncAnthropicBedrock(_Bedrock, AsyncAnthropic):
    """Calls Bedrock's InvokeModel from asyncio."""


class _BedrockMantle(_OnAws):
    _options_type = accounts.MantleOptions
    _open = staticmethod(
        partial(accounts.open_on_aws, "bedrock-mantle", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL")
    )

    def __init__(self, **options: Unpack[accounts.MantleOptions]) -> None:
        self._start(dict(options))


class AnthropicBedrockMantle(_BedrockMantle, Anthropic):
    """Calls Bedrock's Messages endpoint."""


class AsyncAnthropicBedrockMantle(_BedrockMantle, AsyncAnthropic):
    """Calls Bedrock's Messages endpoint from asyncio."""


class _AWS(_OnAws):
    _options_type = accounts.AwsOptions
    _open = staticmethod(partial(accounts.open_on_aws, "anthropic-aws", "ANTHROPIC_AWS_BASE_URL"))

    def __init__(self, **options: Unpack[accounts.AwsOptions]) -> None:
        self._start(dict(options))


class AnthropicAWS(_AWS, Anthropic):
    """Calls Claude Platform on AWS."""


class AsyncAnthropicAWS(_AWS, AsyncAnthropic):
    """Calls Claude Platform on AWS from asyncio."""


class _Vertex(SdkClient):
    _options_type = accounts.VertexOptions
    _open = staticmethod(accounts.open_vertex)

    def __init__(self, **options: Unpack[accounts.VertexOptions]) -> None:
        self._start(dict(options))

    @property
    def region(self) -> str | None:
        return self._core.settings.platform.account.region

    @property
    def project_id(self) -> str | None:
        return self._core.settings.platform.account.project


class AnthropicVertex(_Vertex, Anthropic):
    """Calls Vertex."""


class AsyncAnthropicVertex(_Vertex, AsyncAnthropic):
    """Calls Vertex from asyncio."""


class _GoogleCloud(SdkClient):
    _options_type = accounts.GoogleCloudOptions
    _open = staticmethod(accounts.open_google_cloud)

    def __init__(self, **options: Unpack[accounts.GoogleCloudOptions]) -> None:
        self._start(dict(options))


class AnthropicGoogleCloud(_GoogleCloud, Anthropic):
    """Calls Claude on Google Cloud."""


class AsyncAnthropicGoogleCloud(_GoogleCloud, AsyncAnthropic):
    """Calls Claude on Google Cloud from asyncio."""


class _Foundry(SdkClient):
    _options_type = accounts.FoundryOptions
    _open = staticmethod(accounts.open_foundry)

    def __init__(self, **options: Unpack[accounts.FoundryOptions]) -> None:
        self._start(dict(options))


class AnthropicFoundry(_Foundry, Anthropic):
    """Calls Microsoft Foundry."""


class AsyncAnthropicFoundry(_Foundry, AsyncAnthropic):
    """Calls Microsoft Foundry from asyncio."""
