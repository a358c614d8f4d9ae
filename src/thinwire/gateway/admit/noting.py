"""Extends the `Notes` on a request's known prefixes, which also gives its fingerprint."""

from msgspec.structs import replace

from thinwire.contract.abridging.cutting import Member, Stretch
from thinwire.contract.view import View
from thinwire.contract.waste.fingerprint import Fingerprint, fingerprint_from, head_rows
from thinwire.contract.waste.rows import placed_after, with_messages, with_tools
from thinwire.gateway.admit.choice import opening_of
from thinwire.gateway.admit.notes import Notes, notes_on
from thinwire.gateway.admit.prefixes import message_digests, tools_digest


def noted(
    view: View, stretches: dict[Member, Stretch], seed: int
) -> tuple[dict[Member, Stretch], Fingerprint | None]:
    request, stretches = view.raw, dict(stretches)
    first, notes = notes_on(request.get("tools"))
    tools = with_tools(notes.rows, request.get("tools"), first, seed)
    if new := stretches.get("tools"):
        stretches["tools"] = replace(new, notes=Notes(view.once(tools_digest), tools))
    if not isinstance(messages := request.get("messages"), list):
        return stretches, None
    first, notes = notes_on(messages)
    head = head_rows(request, tools, seed)
    rows = placed_after(head, notes.rows)
    if new := stretches.get("messages"):
        rows, first = with_messages(rows, messages[first : new.count], seed), new.count
        notes = Notes(view.once(message_digests)[first], rows, opening_of(request))
        stretches["messages"] = replace(new, notes=notes)
    rows = with_messages(rows, messages[first:], seed)
    return stretches, fingerprint_from(request, head, rows)
