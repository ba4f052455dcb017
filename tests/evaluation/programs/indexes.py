"""A package index on loopback, with wheels that are built here."""

import base64
import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.evaluation.programs.building import zipped

USER, PASSWORD, TOKEN = "site-user", "pass-word", "path-token"


def wheel(name, version, files=(), metadata="", tag="py3-none-any"):
    """{file name: bytes}. Its module has the package's name, and `VERSION`."""
    info = f"{name}-{version}.dist-info"
    contents = {
        f"{name}.py": f"VERSION = {version!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **{path.format(info=info): text for path, text in dict(files).items()},
    }
    record = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    return {f"{name}-{version}-{tag}.whl": zipped({**contents, f"{info}/RECORD": record})}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, self.path.strip("/").rpartition("/")[2].replace("%2B", "+")
        index.requests.append(name)
        index.is_answering.wait()
        links = [
            f'<a href="/{TOKEN}/files/{file}#sha256={hashlib.sha256(content).hexdigest()}">{file}</a>'
            for file, content in index.files.items()
            if file.startswith(f"{name}-")
        ]
        body = index.files.get(name) or "".join(links).encode()
        is_known = self.headers["Authorization"] == "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        status = index.failing.get(name) or (401 if not is_known else 200 if body else 404)
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body) if status == 200 else 0))
        self.end_headers()
        if self.command == "GET" and status == 200:
            # The installer may have been ended meanwhile.
            with suppress(ConnectionError):
                self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(files):
    """Its `url` has a user, a password and a token. `failing` maps a name to an HTTP status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as index:
        index.files, index.requests, index.failing, index.is_answering = dict(files), [], {}, threading.Event()
        index.is_answering.set()
        index.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{index.server_port}/{TOKEN}/simple"
        threading.Thread(target=index.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield index
        finally:
            index.is_answering.set()
            index.shutdown()
