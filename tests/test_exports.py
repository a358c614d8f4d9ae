"""These names are kept for good. Add to them with care, and never remove one."""

from importlib import import_module

import pytest

EXPORTS = {
    "thinwire": """
        Client AsyncClient Anthropic AsyncAnthropic Timeout MessageStream AsyncMessageStream
        AnthropicBedrock AsyncAnthropicBedrock AnthropicBedrockMantle AsyncAnthropicBedrockMantle
        AnthropicAWS AsyncAnthropicAWS AnthropicVertex AsyncAnthropicVertex
        AnthropicGoogleCloud AsyncAnthropicGoogleCloud AnthropicFoundry AsyncAnthropicFoundry
        Tool ToolLoop AsyncToolLoop ParsedMessage image_block pdf_block Call Observer
        ToolError StaleStateError mcp_tools
        Message ContentBlock TextBlock ThinkingBlock ToolUseBlock Usage Cost Event ResponseInfo
        check check_tools repair to_strict Finding Change Repair StrictSchema Policy
        AnthropicError APIError APIConnectionError APITimeoutError IncompleteStreamError
        APIResponseValidationError APIStatusError BadRequestError ContractError OutputError
        AuthenticationError PaymentRequiredError PermissionDeniedError NotFoundError ConflictError
        ContentTooLargeError UnprocessableEntityError RateLimitError InternalServerError
        ServiceUnavailableError GatewayTimeoutError OverloadedError
        APIResponse AsyncAPIResponse AsyncMessageStreamManager AsyncStream BetaAsyncMessageStream
        BetaAsyncMessageStreamManager BetaContentBlockStopEvent BetaInputJsonEvent
        BetaMessageStopEvent BetaMessageStream BetaMessageStreamEvent BetaMessageStreamManager
        BetaTextEvent CMEKContextUnavailableError CMEKKeyDisabledError CMEKKeyNetworkBlockedError
        CMEKKeyUnreachableError CMEKNotApprovedError ClaudeCodeKeyCreatorNotMemberError
        ClaudeCodeVersionTooOldError ClientClosedRequestError ContentBlockStopEvent
        ContractSpendLimitReachedError DEFAULT_MAX_RETRIES DEFAULT_TIMEOUT DeadlineExceededError
        EnforcedSpendLimitReachedError HTTPNotImplementedError InferenceGeoRequiredError
        InputJsonEvent LinkedBillingRequiredError LinkedOrganizationBillingUnavailableError
        LinkedOrganizationSpendLimitReachedError MessageStopEvent MessageStreamEvent
        MessageStreamManager NOT_GIVEN NotGiven Omit OrganizationMediaURLsDisabledError
        OrganizationOnHoldError OrganizationTypeNotSupportedError
        OrganizationURLFetchDisabledError ParentOrganizationRequiredError
        ParsedBetaContentBlockStopEvent ParsedBetaMessageStopEvent ParsedBetaMessageStreamEvent
        ParsedBetaTextEvent ParsedContentBlockStopEvent ParsedMessageStopEvent
        ParsedMessageStreamEvent PreconditionFailedError RampLimitExceededError
        RequestBodyEncodingInvalidError RequestBodyEncodingUnsupportedError
        RequestBodyTooLargeAfterDecodingError RequestHeaderFieldsTooLargeError
        RequestJSONValuesLimitExceededError RequestTimeoutError RequestTooLargeError
        SandboxEgressRestrictedError StorageNotReadyError Stream TextEvent
        UnsupportedCharsetError WorkspaceHumanReviewDisabledError beta_async_tool beta_tool
        file_from_path not_given omit transform_schema""",
    "thinwire.bulk": "run run_async read_results BulkStatus BulkError",
    "thinwire.migrate": "from_openai from_prompt Migration MigrationError",
    "thinwire.simulator": "Simulator Reply ToolCall Error Cut Stall Received",
    "thinwire.testing": "recorded simulated",
    "thinwire.telemetry": "observer",
    "thinwire.integrations.anthropic": "ThinwireMiddleware",
    "thinwire.integrations.fastapi": "checked_request",
    "thinwire.integrations.langchain": "ChatThinwire",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_public_names_are_exactly_these(name):
    module = import_module(name)
    assert sorted(module.__all__) == sorted(EXPORTS[name].split())
    assert all(hasattr(module, export) for export in module.__all__)
