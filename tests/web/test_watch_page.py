import os

from playwright.sync_api import expect

from edge_nsvm.models.file import save_model
from edge_nsvm.training import train
from edge_nsvm.web.address import TOKEN_VARIABLE
from tests.support import write_photos
from tests.web.pages import PASSWORD, Scene, browser_tab, served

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
