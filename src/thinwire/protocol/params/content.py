"""What may stand both in a message and in a tool's result: text, images and documents."""

from collections.abc import Iterable
from os import PathLike
from typing import IO, TYPE_CHECKING, Literal, NotRequired

from typing_extensions import TypedDict

from thinwire.protocol.citations import TextCitation

if TYPE_CHECKING:
    _Base64 = str | IO[bytes] | PathLike[str]
else:  # Pydantic can't validate an open file
    _Base64 = str | PathLike[str]


class CacheControlEphemeralParam(TypedDict):
    """Caches the prompt up to here. A request may have four."""

    type: Literal["ephemeral"]
    ttl: NotRequired[Literal["5m", "1h"]]


class Cacheable(TypedDict):
    cache_control: NotRequired[CacheControlEphemeralParam | None]


class _DocumentCitation(TypedDict):
    cited_text: str
    document_index: int
    document_title: str | None


class CitationCharLocationParam(_DocumentCitation):
    type: Literal["char_location"]
    start_char_index: int
    end_char_index: int


class CitationPageLocationParam(_DocumentCitation):
    type: Literal["page_location"]
    start_page_number: int
    end_page_number: int


class CitationContentBlockLocationParam(_DocumentCitation):
    type: Literal["content_block_location"]
    start_block_index: int
    end_block_index: int


class CitationWebSearchResultLocationParam(TypedDict):
    type: Literal["web_search_result_location"]
    cited_text: str
    encrypted_index: str
    title: str | None
    url: str


class CitationSearchResultLocationParam(TypedDict):
    type: Literal["search_result_location"]
    cited_text: str
    search_result_index: int
    source: str
    title: str | None
    start_block_index: int
    end_block_index: int


TextCitationParam = (
    CitationCharLocationParam
    | CitationPageLocationParam
    | CitationContentBlockLocationParam
    | CitationWebSearchResultLocationParam
    | CitationSearchResultLocationParam
)


class TextBlockParam(Cacheable):
    type: Literal["text"]
    text: str
    citations: NotRequired[Iterable[TextCitationParam | TextCitation] | None]


class Base64ImageSourceParam(TypedDict):
    type: Literal["base64"]
    media_type: Literal["image/jpeg", "image/png", "image/gif", "image/webp"]
    data: _Base64
    """Base64, or a file to read and encode."""


class URLImageSourceParam(TypedDict):
    type: Literal["url"]
    url: str


class FileImageSourceParam(TypedDict):
    type: Literal["file"]
    file_id: str


class ImageTransformationsParam(TypedDict, total=False):
    oversized_image: Literal["downsize", "error"]


class ImageBlockParam(Cacheable):
    type: Literal["image"]
    source: Base64ImageSourceParam | URLImageSourceParam | FileImageSourceParam
    transformations: NotRequired[ImageTransformationsParam | None]


class Base64PDFSourceParam(TypedDict):
    type: Literal["base64"]
    media_type: Literal["application/pdf"]
    data: _Base64
    """Base64, or a file to read and encode."""


class PlainTextSourceParam(TypedDict):
    type: Literal["text"]
    media_type: Literal["text/plain"]
    data: str


class ContentBlockSourceParam(TypedDict):
    type: Literal["content"]
    content: str | Iterable[TextBlockParam | ImageBlockParam]


URLPDFSourceParam = URLImageSourceParam


FileDocumentSourceParam = FileImageSourceParam


class CitationsConfigParam(TypedDict, total=False):
    enabled: bool


class DocumentBlockParam(Cacheable):
    type: Literal["document"]
    source: (
        Base64PDFSourceParam
        | PlainTextSourceParam
        | ContentBlockSourceParam
        | URLPDFSourceParam
        | FileDocumentSourceParam
    )
    title: NotRequired[str | None]
    context: NotRequired[str | None]
    citations: NotRequired[CitationsConfigParam | None]


class SearchResultBlockParam(Cacheable):
    type: Literal["search_result"]
    source: str
    title: str
    content: Iterable[TextBlockParam]
    citations: NotRequired[CitationsConfigParam]
