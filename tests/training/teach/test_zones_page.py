import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge_nsvm.cameras import to_bgr, video_frames
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import read_image
from edge_nsvm.pictures.zones import straighten
from edge_nsvm.zones import read_zones
from tests.live.fakes import write_video
from tests.support import photo
from tests.web.pages import PHONE, Finger, open_tab, place, served, wait_for

pytestmark = pytest.mark.slow


def test_on_a_phone_a_row_of_ten_is_laid_out_labelled_and_coloured(tmp_path, browser):
    row = np.hstack([photo("dots" if n < 4 else "stripes", n, 64, 64) for n in range(10)])
    frame = cv2.copyMakeBorder(row, 128, 128, 80, 80, cv2.BORDER_CONSTANT)
    video, data = write_video(tmp_path / "camera.avi", [frame] * 2), tmp_path / "bays"
    for name in ("free", "taken"):
        (data / name).mkdir(parents=True)
    with (
        served("teach", data, "--camera", video, cwd=tmp_path) as server,
        open_tab(browser, server.link, **PHONE) as tab,
    ):
        sheet = tab.locator("#sheet")
        expect(tab.locator("#fault")).to_be_hidden()
        tab.tap("#edit-zones")
        for corner in ((0.9, 0.6), (0.1, 0.4), (0.8, 0.3), (0.1, 0.6)):
            tab.touchscreen.tap(*place(sheet, *corner))
        expect(tab.locator("#zone-name")).to_have_value("zone 1")
        Finger(tab).drag(place(sheet, 0.8, 0.3), place(sheet, 0.9, 0.4), fling=False)
        wait_for(lambda: read_zones(data / "zones.toml")[0].corners[1][0] > 0.85)
        tab.fill("#parts", "10")
        tab.fill("#zone-name", "<b>bay")
        tab.tap("#split")
        expect(tab.locator("#edit-zones")).to_have_text("Zones (10)")
        zones = read_zones(data / "zones.toml")
        assert [zone.name for zone in zones] == [f"<b>bay {n}" for n in range(1, 11)]
        third = np.array([(0.26, 0.4), (0.34, 0.4), (0.34, 0.6), (0.26, 0.6)])
        assert zones[2].corners == pytest.approx(third, abs=0.01)
        Finger(tab).drag(place(sheet, 0.5, 0.8), place(sheet, 0.54, 0.9), fling=False)
        expect(tab.locator("#zone-name")).to_have_value("<b>bay 11")
        small = np.array(read_zones(data / "zones.toml")[-1].corners)
        Finger(tab).drag(place(sheet, 0.505, 0.81), place(sheet, 0.705, 0.81), fling=False)
        expect(tab.locator("#zone-undo")).to_have_attribute("title", re.compile("Changed"))
        moved = read_zones(data / "zones.toml")[-1].corners
        assert moved == pytest.approx(np.add(small, (0.2, 0)), abs=0.01)
        for summary in ("Added a zone", "Laid out 10 zones"):
            tab.click("#zone-undo")
            expect(tab.locator("#zone-undo")).to_have_attribute("title", f"Undo: {summary}")
        tab.tap("#zones-done")

        tab.get_by_label("free", exact=True).get_by_role("button", name="Tap zones").tap()
        expect(tab.locator("#marks-done")).to_be_enabled()
        for bay in (0, 1, 2, 3, 4, 4, 5):
            tab.touchscreen.tap(*place(sheet, 0.14 + 0.08 * bay, 0.5))
        tab.keyboard.press("Control+z")
        tab.get_by_role("button", name="taken (0)").tap()
        tab.tap("#marks-rest")
        tab.tap("#marks-done")
        expect(tab.locator("#classes .count")).to_have_text(["4 photos", "6 photos"])
        saved = read_image(list_images(data / "free")[0])
        frames = video_frames(video, least_area=lambda: frame.size)
        as_run_sees_it = (to_bgr(straighten(each.image, zones[0].corners)) for each in frames)
        assert min(cv2.absdiff(saved, picture).mean() for picture in as_run_sees_it) < 1

        tab.tap("#edit-zones")
        expect(tab.locator("#zone-undo")).to_be_disabled()
        tab.tap("#zones-done")
        tab.tap("#train")
        expect(tab.locator("#bars li")).to_have_text(["free4", "taken6"])
        tab.evaluate("scrollTo(0, 0)")
        tab.touchscreen.tap(*place(sheet, 0.86, 0.5))
        expect(tab.locator("#verdict")).to_have_text("taken <b>bay 10")
        with tab.expect_response(lambda response: "heat=%3Cb" in response.url) as heated:
            tab.tap("#heat")
        assert heated.value.ok
        assert "--zones" in tab.text_content("#run-command")


def test_a_model_from_elsewhere_has_a_colour_for_each_class(tmp_path, model_path, browser):
    video = write_video(tmp_path / "camera.avi", [photo("dots", 0)] * 2)
    with (
        served("teach", "empty", "-m", model_path, "--camera", video, cwd=tmp_path) as server,
        open_tab(browser, server.link, **PHONE) as tab,
    ):
        bars = tab.locator("#bars li")
        expect(bars).to_have_count(3)
        colours = bars.evaluate_all("all => all.map(b => b.style.getPropertyValue('--class'))")
        assert len(set(colours) - {"gray"}) == 3
