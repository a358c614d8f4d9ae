"""The console of two replicas on one Redis, as an operator uses it."""

import html
import re
from urllib.parse import urljoin

import pytest

from tests.support import wire
from tests.support.browser import driven_chromium
from tests.support.gateway import HTTP, Gateway, sha256
from tests.support.redis import RedisServer
from tests.support.traffic import conversation, spoilt, with_a_clock
from thinwire.simulator import Error, Simulator

HOSTILE = "<img src=x onerror=document.title=1>'\"&"


class Deployment:
    """All traffic goes to one replica, and the browser to the other."""

    def __init__(self, folder, redis, simulator):
        self.redis, self.simulator = redis, simulator
        self.busy, self.quiet = (Gateway(folder / name, ledger=redis.url) for name in "ab")

    def start(self):
        keys = {f"svc-{n:03}": {"sha256": sha256(f"s{n}"), "team": "ads"} for n in range(300)}
        keys[HOSTILE] = {"sha256": sha256("hostile"), "team": "ads", "usd_per_day": 0.01}
        settings = {
            "name": "support-bot",
            "secret": "bot",
            "keys": keys,
            "teams": {"ads": {"labels": {"note": HOSTILE}, "usd_per_month": 100}},
            "rehearse": {"claude-haiku-4-5": wire.MODEL},
        }
        for each in (self.busy, self.quiet):
            each.configure(self.simulator.url, **settings)
        for request in spoilt(conversation(4), with_a_clock):
            self.missed = self.busy.send(request)
        self.busy.send(wire.request("word " * 30_000), headers={"x-api-key": "s250"})
        hostile = {"x-api-key": "hostile", "x-claude-code-session-id": HOSTILE}
        self.simulator.script(Error(400, message=HOSTILE))
        for fields in ({}, {HOSTILE: 1}, {"model": HOSTILE}, {"max_tokens": 9000}):
            self.busy.send(wire.request(**fields), headers=hostile)
        self.busy.send(wire.request(model="claude-haiku-4-5", temperature=0.5))
        self.quiet.shows("claude-haiku-4-5", "rehearsal")
        self.quiet.shows("claude-haiku-4-5", "requests")


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    with RedisServer(folder) as redis, Simulator().serve() as simulator:
        made = Deployment(folder, redis, simulator)
        try:
            made.start()
            yield made
        finally:
            made.busy.stop()
            made.quiet.stop()


@pytest.fixture(scope="module")
def browser():
    with driven_chromium() as first_page:
        yield first_page.context.browser


@pytest.fixture
def page(browser, deployment):
    """Nothing may break the content policy, or be fetched from elsewhere."""
    url, problems = deployment.quiet.admin_url, []
    with browser.new_context(base_url=url) as context:
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
        page.on("request", lambda r: r.url.startswith((url, "data:")) or problems.append(r.url))
        yield page
    assert problems == []


def test_from_the_overview_to_a_saving_and_the_request_behind_it(page, deployment):
    page.goto("/")
    page.click("section:has-text('Lost to cache misses') a")
    assert "system.0 changes between requests" in page.inner_text("tr:has-text('support-bot')")
    page.click("td[data-label=Requests] a")
    assert page.locator("tbody tr").count() == 3
    page.click("tbody a")
    assert page.inner_text("h1") == deployment.missed.headers["request-id"]
    assert "It missed the prompt cache" in page.inner_text("main")


def test_a_request_is_looked_up_by_keyboard_alone(page, deployment):
    page.goto("/")
    while not page.evaluate("document.activeElement.name == 'id'"):
        page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.type(f" {deployment.missed.headers['request-id']}\n")
    assert "support-bot" in page.inner_text("dl")


def test_300_keys_are_searched_sorted_and_paged_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/keys")
    assert page.inner_text("tbody td") in ("svc-250", "support-bot")
    page.click("th >> text=Key")
    page.click("text=Next")
    assert page.inner_text("tbody td") == "svc-048"
    page.fill("[name=q]", "SVC-25")
    with page.expect_navigation():
        page.press("[name=q]", "Enter")
    page.reload()
    assert page.locator("tbody td.name").all_inner_texts() == [f"svc-25{n}" for n in range(10)]


def views_of(url):
    """One of each kind that a link leads to: by its page, and its query's names."""
    found, waiting = {}, [f"{url}/"]
    while waiting:
        link = waiting.pop()
        kind = re.sub(r"=[^&]*", "=hostile" if "onerror" in link else "", link)
        if kind not in found and kind.count("&") < 2:
            found[kind], answer = link, HTTP.request("GET", link)
            assert answer.status == 200, link
            links = re.findall(r'<a [^>]*href="([^"#]+)', answer.data.decode())
            waiting += [urljoin(link, html.unescape(each)) for each in links]
    return [link for link in found.values() if ".csv" not in link]


def test_every_link_leads_somewhere_that_fits_a_phone_and_keeps_text_as_text(page, deployment):
    views = views_of(deployment.quiet.admin_url)
    pages = {(view.partition("?")[0], "onerror" in view): view for view in reversed(views)}
    assert len({path for path, _ in pages}) == 15
    page.set_viewport_size({"width": 360, "height": 700})
    shown = ""
    for view in pages.values():
        page.goto(view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
        assert page.evaluate("document.images.length") == 0, view
        shown += page.inner_text("main")
    assert shown.count(HOSTILE) > 10


def test_light_and_dark(page):
    page.goto("/")
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(245, 246, 248)", "rgb(18, 21, 27)"]


def test_the_csv_is_downloaded(page):
    page.goto("/spend")
    with page.expect_download() as download:
        page.click("text=by team, key and model")
    assert f"ads,svc-250,{wire.MODEL},1," in download.value.path().read_text("utf-8")


def test_the_overview_follows_the_other_replica_and_keeps_the_readers_place(page, deployment):
    page.set_viewport_size({"width": 360, "height": 400})
    page.clock.install()
    page.goto("/")
    page.focus("h2 >> text=Findings")
    place = "[scrollY > 0, Math.round(document.activeElement.getBoundingClientRect().top)]"
    before = page.evaluate(place)
    deployment.simulator.script(*[Error(401)] * 3)
    for _ in range(3):
        deployment.busy.send()
    deployment.quiet.shows("is failing")
    page.clock.fast_forward(10_000)
    page.wait_for_selector(".alarm.bad:has-text('is failing')", state="attached")
    assert page.evaluate("document.activeElement.textContent") == "Findings"
    assert page.evaluate(place) == [True, pytest.approx(before[1], abs=2)]

    page.route("**/*", lambda route: route.abort())
    page.clock.fast_forward(10_000)
    page.wait_for_selector("text=This page is out of date")
