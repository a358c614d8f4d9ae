"""What each method takes by name: the API's own fields, and the `CallOptions`."""

from typing import NotRequired

from thinwire.client.call.options import CallOptions
from thinwire.protocol.params import requests
from thinwire.protocol.sentinels import Omit


class MessageArguments(requests.MessageCreateParamsBase, CallOptions):
    pass


class CreateArguments(MessageArguments):
    stream: NotRequired[bool | Omit]


class CountArguments(requests.MessageCountTokensParams, CallOptions):
    pass


class BatchArguments(requests.BatchCreateParams, CallOptions):
    pass


class BatchListArguments(requests.BatchListParams, CallOptions):
    pass


class ModelListArguments(requests.ModelListParams, CallOptions):
    pass


class FileListArguments(requests.FileListParams, CallOptions):
    pass
