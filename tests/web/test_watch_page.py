import os
import signal
from dataclasses import replace

from playwright.sync_api import expect

from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.training import train
from edge_nsvm.web.address import TOKEN_VARIABLE
from tests.support import write_photos
from tests.web.pages import PASSWORD, PHONE, Scene, browser_tab, served

MARKUP = "<img src=x onerror=alert(1)>"


def test_run_shows_names_as_text_and_tells_unknown_from_a_class_of_that_name(tmp_path):
    model = tmp_path / "model.nsvm"
    photos = write_photos(tmp_path / "photos", (MARKUP, "unknown", "10"), count=5)
    save_model(train(photos, profile="fast").model, model)
    env = os.environ | {TOKEN_VARIABLE: "x" * 20}
    with (
        Scene("dots") as camera,
        served("run", "-m", model, "--camera", camera.url, "--unknown", 0, env=env) as server,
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
