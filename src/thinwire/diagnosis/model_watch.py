"""Looks for drift in the models again and again, and posts each new result to a webhook."""

import html
import time
from collections.abc import Callable

from thinwire.diagnosis.model_lock import ModelDrift
from thinwire.protocol import APIError


def watch_models(
    look: Callable[[], list[ModelDrift]],
    *,
    interval_s: float | None,
    webhook: str | None,
    on_change: Callable[[list[ModelDrift]], None],
    on_error: Callable[[str], None],
) -> list[ModelDrift]:
    """With no interval, looks once and returns what it found. With one, it never returns.

    A result is announced only once, unless the webhook fails: then it is announced again after
    the next look.
    """
    announced: list[ModelDrift] | None = None
    while True:
        try:
            found = look()
        except APIError as error:
            if interval_s is None:
                raise
            on_error(str(error))
        else:
            if found != announced:
                on_change(found)
                if webhook and found and (failure := _post(webhook, found)):
                    on_error(f"the webhook failed: {failure}")
                else:
                    announced = found
            if interval_s is None:
                return found
        time.sleep(interval_s)


def describe_drift(drift: ModelDrift) -> str:
    model, kind, message, keys = drift
    return f"{model}: {kind}: {message}" + (f" (keys: {', '.join(keys)})" if keys else "")


def _post(webhook: str, found: list[ModelDrift]) -> str | None:
    """What went wrong, or `None` if the webhook took the changes."""
    import urllib3

    # Chat tools read <...> as a link or a mention, and this text quotes what a server sent.
    text = html.escape("\n".join(map(describe_drift, found)), quote=False)
    payload = {"text": text, "changes": [drift._asdict() for drift in found]}
    try:
        status = urllib3.request("POST", webhook, json=payload, retries=False, timeout=10).status
    except urllib3.exceptions.HTTPError as error:
        return type(error).__name__  # the error's text has the URL, which is a secret
    return None if 200 <= status < 300 else str(status)
