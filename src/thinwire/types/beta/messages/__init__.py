"""The official SDK's beta names for the types of batches."""

from typing import TYPE_CHECKING

from thinwire.types import messages
from thinwire.types.lookup import like_the_sdk

BetaMessageBatchRequestCounts = messages.MessageBatchRequestCounts
BetaMessageBatch = messages.MessageBatch
BetaDeletedMessageBatch = messages.DeletedMessageBatch
BetaMessageBatchSucceededResult = messages.MessageBatchSucceededResult
BetaMessageBatchErroredResult = messages.MessageBatchErroredResult
BetaMessageBatchCanceledResult = messages.MessageBatchCanceledResult
BetaMessageBatchExpiredResult = messages.MessageBatchExpiredResult
BetaMessageBatchResult = messages.MessageBatchResult
BetaMessageBatchIndividualResponse = messages.MessageBatchIndividualResponse
BatchCreateParams = messages.BatchCreateParams
BatchListParams = messages.BatchListParams

if not TYPE_CHECKING:
    __all__ = [name for name in dir() if "Batch" in name]
    like_the_sdk(__name__, __all__)
