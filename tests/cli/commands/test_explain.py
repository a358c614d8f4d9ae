from tests.support.commands import run


def test_explain():
    assert "Evidence:" in run("explain", "orphan-tool-result").stdout
    missed = run("explain", "orphan-tool-results")
    assert (missed.returncode, "Did you mean" in missed.stderr) == (2, True)
