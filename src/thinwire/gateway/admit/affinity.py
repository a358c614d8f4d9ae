"""What ties a request to one upstream: the turns before it, and the things that it names."""

from hashlib import blake2b
from typing import Final

import msgspec

from thinwire.contract.abridging.cutting import known_of
from thinwire.contract.view import View
from thinwire.gateway.admit.extent import is_ordinary, media_of

_MOST_THINGS: Final = 16
_NAMING_FIELDS: Final = frozenset({"thread", "resumption", "container", "fallback_credit_token"})


class Affinity(msgspec.Struct, frozen=True):
    follows_a_turn: bool = False
    things: tuple[str, ...] = ()
    """The `thing_name` of each thread, token, container, skill or file that it names.

    Such a thing exists in one account only.
    """
    continues: bool = False
    """The first of `things` is a thread or a paused turn, which is input that the API keeps."""
    keeps_a_thread: bool = False
    """Its reply can be continued."""

    def joined(self, entry: "Affinity") -> "Affinity":
        """A batch goes where the things that its entries name are."""
        return Affinity(things=tuple(dict.fromkeys(self.things + entry.things))[:_MOST_THINGS])


def thing_name(id: object) -> str:
    """A token can be long, and is a secret, so a thing is known by a hash of its id."""
    return blake2b(str(id).encode(errors="replace"), digest_size=16).hexdigest()


def affinity_of(view: View) -> Affinity:
    request = view.body
    follows_a_turn = len(view.turns) > 1 or bool(known_of(view.raw.get("messages")).count)
    if _NAMING_FIELDS.isdisjoint(request) and view.once(is_ordinary):
        return Affinity(follows_a_turn)
    continued = [view.option("thread", "previous_message_id")] * view.continues_thread
    continued += filter(None, [view.option("resumption", "token")])
    ids = [
        _id_of(request.get("container"), "id"),
        _id_of(request.get("fallback_credit_token"), "token"),
    ]
    skills = view.option("container", "skills")
    for skill in skills if isinstance(skills, list) else ():
        if isinstance(skill, dict) and skill.get("type") != "anthropic":
            ids.append(skill.get("skill_id"))
    ids += files_of(view)
    return Affinity(
        follows_a_turn,
        tuple(map(thing_name, [*continued, *filter(None, ids)][:_MOST_THINGS])),
        continues=bool(continued),
        keeps_a_thread=bool(request.get("thread")),
    )


def files_of(view: View) -> list[object]:
    """The ids of those that the request has the API read."""
    holders = [block for _, block in view.blocks.get("container_upload", ())]
    holders += [source for _, _, source in view.once(media_of)]
    return [id for holder in holders if (id := holder.get("file_id"))]


def _id_of(value: object, member: str) -> object:
    """Some fields take an id, or an object that has one."""
    return value.get(member) if isinstance(value, dict) else value
