import asyncio
from datetime import UTC, datetime

import anthropic
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from anthropic.types.messages import MessageBatch
from anthropic.types.messages.batch_create_params import Request

client = anthropic.Anthropic()
for page in client.models.list(limit=6, after_id=anthropic.omit).iter_pages():
    print([model.id for model in page.data], page.has_next_page(), page.last_id)
model = client.models.retrieve("claude-sonnet-5-5")
print(model.created_at.year, model.model_dump_json(), model.to_dict(), sep="\n")
print(client.models.list(limit=1).model_dump(include={"has_more": True, "data": {0: {"id"}}}))

params = MessageCreateParamsNonStreaming(
    model="claude-sonnet-5-5", max_tokens=50, messages=[{"role": "user", "content": "Hi"}]
)
unknown = MessageCreateParamsNonStreaming(**{**params, "model": "claude-nothing"})
batch = client.messages.batches.create(
    requests=[Request(custom_id="a", params=params), Request(custom_id="b", params=unknown)]
)
print(isinstance(batch, MessageBatch), batch.created_at <= datetime.now(UTC), batch.request_counts)
while batch.processing_status != "ended":
    batch = client.messages.batches.retrieve(batch.id)
print((batch.expires_at - batch.created_at).days, batch.cancel_initiated_at)
for row in sorted(client.messages.batches.results(batch.id), key=lambda row: row.custom_id):
    if row.result.type == "succeeded":
        print(row.custom_id, row.result.message.content)
    elif row.result.type == "errored":
        print(row.custom_id, row.result.error.error.type)
print(client.beta.messages.batches.delete(batch.id).type)

file = client.files.upload(file=("notes.txt", b"Notes", "text/plain"))
print(file.filename, file.size_bytes, file.created_at.tzinfo is not None, file.expires_at)
print([each.mime_type for each in client.beta.files.list()], client.files.delete(file.id).type)


async def main() -> None:
    async with anthropic.AsyncAnthropic() as client:
        first = await client.models.list(limit=6)
        print([len(page.data) async for page in first.iter_pages()])
        print(len([model async for model in client.models.list(limit=6)]))


asyncio.run(main())
