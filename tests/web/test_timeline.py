"""Two cameras on one page: one is taught, and then has a history."""

import csv
import io
import os
import shutil
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from edge_nsvm.common.fields import Kind
from edge_nsvm.common.memory import MIB
from edge_nsvm.outputs.history.schema import CAMERA, Key, Picture, Series
from edge_nsvm.outputs.history.writer import Writer
from tests.live.fakes import grey, jpeg_of
from tests.web.firefox import firefox
from tests.web.pages import PHONE, Scene, browser_tab, served, wait_for

pytestmark = pytest.mark.slow

ODD = '=1+1 <b>"猫"'
TOKEN = "a-token-of-sixteen"


@pytest.fixture
def service(tmp_path, photos, model_path):
    """The yard has three changes and a count from yesterday noon, and the door has no model."""
    noon_ms = round(
        1e3 * time.mktime((*time.localtime(time.time() - 86400)[:3], 12, 0, 0, 0, 0, -1))
    )
    state = Series(Key("zone", ODD, "state"), Kind.CHOICE, labels=("free", "-taken"))
    count = Series(Key("zone", "till", "count:person"), Kind.COUNT, "person", labels=("person",))
    changes = [(noon_ms - 1, [(CAMERA, "online"), (count, 7)], None)] + [
        (at_ms, [(state, label)], Picture(at_ms, ODD, jpeg_of(grey(90))))
        for hours, label in enumerate(("free", "-taken", "free"))
        for at_ms in [noon_ms + hours * 3_600_000]
    ]
    with closing(Writer(tmp_path / "history/yard", MIB)) as writer:
        writer.write(changes, noon_ms + 4 * 3_600_000)
    shutil.copytree(photos, tmp_path / "photos")
    with Scene("dots") as camera:
        (tmp_path / "run.toml").write_text(
            f'history = "history"\ncamera = "{camera.url}"\nview = "ignore"\nfps = 4\n'
            f'[cameras.door]\nphotos = "photos"\n[cameras.yard]\nmodel = "{model_path}"\n'
        )
        env = os.environ | {"EDGE_NSVM_WEB_TOKEN": TOKEN}
        with served("run", "--config", "run.toml", cwd=tmp_path, env=env) as page:
            yield page, camera


def test_on_a_phone_a_camera_is_taught_and_history_is_browsed_filtered_and_exported(service):
    page, camera = service
    assert page.ask("/cameras/yard/pictures/1")[0] == 403
    with browser_tab(page.link, **PHONE) as tab:
        tab.tap("#train")
        expect(tab.locator("#label")).to_have_text("dots")
        camera.pattern = "checks"
        tab.get_by_role("link", name="History").tap()
        tiles = tab.locator("#changes button")
        expect(tiles.first).to_contain_text("checks")

        tab.get_by_role("link", name="yard").tap()
        expect(tab.locator("#about")).to_contain_text("3 classes")
        tab.get_by_role("link", name="History").tap()
        expect(tab.locator("#subject option")).to_have_count(3)
        tab.tap("#earlier")
        expect(tab.locator("#rows bdi")).to_have_text(["Camera", "till: person", ODD])
        tab.select_option("#subject", label=ODD)
        expect(tiles.locator("b")).to_have_text(["free", "-taken", "free"])
        row = tab.locator("#rows canvas").last
        row.tap(position={"x": row.bounding_box()["width"] * 13.5 / 24, "y": 8})
        expect(tab.locator("#change b")).to_have_text("-taken")
        wait_for(lambda: tab.locator("#change img").evaluate("image => image.naturalWidth") == 64)
        tab.get_by_role("button", name="Close").tap()

        tab.select_option("#only", "-taken")
        expect(tiles).to_have_count(1)
        with tab.expect_download() as download:
            tab.tap("#export")
        (exported,) = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        assert (exported["name"], exported["value"]) == (f"'{ODD}", "'-taken")
        assert "T13:00:00" in exported["time"]

        tab.tap("#month")
        expect(tab.locator("#axis span").first).to_contain_text("1")
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_firefox_teaches_and_shows_the_history(service, tmp_path):
    page, _ = service
    with firefox(tmp_path / "profile") as browser:

        def shows(selector, text):
            content = f"document.querySelector('{selector}').textContent"
            wait_for(lambda: text in (browser.evaluate(content) or ""))

        browser.open(page.link, 390, 800)
        browser.click("#train")
        shows("#label", "dots")
        browser.click("#cameras a:last-child")
        shows("#about", "3 classes")
        browser.click("header .button")
        shows("#changes", "dots")
        browser.click("#earlier")
        shows("#rows", ODD)
        painted = "[...document.querySelectorAll('#rows canvas')].every((canvas) => canvas"
        painted += ".getContext('2d')"
        painted += ".getImageData(canvas.width * 13.5 / 24, canvas.height - 1, 1, 1).data[3])"
        shows("#changes", "-taken")
        wait_for(lambda: browser.evaluate(painted))
        browser.click("#changes button:has(img)")
        wait_for(lambda: browser.evaluate("document.querySelector('#change img').naturalWidth"))
