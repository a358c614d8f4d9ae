from pathlib import Path

import pytest

from thinwire.ledger import limits


@pytest.mark.parametrize("name", ["requests_per_day", "usd_per_week", "usd_per_minute"])
def test_a_kind_of_limit_that_the_stores_cannot_count_fails_at_import(name):
    source = Path(limits.__file__).read_text()
    edited = source.replace("    usd_per_day:", f"    {name}: int | None = None\n    usd_per_day:")
    with pytest.raises(NotImplementedError, match=name):
        exec(edited, {"__name__": limits.__name__})
