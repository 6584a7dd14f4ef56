"""Firefox, driven by WebDriver BiDi, as Playwright drives only its own build of it."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import aiohttp

from tests.support import program
from tests.support.broker import reserved_port
from tests.web.pages import wait_for


class Firefox:
    def __init__(self, socket, run):
        self._socket, self._run, self.faults = socket, run, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._run(self._socket.send_json({"id": 1, "method": method, "params": params}))
        while (answer := self._run(self._socket.receive_json()))["type"] == "event":
            if answer["params"]["type"] == "javascript":
                self.faults.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, link, width, height):
        size = {"width": width, "height": height}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)
        self.send("browsingContext.navigate", context=self.context, url=link, wait="complete")

    def evaluate(self, expression):
        """None while the page is between two documents, or lacks what the expression reads."""
        where = {"target": {"context": self.context}, "awaitPromise": True}
        return (
            self.send("script.evaluate", expression=expression, **where)
            .get("result", {})
            .get("value")
        )

    def click(self, selector):
        """With the pointer, so that it misses what is hidden or covered."""
        found = f"document.querySelector({json.dumps(selector)})"
        wait_for(lambda: self.evaluate(f"{found}.offsetWidth && !{found}.disabled"))
        self.evaluate(f"{found}.scrollIntoView({{ block: 'center' }})")
        box = json.loads(self.evaluate(f"JSON.stringify({found}.getBoundingClientRect())"))
        middle = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        steps = [{"type": "pointerMove", **middle}, *press]
        pointer = {"type": "pointer", "id": "mouse", "actions": steps}
        self.send("input.performActions", context=self.context, actions=[pointer])


@contextmanager
def firefox(profile):
    profile.mkdir()
    with ExitStack() as stack:
        # Firefox calls home on its own. Send that to a port of ours where nothing listens.
        port = stack.enter_context(reserved_port())
        network = {"proxy.type": 1, "proxy.failover_direct": False, "dns.disabled": True}
        for scheme in ("http", "ssl"):
            network |= {f"proxy.{scheme}": "127.0.0.1", f"proxy.{scheme}_port": port}
        lines = (
            f'user_pref("network.{key}", {json.dumps(value)});' for key, value in network.items()
        )
        (profile / "user.js").write_text("\n".join(lines))
        flags = "--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile
        log = profile / "log"
        process = stack.enter_context(
            subprocess.Popen(
                [program("firefox-esr"), *flags],
                env=os.environ | {"HOME": str(profile)},
                stderr=stack.enter_context(log.open("w")),
                start_new_session=True,
            )
        )
        stack.callback(os.killpg, process.pid, signal.SIGKILL)
        address = wait_for(lambda: re.search(r"ws://127\.0\.0\.1:\d+", log.read_text()))[0]
        run = stack.enter_context(asyncio.Runner()).run

        async def connect():
            session = aiohttp.ClientSession()
            stack.callback(lambda: run(session.close()))
            return await session.ws_connect(f"{address}/session", max_msg_size=0)

        browser = Firefox(run(connect()), run)
        yield browser
        assert not browser.faults
