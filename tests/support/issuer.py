"""An issuer of workloads' tokens, which lets a test sign anything and counts its fetches."""

import base64
import json
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.support.upstream import Upstream, json_reply

_KEYS = {}


def signing_key(kid):
    if kid in _KEYS:
        return _KEYS[kid]
    is_ec = kid.startswith("ec")
    key = (
        ec.generate_private_key(ec.SECP256R1()) if is_ec else rsa.generate_private_key(65537, 2048)
    )
    return _KEYS.setdefault(kid, key)  # the server's thread may have made it meanwhile


def public_jwk(kid):
    """With no `alg`, like Entra's."""
    kind = jwt.algorithms.ECAlgorithm if kid.startswith("ec") else jwt.algorithms.RSAAlgorithm
    return kind.to_jwk(signing_key(kid).public_key(), as_dict=True) | {"kid": kid}


def encoded(part):
    raw = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Issuer(Upstream):
    is_down = False

    def __init__(self):
        super().__init__()
        self.kids, self.default = ["one"], self._answer
        self.discovery = {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}

    def _answer(self, received):
        keys = {"keys": [public_jwk(kid) for kid in self.kids]}
        body = keys if received.target == "/keys" else self.discovery
        return json_reply({}, 503) if self.is_down else json_reply(body)

    @property
    def fetches(self):
        return sum(each.target == "/keys" for each in self.requests)

    def table(self, *grants, **settings):
        grants = grants or [{"claims": {"sub": "repo:acme/*"}}]
        return {"name": "ci", "url": self.url, "audience": "thinwire", "grants": grants, **settings}

    def claims(self, **claims):
        """One that is `None` is left out."""
        now = int(time.time())
        usual = {"iss": self.url, "aud": "thinwire", "sub": "repo:acme/app", "iat": now}
        return {k: v for k, v in (usual | {"exp": now + 300} | claims).items() if v is not None}

    def token(self, kid="one", *, signer=None, header=None, algorithm="RS256", **claims):
        payload, header = json.dumps(self.claims(**claims)).encode(), {"kid": kid, **(header or {})}
        return jwt.api_jws.encode(payload, signing_key(signer or kid), algorithm, header)
