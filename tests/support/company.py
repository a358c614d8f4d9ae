"""A real OIDC provider, and two replicas on one Redis at which its people sign in."""

import hashlib
import re
import secrets
import threading
from contextlib import contextmanager
from urllib.parse import parse_qsl

import flask
import oidc_provider_mock
import requests
import werkzeug.serving
from werkzeug.datastructures import ImmutableMultiDict

from tests.support import wire
from tests.support.commands import free_port
from tests.support.gateway import CLIENT_SECRET, Gateway
from tests.support.issuer import encoded
from tests.support.redis import RedisServer
from tests.support.upstream import Upstream, json_reply

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
TEAMS = {"search": {"labels": {"cost_center": "4711"}}, "ads": {"usd_per_month": 100}}
GRANTS = [
    {"claims": {"groups": "search-*"}, "team": "search", "usd_per_day": 1, "models": [wire.MODEL]},
    {"claims": {"groups": "ads"}, "team": "ads", "usd_per_day": 2},
]


class Provider:
    """oidc-provider-mock, made to check PKCE and the client's secret, and to rotate tokens."""

    def __init__(self):
        self.is_down, self.refresh_tokens, self._challenges = False, [], set()
        self.faults = {}
        """For a path, its next answer."""
        self._spent = set()
        app = oidc_provider_mock.app(require_nonce=True)
        app.before_request(self._check)
        app.after_request(self._note)
        self._server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def person(self, *groups, sub=None, **claims):
        sub = sub or f"p{secrets.token_hex(4)}"
        claims = {"email": f"{sub}@example.com", "groups": groups, **claims}
        requests.put(f"{self.url}/users/{sub}", json=claims).raise_for_status()
        return sub

    def dismiss(self, sub):
        requests.post(f"{self.url}/users/{sub}/revoke-tokens").raise_for_status()

    def _check(self):
        request = flask.request
        if self.is_down:
            return {}, 503
        if request.path in self.faults:
            return self.faults.pop(request.path)
        if token := request.form.get("refresh_token"):
            if token in self._spent:
                return {"error": "invalid_grant"}, 400
            self._spent.add(token)
            request.form = ImmutableMultiDict(
                {**request.form, "refresh_token": token.partition("~")[0]}
            )
        if request.args.get("code_challenge_method") == "S256":
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token" and request.authorization.password != CLIENT_SECRET:
            return {"error": "invalid_client"}, 401
        challenge = encoded(hashlib.sha256(request.form.get("code_verifier", "").encode()).digest())
        if "code" in request.form and challenge not in self._challenges:
            return {"error": "invalid_grant"}, 400
        return None

    def _note(self, response):
        if response.status_code == 200 and (used := flask.request.form.get("refresh_token")):
            response = flask.jsonify(
                response.json | {"refresh_token": f"{used}~{len(self._spent)}"}
            )
        self.refresh_tokens += filter(
            None, [(response.get_json(silent=True) or {}).get("refresh_token")]
        )
        return response


class Company:
    def __init__(self, folder, provider, redis, upstream):
        self.provider, self.redis, self.upstream = provider, redis, upstream
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        shared = {"ledger": redis.url, "admin_token_env": "ADMIN_TOKEN", "public_url": self.url}
        self.replicas = self.first, self.second = [
            Gateway(folder / name, listen=listen, trusted_proxies=["127.0.0.1"], **shared)
            for name, listen in (("first", f"127.0.0.1:{port}"), ("second", "127.0.0.1:0"))
        ]

    def configure(self, **settings):
        okta = {
            "name": "okta",
            "url": self.provider.url,
            "audience": "thinwire-api",
            "user_claim": "email",
            "client_id": "thinwire",
            "client_secret_env": "CLIENT_SECRET",
            "admins": {"groups": "llm-admins"},
            "grants": GRANTS,
        }
        self.upstream.default = lambda _: json_reply(wire.message())
        for replica in self.replicas:
            replica.configure(self.upstream.url, teams=TEAMS, issuers=[okta | settings])
            assert replica.get("/thinwire/me").status == 200
        return self

    def post(self, endpoint, replica=None, address=None, **form):
        """From an address of its own, so that no test uses up another's tries."""
        url = f"{(replica or self.first).url}/oauth/{endpoint}"
        return requests.post(url, form, headers=from_address(address))

    def start(self, **options):
        return self.post("device_authorization", surface="claude_code", **options).json()

    def poll(self, device, replica=None):
        return self.post(
            "token", replica, grant_type=DEVICE_GRANT, device_code=device["device_code"]
        )

    def refresh(self, tokens, replica=None):
        return self.post(
            "token", replica, grant_type="refresh_token", refresh_token=tokens["refresh_token"]
        )

    def approve(self, link, sub):
        """What a person does in the browser. Gives the last page."""
        browser = new_browser()
        at_provider = browser.post(link, form_in(browser.get(link)))
        return browser.post(at_provider.url, {"sub": sub})

    def sign_in(self, sub):
        """Begun on one replica, approved on the other, and fetched from the first again."""
        device = self.start(replica=self.second)
        assert "Signed in" in self.approve(device["verification_uri_complete"], sub).text
        return self.poll(device, self.second).json()


def from_address(address=None):
    return {"x-forwarded-for": address or "10.{}.{}.{}".format(*secrets.token_bytes(3))}


def new_browser():
    browser = requests.Session()
    browser.headers.update(from_address())
    return browser


def form_in(page):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))


def query_of(url):
    return dict(parse_qsl(url.partition("?")[2]))


@contextmanager
def running_company(folder):
    with Provider() as provider, RedisServer(folder) as redis, Upstream() as upstream:
        company = Company(folder, provider, redis, upstream)
        try:
            yield company
        finally:
            for replica in company.replicas:
                replica.stop()
