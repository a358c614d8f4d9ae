import json

from hypothesis import given
from hypothesis import strategies as st

from thinwire.protocol.envelope import Envelope

NAMES = st.sampled_from(["model", "a", 'q"uote', "é", "\\"])
VALUES = st.sampled_from(["1", "10", "1.0", '"model"', '"}, \\""', '{ "model" : [1 , 2] }', "null"])
SPACE = st.sampled_from(["", " ", "\r\n\t"])
MEMBERS = st.lists(st.tuples(SPACE, NAMES, SPACE, VALUES, SPACE), max_size=5)


def written(members):
    pairs = (f"{a}{json.dumps(name)}{b}:{b}{value}{c}" for a, name, b, value, c in members)
    return f" {{{','.join(pairs)}}}\n".encode()


@given(MEMBERS, st.lists(NAMES, max_size=2))
def test_only_the_named_members_change(members, dropped):
    changed = Envelope(written(members)).changed({"model": "new"}, dropped)
    expected = json.loads(written(members)) | {"model": "new"}
    pairs = json.loads(changed, object_pairs_hook=list)
    assert json.loads(changed) == {k: v for k, v in expected.items() if k not in dropped}
    assert len(pairs) == len(dict(pairs))
    names = [member[1] for member in members]
    if "model" in names and len(set(names)) == len(names):
        kept = [
            (a, n, b, '"new"' if n == "model" else v, c)
            for a, n, b, v, c in members
            if n not in dropped
        ]
        assert changed == written(kept)
