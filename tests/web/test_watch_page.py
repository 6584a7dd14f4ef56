import os
import signal
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.training import train
from edge_nsvm.web.address import TOKEN_VARIABLE
from edge_nsvm.zones import Zone, write_zones
from tests.live.fakes import jpeg_of
from tests.support import photo, write_photos
from tests.support.mjpeg_server import MjpegServer
from tests.web.pages import PASSWORD, PHONE, Scene, browser_tab, painted, served, wait_for

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


def test_run_shows_names_as_text_and_tells_unknown_from_a_class_of_that_name(tmp_path):
    model = tmp_path / "model.nsvm"
    photos = write_photos(tmp_path / "photos", (MARKUP, "unknown", "10"), count=5)
    save_model(train(photos, profile="fast").model, model)
    env = os.environ | {TOKEN_VARIABLE: "x" * 20}
    with (
        Scene("dots") as camera,
        served("run", "-m", model, "--camera", camera.url, env=env) as server,
        browser_tab(server.link, viewport={"width": 360, "height": 700}) as tab,
    ):
        verdict = tab.locator("#verdict")
        expect(tab.locator("#label")).to_have_text("unknown")
        expect(verdict).not_to_have_class("unknown")
        expect(tab.locator("#bars bdi")).to_have_text(["10", MARKUP, "unknown"])
        expect(tab.locator("#about")).to_contain_text("3 classes from 15 photos")
        for figure, text in {"time": "ms", "energy": "mJ", "memory": "MiB"}.items():
            expect(tab.locator(f"#{figure} b")).to_contain_text(text)
        assert tab.inner_text("#energy small") in ("a frame, estimated", "a frame, measured")

        camera.pattern = None
        expect(verdict).to_have_class("unknown")
        expect(verdict).to_contain_text("Nothing I was taught")
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert "token" not in tab.url
        assert server.ask("/frame")[0] == 403

        camera.flowing.clear()
        expect(tab.locator("#fault")).to_contain_text(f"127.0.0.1:{camera.port}")
        expect(verdict).to_be_hidden()
        assert PASSWORD not in tab.content()
        server.close()
        expect(tab.locator("#fault")).to_contain_text("not answering")
    assert server.process.returncode == 0


def test_a_stopped_process_goes_stale_and_a_restart_is_noticed_even_unseen(tmp_path, model_path):
    names = ("a parcel is waiting on the doorstep", "nobody_and_nothing_at_the_front_door", "cat")
    save_model(replace(load_model(model_path), classes=names), tmp_path / "next.nsvm")
    hide = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    with (
        Scene("dots") as camera,
        served("run", "-m", model_path, "--camera", camera.url) as first,
        browser_tab(first.link, **PHONE) as tab,
    ):
        expect(tab.locator("#time b")).to_contain_text("ms")
        first.process.send_signal(signal.SIGSTOP)
        try:
            expect(tab.locator("#fault")).to_contain_text("Offline", timeout=9000)
        finally:
            first.process.send_signal(signal.SIGCONT)
        expect(tab.locator("body")).to_have_class("live")

        tab.evaluate(hide, True)
        expect(tab.locator("body")).not_to_have_class("live")
        first.close()
        camera.flowing.clear()
        arguments = "run", "-m", tmp_path / "next.nsvm", "--camera", camera.url
        with served(*arguments, web=str(first.port)):
            tab.evaluate(hide, False)
            expect(tab.locator("#time b")).to_have_text("–")
            camera.flowing.set()
            expect(tab.locator("#bars bdi")).to_have_text(names)
            cut = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth + 1).length"
            assert tab.locator("#bars bdi, #verdict, html").evaluate_all(cut) == 0


def test_a_thousand_zones_are_coloured_by_state_and_a_changed_file_is_followed(tmp_path, photos):
    model, file = tmp_path / "model.nsvm", tmp_path / "zones.toml"
    save_model(train(photos, profile="tiny").model, model)
    halves = [Zone.from_crop(name, (left, 0, 0.5, 0.5)) for name, left in (("a", 0), ("b", 0.5))]
    small = (
        Zone.from_crop(f"{n}", (n % 50 / 50, 0.6 + n // 50 / 50, 0.02, 0.02)) for n in range(998)
    )
    write_zones([*halves, *small], file)
    top = np.hstack([photo("dots", 0), photo("stripes", 0)])
    frame = jpeg_of(np.vstack([top, np.zeros_like(top)]))
    with (
        MjpegServer(lambda: frame, 3) as camera,
        served(
            *("run", "-m", model, "--zones", file, "--unknown", 0),
            *("--camera", f"http://127.0.0.1:{camera.port}/video"),
        ) as server,
        browser_tab(server.link, **PHONE) as tab,
    ):
        rows = ["checks0", "dots1", "stripes1", "Nothing I was taught998"]
        expect(tab.locator("#bars li")).to_have_text(rows)
        left, right = (wait_for(partial(painted, tab, (x, 0.1))) for x in (0.25, 0.75))
        assert left[0] > left[2] and right[0] < right[2]  # Orange, and teal.
        tab.get_by_text("Every zone").tap()
        expect(tab.locator("#zone-list li")).to_have_count(1000)
        write_zones(halves[:1], file)
        expect(tab.locator("#zone-list li")).to_have_text(["a: dots"])
        expect(tab.locator("#about")).to_contain_text("1 zone.")
