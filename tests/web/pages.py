"""A browser, a camera whose scene a test chooses, and the command that serves a page."""

import itertools
import os
import time
from contextlib import closing, contextmanager

import numpy as np

from tests.live.fakes import jpeg_of
from tests.support import photo, program
from tests.support.mjpeg_server import MjpegServer
from tests.support.served_page import ServedPage

PATIENCE_S = int(os.environ.get("EDGE_NSVM_PATIENCE_S", 90))
PASSWORD = "s3cret-word"
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


def wait_for(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return outcome


@contextmanager
def served(*arguments, **options):
    with closing(ServedPage(*arguments, **options)) as page:
        yield page
    assert "Traceback" not in page.log, page.log


def rings():
    """A scene unlike any of the patterns that are taught."""
    radii = np.hypot(*np.mgrid[-60:60, -80:80])
    return np.uint8(128 + 100 * np.sin(radii[..., None] / (2, 3, 5)))


class Scene(MjpegServer):
    """A network camera with a password. It shows `pattern`, or `rings` for None."""

    def __init__(self, pattern):
        self.pattern, self.sent, self._seeds = pattern, 0, itertools.cycle(range(8))
        super().__init__(self._next, 15, login=f"admin:{PASSWORD}")
        self.url = f"http://admin:{PASSWORD}@127.0.0.1:{self.port}/video"

    def _next(self):
        self.sent += 1
        pattern = self.pattern
        return jpeg_of(photo(pattern, next(self._seeds)) if pattern else rings())


@contextmanager
def chromium(*more_flags):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE_S)
    flags = [
        "--disable-background-networking",
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *more_flags,
    ]
    executable = program("chromium")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=executable, args=flags)) as browser,
    ):
        yield browser


@contextmanager
def open_tab(browser, link, **settings):
    """A tab on `link`. It must end without a script's error or a request to anywhere else."""
    faults, asked = [], set()
    with closing(browser.new_page(reduced_motion="reduce", **settings)) as tab:
        tab.set_default_timeout(1000 * PATIENCE_S)
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: asked.add(request.url.split("/")[2]))
        tab.goto(link)
        try:
            yield tab
        finally:
            assert not faults, faults
    assert asked == {link.split("/")[2]}


@contextmanager
def browser_tab(link, **settings):
    with chromium() as browser, open_tab(browser, link, **settings) as tab:
        yield tab


class Finger:
    """Real touches, which scroll and cancel as a phone's do. Playwright itself can only tap."""

    def __init__(self, tab):
        self._tab, self._session = tab, tab.context.new_cdp_session(tab)

    def _send(self, kind, *points):
        touches = [{"x": x, "y": y} for x, y in points]
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})

    def down(self, point):
        self._send("touchStart", point)

    def up(self):
        self._send("touchEnd")

    def drag(self, start, end, rest_ms=0, *, fling=True):
        """Chromium spends a tap that soon follows a fling on stopping it."""
        self.down(start)
        self._tab.wait_for_timeout(rest_ms)
        for share in (0.25, 0.5, 0.75, 1):
            self._send("touchMove", [a + share * (b - a) for a, b in zip(start, end, strict=True)])
        if not fling:
            self._tab.wait_for_timeout(200)
        self.up()


def place(locator, x=0.5, y=0.5):
    """The point on the screen at those shares of an element."""
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def painted(tab, point):
    """The colour of the marks at those shares of the stage, if there are any."""
    script = """([x, y]) => [...marks.getContext("2d")
        .getImageData(x * marks.width, y * marks.height, 1, 1).data]"""
    colour = tab.evaluate(script, point)
    return colour if colour[3] else None
