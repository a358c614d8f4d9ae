import Anthropic from "@anthropic-ai/sdk";

const [baseURL, apiKey] = process.argv.slice(2);
const client = new Anthropic({ baseURL, apiKey, maxRetries: 0 });
const model = "claude-sonnet-5-5";
const request = { model, max_tokens: 100, messages: [{ role: "user", content: "Hello" }] };
const failure = (error) => error.constructor.name;

const ids = [];
for await (const each of client.models.list({ limit: 3 })) ids.push(each.id);

console.log(
  JSON.stringify([
    (await client.messages.create(request)).content[0].text,
    await client.messages.stream(request).finalText(),
    await client.messages.stream(request).finalText().catch(failure),
    await client.messages.create({ ...request, messages: [] }).catch(failure),
    ids.includes(model),
  ]),
);
