"""The types of batches."""

from typing import TYPE_CHECKING

from thinwire.protocol.params.requests import BatchCreateParams, BatchListParams
from thinwire.protocol.resources import (
    DeletedMessageBatch,
    MessageBatch,
    MessageBatchCanceledResult,
    MessageBatchErroredResult,
    MessageBatchExpiredResult,
    MessageBatchIndividualResponse,
    MessageBatchRequestCounts,
    MessageBatchResult,
    MessageBatchSucceededResult,
)
from thinwire.types.lookup import like_the_sdk

__all__ = [
    "BatchCreateParams", "BatchListParams", "DeletedMessageBatch", "MessageBatch",
    "MessageBatchCanceledResult", "MessageBatchErroredResult", "MessageBatchExpiredResult",
    "MessageBatchIndividualResponse", "MessageBatchRequestCounts", "MessageBatchResult",
    "MessageBatchSucceededResult",
]  # fmt: skip

if not TYPE_CHECKING:
    like_the_sdk(__name__, __all__)
