"""`thinwire login`, `token`, `whoami` and `logout`."""

import json
import subprocess

import pytest

from tests.support.commands import THINWIRE, run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "thinwire"


def log_in(company, sub):
    command = [*THINWIRE, "login", "--base-url", f"{company.url}/"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as login:
        try:
            company.approve(login.stderr.readline().split()[-1], sub)
            return login.communicate(timeout=20)[1], login.returncode
        finally:
            login.kill()


def test_a_session_is_private_renewed_and_ended(company, folder):
    assert log_in(company, company.provider.person("ads"))[1] == 0
    (file,) = folder.iterdir()
    assert (file.stat().st_mode & 0o777, "Team     ads" in run("whoami").stdout) == (0o600, True)
    first = json.loads(file.read_text()) | {"renew_s": 0}
    file.write_text(json.dumps(first))
    company.provider.is_down = True
    during_outage, company.provider.is_down = run("token"), False
    assert during_outage.stdout == first["access_token"] + "\n"
    renewed = run("token", env={"ANTHROPIC_BASE_URL": company.url}).stdout.strip()
    assert renewed != first["access_token"] and company.first.me(renewed).status == 200
    elsewhere = run("token", "--base-url", company.second.url)
    assert (elsewhere.returncode, elsewhere.stdout, "not signed in" in elsewhere.stderr) == (
        1,
        "",
        True,
    )
    assert run("logout").returncode == 0
    assert (file.exists(), company.first.me(renewed).status) == (False, 401)
    file.write_text(json.dumps(first))
    assert "thinwire login" in (ended := run("token")).stderr and not ended.stdout
    file.write_text("{")
    assert "Delete it" in run("token").stderr


def test_a_login_that_cannot_work_says_why(company, gateway, folder):
    said, status = log_in(company, company.provider.person("sales"))
    assert (status, "was refused" in said, folder.exists()) == (1, True, False)
    assert "needs an https URL" in run("login", "--base-url", "http://llm.invalid").stderr
    assert (
        "can sign in"
        in run("login", "--base-url", gateway.configure(company.upstream.url).url).stderr
    )
