"""The sign-in pages and the console, in a real browser."""

import subprocess

import pytest

from tests.support.browser import driven_chromium
from tests.support.commands import THINWIRE, run
from tests.support.gateway import HTTP
from tests.support.money import costing


def at_provider(page, sub):
    page.fill("input[type=text][name=sub]", sub)
    page.click("text=Authorize >> nth=-1")


def test_thinwire_login_and_then_the_console(company, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    # The console shows cents from a total of $1, to which other tests may have added nothing.
    company.upstream.default = lambda _: costing(100_000)
    assert company.first.send().status == 200
    company.upstream.default = lambda _: costing(25_000)
    alice, colleague = (company.provider.person("search-eng") for _ in "ab")
    boss = company.provider.person("ads", "llm-admins")
    company.second.send_as(company.sign_in(colleague)["access_token"])
    command = [*THINWIRE, "login", "--base-url", company.url]
    with (
        driven_chromium() as page,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as login,
    ):
        try:
            link, code = login.stderr.readline().split()[-1].split("?user_code=")
            page.goto(link)
            page.fill("[name=user_code]", code)
            page.click("text=Next")
            page.click("text=Continue with okta")
            at_provider(page, alice)
            assert f"okta:{alice}@example.com, in the team search" in page.inner_text(
                "text=You are"
            )
            assert login.wait(20) == 0
        finally:
            login.kill()
        token = run("token").stdout.removesuffix("\n")
        assert company.second.send_as(token).status == 200

        page.click("text=See your spend")
        at_provider(page, alice)
        assert "$0.25 of $1.00" in page.inner_text("tr:has-text('You')")
        assert page.inner_text("tr:has-text('Team search')")
        assert colleague not in page.content() and "Upstreams" not in page.content()
        cookie = next(c for c in page.context.cookies() if c["name"] == "thinwire-console")
        page.click("text=Sign out")
        page.click("text=Sign in again")
        page.wait_for_selector("input[type=text][name=sub]")
        page.goto(f"{company.url}/console/teams?q=search&sort=name")
        assert (cookie["httpOnly"], company.first.me(cookie["value"]).status) == (True, 401)
        at_provider(page, boss)
        page.wait_for_url(f"{company.url}/console/teams?q=search&sort=name")
        page.click("nav >> text=Keys")
        page.fill("[name=q]", colleague)
        page.press("[name=q]", "Enter")
        page.wait_for_url(f"{company.url}/console/keys?q={colleague}")
        assert "$0.25 of $1.00 a day" in page.inner_text("tbody")
        page.click("tbody >> text=search")
        assert "4711" in page.inner_text("main:has-text('Team search')")


@pytest.mark.parametrize(
    "path", ["/metrics", "/admin/v1/usage", "/admin/v1/keys", "/keys", "/spend.csv"]
)
def test_the_admin_port_shows_a_person_only_their_own_page(company, path):
    token = company.sign_in(company.provider.person("ads"))["access_token"]
    answers = [
        HTTP.request(
            "GET", company.first.admin_url + each, headers={"authorization": f"Bearer {token}"}
        )
        for each in (path, "/")
    ]
    assert [answer.status for answer in answers] == [403, 200]
    assert b"Team ads" in answers[1].data and b"Upstreams" not in answers[1].data
