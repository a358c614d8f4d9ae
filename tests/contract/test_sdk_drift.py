from thinwire.contract.description import request_schema
from thinwire.contract.schemas.compare import compare_schemas
from thinwire.integrations.sdk_types import sdk_request_schema

# The SDK has one type for each of these tools, where we have one for each of its two names.
TWO_NAMES = ("bm25].type", "regex].type")


def lacking(ours):
    """Not the bounds that only we know, nor the inside of an object that we leave undescribed."""
    return [
        drift.path
        for drift in compare_schemas(sdk_request_schema(), ours, "request")
        if drift.message.endswith(" is gone") or drift.message.startswith("may no longer be")
        if ".input_schema" not in drift.path and not drift.path.endswith(TWO_NAMES)
    ]


def test_we_know_every_field_block_and_tool_of_the_official_sdk():
    ours = request_schema()
    assert lacking(ours) == []
    del ours["properties"]["speed"]
    assert lacking(ours) == ["request.speed"]
