import re

import anthropic
import httpx2

client = anthropic.Anthropic(max_retries=0, timeout=anthropic.Timeout(30, connect=2))
for _ in range(5):
    try:
        client.messages.create(
            model="claude-sonnet-5-5", max_tokens=9, messages=[{"role": "user", "content": "Hi"}]
        )
    except anthropic.APIStatusError as error:
        print(type(error).__name__, error.status_code, error.type, error.error_code)
        print(re.sub(r"req_\w+", "req", str(error)), str(error) == error.message)
        print(error.response.status_code, error.response.json() == error.body, error.api_message)
        print(error.response.headers.get("Retry-After"), error.request_id in error.response.text)  # type: ignore[operator]
        print(error.request.method, str(error.request.url).endswith("/v1/messages"))
        print(isinstance(error, anthropic.RateLimitError | anthropic.InternalServerError))

for timeout in (0.05, httpx2.Timeout(9, read=0.05)):
    try:
        client.with_options(timeout=timeout).messages.create(
            model="claude-sonnet-5-5", max_tokens=9, messages=[{"role": "user", "content": "Hi"}]
        )
    except anthropic.APIConnectionError as error:
        print(type(error).__name__, error.request.method, error.body)

# The stream takes longer than the timeout, but no one wait does.
with client.messages.stream(
    model="claude-sonnet-5-5",
    max_tokens=99,
    messages=[{"role": "user", "content": "Hi"}],
    timeout=0.5,
) as stream:
    print(stream.get_final_text())

request = httpx2.Request("POST", "http://127.0.0.1/v1/messages")
response = httpx2.Response(429, request=request, headers={"request-id": "req_1"})
body = {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}
for made in (
    anthropic.RateLimitError("Slow down", response=response, body=body),
    anthropic.APIStatusError(message="Odd", response=response, body=None),
):
    print(made, made.status_code, made.request_id, made.type, made.body, made.response.status_code)
for other in (
    anthropic.APIError("Failed", request, body={"a": 1}),
    anthropic.APIError(message="Failed", request=request, body=None),
    anthropic.APIConnectionError(request=request),
    anthropic.APIConnectionError(message="Refused", request=request),
    anthropic.APITimeoutError(request, message="Late"),
    anthropic.APITimeoutError(request=request, message="Late"),
):
    print(other, other.message, other.request.url, other.body)
