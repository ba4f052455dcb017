"""The system's Firefox, driven over WebDriver BiDi. Playwright needs commands that its ESR does not have."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.stack.services import free_port, wait_until

OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.unified": False,
}


class BrowserError(Exception):
    pass


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(timeout=120))).get("id") != number:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        if message["type"] == "error":
            raise BrowserError(message["message"])
        return message["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def resize(self, width, height=900):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})

    def evaluate(self, expression):
        """For an expression that gives a number, a string or a boolean."""
        return self._remote_value(expression).get("value")

    def find(self, selector):
        """Waits for the element, in a page that has loaded."""
        expression = f"document.readyState == 'complete' && document.querySelector({json.dumps(selector)})"
        element = wait_until(
            lambda: self._remote_value(expression).get("sharedId"), seconds=60, ignoring=BrowserError, what=selector
        )
        return {"sharedId": element}

    def text(self, selector):
        self.find(selector)
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText")

    def click(self, selector):
        origin = {"type": "element", "element": self.find(selector)}
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        self._act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def type(self, selector, text):
        self.click(selector)
        self._act("key", [{"type": stroke, "value": key} for key in text for stroke in ("keyDown", "keyUp")])

    def choose_file(self, selector, path):
        self.send("input.setFiles", context=self.context, element=self.find(selector), files=[str(path)])

    def _act(self, device, actions):
        self.send(
            "input.performActions", context=self.context, actions=[{"type": device, "id": device, "actions": actions}]
        )

    def _remote_value(self, expression):
        reply = self.send("script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True)
        if reply["type"] == "exception":
            raise BrowserError(reply["exceptionDetails"]["text"])
        return reply["result"]


@contextmanager
def firefox(profile):
    """A tab, with its profile in this folder. A script error fails the test."""
    path, port = shutil.which("firefox-esr") or shutil.which("firefox"), free_port()
    assert path, "Install Firefox to run the browser tests."
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(on)});\n' for name, on in OFFLINE.items())
    )
    command = [
        path,
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        f"--remote-debugging-port={port}",
        "about:blank",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until((profile / "WebDriverBiDiServer.json").exists, what="Firefox")
            with connect(
                f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None, open_timeout=60, ping_interval=None
            ) as socket:
                tab = Tab(socket)
                yield tab
        finally:
            process.terminate()
    assert tab.errors == []
