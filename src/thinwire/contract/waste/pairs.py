"""A row of `thinwire cache explain`."""

from typing import NamedTuple

from thinwire.contract.cache.explain import Explanation
from thinwire.contract.waste.causes import wording_for
from thinwire.contract.waste.sighting import Sighting, Waste
from thinwire.models.prices import NANOUSD


class CachePair(NamedTuple):
    """Where two requests are, and how much the later one reads of what the earlier one cached."""

    earlier: str
    later: str
    found: Explanation
    key: str | None = None
    """Set if the API's own usage decided. Otherwise all is predicted from the requests."""
    waste: Waste | None = None


def explained(now: Sighting, waste: Waste | None, detail: Explanation | None) -> Explanation:
    """Where the log's text shows the same difference as the hashes, it can say more about it."""
    read = now.use.read_tokens
    if waste is None:
        return Explanation("hit" if read else "uncached", "", "nothing was lost", "", read, 0, 0)
    path, (cause, help) = waste.place, wording_for(waste.cause, waste.place)
    is_a_change = waste.cause.endswith(("-changed", "-edited"))
    if is_a_change and detail and f"{detail.path}.".startswith(f"{path}.") and detail.lost_tokens:
        path, cause = detail.path, detail.cause
    is_unmarked = waste.cause in ("no-cache-marker", "cache-never-read")
    usd = waste.nanousd / NANOUSD
    return Explanation(
        "uncached" if is_unmarked else "break", path, cause, help, read, waste.tokens, usd
    )
