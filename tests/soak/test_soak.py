import pytest

from tests.soak.run import soak


@pytest.mark.anyio
@pytest.mark.parametrize("ledger", ["redis", "sqlite"])
async def test_a_short_soak(tmp_path, ledger):
    figures, faults = await soak(tmp_path, ledger, 1500)
    assert faults == []
    assert figures["complete"] > 300
    assert figures["error event"] > 20
