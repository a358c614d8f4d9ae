"""Keeps each batch and file to the key or the team that made it.

One whose maker is not known was made before owners were recorded, or not through this gateway. It
stays open to the keys that could always see it: those in the config file that have no team. And any
message may name it, since it may be a tool's output in that very conversation.
"""

from collections.abc import Sequence
from functools import partial

import msgspec

from thinwire.contract.wording import shown
from thinwire.gateway.admit.affinity import thing_name
from thinwire.gateway.admit.permissions import Admitted
from thinwire.gateway.billing.memory import Memory
from thinwire.gateway.config.active import ActiveConfig
from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.custody.collector import Collector, id_made_by
from thinwire.gateway.custody.listing import own_page
from thinwire.gateway.server.refusal import Refused
from thinwire.gateway.upstream.attempt import Answer
from thinwire.gateway.upstream.outgoing import lasting_headers, login_header
from thinwire.gateway.upstream.send import Sender
from thinwire.ledger.records import shown_scope


class Custodian:
    def __init__(self, memory: Memory, sender: Sender, collector: Collector) -> None:
        self._memory, self._sender, self._collector = memory, sender, collector

    async def check(self, admitted: Admitted) -> None:
        """Before it is sent. Raises `Refused`, as if another's thing did not exist."""
        key, route, arrival = admitted.key, admitted.route, admitted.arrival
        if (files := admitted.inspection.files) and key.settings.files != "all":
            for owner in await self._memory.owners_of(files):
                if owner and owner not in key.scopes:
                    raise _not_found("A file that this request names was not found", owner)
        if not (route.is_stored and (id := arrival.path_id)):
            return
        if getattr(key.settings, route.name) != "all":
            (owner,) = await self._memory.owners_of([thing_name(id)])
            if not _may_see(key, owner):
                raise _not_found(f"Not found: {shown(id)}", owner)
        if route.name == "batches" and arrival.method == "DELETE":
            await self._collector.require_settled(id)
        elif route.name == "batches" and route.is_download:
            await self._collector.hurry(id)

    async def follow(self, answer: Answer, admitted: Admitted, config: ActiveConfig) -> Answer:
        """Note the owner of what was made, and leave others' things out of a list."""
        key, route, arrival = admitted.key, admitted.route, admitted.arrival
        if not route.is_stored or answer.status != 200:
            return answer
        upstream = config.upstreams_by_name[answer.meter.leg.upstream]
        if route.makes and (id := id_made_by(answer)):
            await self._memory.learn_owner([id], upstream.name, key.owner)
        elif arrival.method == "DELETE":
            await self._memory.forget_owner(arrival.path_id)
        elif not (route.makes or arrival.path_id or getattr(key.settings, route.name) == "all"):
            headers = lasting_headers(admitted) | login_header(admitted, upstream)
            fetch = partial(self._sender.fetch, upstream, headers, config)
            body = await own_page(answer.body or b"", arrival, fetch, partial(self._visible, key))
            return msgspec.structs.replace(answer, body=body)
        return answer

    async def _visible(self, key: ServiceKey, ids: Sequence[str]) -> list[bool]:
        owners = await self._memory.owners_of(list(map(thing_name, ids)))
        return [_may_see(key, owner) for owner in owners]


def _may_see(key: ServiceKey, owner: str) -> bool:
    return owner in key.scopes if owner else key.origin == "file" and not key.settings.team


def _not_found(message: str, owner: str) -> Refused:
    message += ". A batch or a file belongs to the key or the team that made it."
    cause = f"it belongs to {shown_scope(owner)}" if owner else "no owner is recorded for it"
    return Refused(404, "owner", message, cause=cause)
