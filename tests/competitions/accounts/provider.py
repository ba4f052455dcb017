"""A small OpenID Connect provider on loopback, which knows one person."""

import base64
import hashlib
import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

CLIENT_ID = "rubric"
CLIENT_SECRET = "a-secret-that-the-site-and-the-provider-share"
PERSON = {"sub": "17", "preferred_username": "scholar", "email": "scholar@example.org", "email_verified": True}


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        address, issuer = urlsplit(self.path), self.server.issuer
        if address.path == "/.well-known/openid-configuration":
            endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
            self.answer({"issuer": issuer, "jwks_uri": f"{issuer}/keys", **endpoints})
        elif address.path == "/authorization":
            query = dict(parse_qsl(address.query))
            # The code is the PKCE challenge itself, so that the token endpoint needs no memory.
            back = urlencode({"code": query["code_challenge"], "state": query["state"]})
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?{back}")
            self.end_headers()
        else:
            self.answer(PERSON, granted=self.headers["Authorization"] == "Bearer granted")

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        now = int(time.time())
        claims = {"iss": self.server.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300, **PERSON}
        tokens = {"access_token": "granted", "token_type": "Bearer", "id_token": jwt.encode(claims, CLIENT_SECRET)}
        self.answer(tokens, granted=(form["client_secret"], form["code"]) == (CLIENT_SECRET, proof))

    def answer(self, body, *, granted=True):
        self.send_response(200 if granted else 401)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body if granted else {"error": "invalid_grant"}).encode())


@contextmanager
def serving_provider():
    """Yields the environment variables that point a site at it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield {
                "RUBRIC_OIDC_URL": server.issuer,
                "RUBRIC_OIDC_CLIENT_ID": CLIENT_ID,
                "RUBRIC_OIDC_CLIENT_SECRET": CLIENT_SECRET,
                "RUBRIC_OIDC_NAME": "University",
            }
        finally:
            server.shutdown()
