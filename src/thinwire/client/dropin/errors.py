"""The official SDK's classes for rare statuses, and for error codes, which they are named after."""

from typing import TYPE_CHECKING, Final

from thinwire.protocol import errors

RequestTooLargeError = errors.ContentTooLargeError
DeadlineExceededError = errors.GatewayTimeoutError


class RequestTimeoutError(errors.APIStatusError):
    status_code = 408


class PreconditionFailedError(errors.APIStatusError):
    status_code = 412


class RequestHeaderFieldsTooLargeError(errors.APIStatusError):
    status_code = 431


class ClientClosedRequestError(errors.APIStatusError):
    status_code = 499


class HTTPNotImplementedError(errors.InternalServerError):
    status_code = 501


class ClaudeCodeKeyCreatorNotMemberError(errors.BadRequestError): ...


class ClaudeCodeVersionTooOldError(errors.BadRequestError): ...


class CMEKKeyDisabledError(errors.BadRequestError): ...


class CMEKKeyNetworkBlockedError(errors.BadRequestError): ...


class CMEKNotApprovedError(errors.BadRequestError): ...


class InferenceGeoRequiredError(errors.BadRequestError): ...


class OrganizationOnHoldError(errors.BadRequestError): ...


class OrganizationTypeNotSupportedError(errors.BadRequestError): ...


class OrganizationURLFetchDisabledError(errors.BadRequestError): ...


class ParentOrganizationRequiredError(errors.BadRequestError): ...


class RequestBodyEncodingInvalidError(errors.BadRequestError): ...


class RequestBodyEncodingUnsupportedError(errors.BadRequestError): ...


class RequestJSONValuesLimitExceededError(errors.BadRequestError): ...


class UnsupportedCharsetError(errors.BadRequestError): ...


class WorkspaceHumanReviewDisabledError(errors.BadRequestError): ...


class LinkedOrganizationBillingUnavailableError(errors.PaymentRequiredError): ...


class LinkedOrganizationSpendLimitReachedError(errors.PaymentRequiredError): ...


class LinkedBillingRequiredError(errors.PermissionDeniedError): ...


class OrganizationMediaURLsDisabledError(errors.PermissionDeniedError): ...


class SandboxEgressRestrictedError(errors.PermissionDeniedError): ...


class RequestBodyTooLargeAfterDecodingError(errors.ContentTooLargeError): ...


class ContractSpendLimitReachedError(errors.RateLimitError): ...


class EnforcedSpendLimitReachedError(errors.RateLimitError): ...


class RampLimitExceededError(errors.RateLimitError): ...


class CMEKContextUnavailableError(errors.ServiceUnavailableError): ...


class CMEKKeyUnreachableError(errors.ServiceUnavailableError): ...


class StorageNotReadyError(errors.ServiceUnavailableError): ...


_CLASSES: Final[list[type[errors.APIStatusError]]] = [
    cls for cls in globals().values() if isinstance(cls, type) and cls.__module__ == __name__
]

if not TYPE_CHECKING:
    __all__ = ["DeadlineExceededError", "RequestTooLargeError", *(cls.__name__ for cls in _CLASSES)]


def narrowest(error: errors.APIStatusError) -> type[errors.APIStatusError]:
    name = f"{error.error_code}error".replace("_", "")
    for cls in _CLASSES:
        is_named = "status_code" in vars(cls) or cls.__name__.lower() == name
        if is_named and cls.status_code == error.status_code:
            return cls
    status = error.response.status_code
    # A cloud says with a 503 what the API says with a 529, so there the type says more.
    keeps_class = status == 200 or (status >= 500 and isinstance(error, errors.OverloadedError))
    return type(error) if keeps_class else errors.class_of_status(status)
