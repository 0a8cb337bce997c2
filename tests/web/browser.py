"""Headless Chromium on the served playground, driven through WebDriver."""

import base64
import contextlib
import http.client
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TAB, ENTER, LEFT, RIGHT, HOME = "\ue004", "\ue007", "\ue012", "\ue014", "\ue011"
# The browser asks nothing of anyone by itself, and can resolve no name.
FLAGS = [
    "--headless",
    "--no-sandbox",  # which cannot start as root, as in a container
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
]


@contextlib.contextmanager
def listening(command, pattern):
    """Runs a server, and gives the port that it announces."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(pattern, line) for line in process.stdout)
            yield int(next(found for found in lines if found)[1])
        finally:
            process.terminate()


@contextlib.contextmanager
def playground():
    serve = [sys.executable, ROOT / "web/serve.py", ROOT / "build-web/site", "--port=0"]
    with (
        listening(serve, r"127\.0\.0\.1:(\d+)") as site,
        listening(["chromedriver", "--port=0"], r"successfully on port (\d+)") as driver,
    ):
        page = Page(driver, f"http://127.0.0.1:{site}/")
        try:
            yield page
        finally:
            page.send("DELETE", "")


class Page:
    def __init__(self, driver, address):
        self.driver = driver
        self.address = address
        self.session = ""
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": FLAGS},
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        started = self.send("POST", "", capabilities={"alwaysMatch": wanted})
        self.session = "/" + started["sessionId"]

    def send(self, method, path, **fields):
        link = http.client.HTTPConnection("127.0.0.1", self.driver, timeout=300)
        with contextlib.closing(link):
            body = json.dumps(fields) if method == "POST" else None
            link.request(method, f"/session{self.session}{path}", body)
            response = link.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def devtools(self, command, **parameters):
        return self.send("POST", "/goog/cdp/execute", cmd=command, params=parameters)

    def run(self, script, *arguments):
        return self.send("POST", "/execute/sync", script=script, args=arguments)

    def open(self, width=1280, height=860, scale=1, scheme="light"):
        screen = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.devtools("Emulation.setDeviceMetricsOverride", mobile=width < 600, **screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)
        self.send("POST", "/url", url=self.address)
        self.settle()

    def settle(self, seconds=120):
        deadline = time.monotonic() + seconds
        while self.run("return document.querySelector('#results').dataset.state") != "idle":
            assert time.monotonic() < deadline, self.log()
            time.sleep(0.05)

    def element(self, selector):
        found = self.send("POST", "/element", using="css selector", value=selector)
        return "/element/" + next(iter(found.values()))

    def click(self, selector):
        self.send("POST", self.element(selector) + "/click")
        self.settle()

    def type(self, selector, text):
        self.send("POST", self.element(selector) + "/value", text=text)
        self.settle()

    def press(self, *keys):
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.send("POST", "/actions", actions=[{"type": "key", "id": "keys", "actions": strokes}])
        self.settle()

    def fill(self, selector, value):
        """As pasting, or dragging a slider, does."""
        script = """const input = document.querySelector(arguments[0]);
            input.value = arguments[1];
            input.dispatchEvent(new Event("input", {bubbles: true}));"""
        self.run(script, selector, value)
        self.settle()

    def choose(self, value):
        self.click(f"label:has([value={value}])")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((it) => it.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def output(self, side="masked"):
        return self.text(f"#{side} pre span:not(.end)")

    def log(self):
        """What the console has said since the last call."""
        return [entry["message"] for entry in self.send("POST", "/se/log", type="browser")]

    def screenshot(self, path):
        size = self.devtools("Page.getLayoutMetrics")["cssContentSize"]
        shot = self.devtools(
            "Page.captureScreenshot", captureBeyondViewport=True, clip=size | {"scale": 1}
        )
        Path(path).write_bytes(base64.b64decode(shot["data"]))
