import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import read_image
from edge_nsvm.zones import read_zones
from tests.live.fakes import grey, jpeg_of
from tests.support.mjpeg_server import MjpegServer
from tests.web.pages import PHONE, Finger, open_tab, painted, place, served, wait_for

pytestmark = pytest.mark.slow

WIDTH, HEIGHT, NUDGE = 640, 360, 32


def yard():
    random, scene = np.random.default_rng(0), grey(120, WIDTH + NUDGE, HEIGHT)
    boxes = random.integers(0, [WIDTH + NUDGE, HEIGHT, 60, 60, 255, 255, 255], (300, 7))
    for x, y, width, height, *colour in boxes:
        scene[y : y + height + 8, x : x + width + 8] = colour
    return cv2.GaussianBlur(scene, (3, 3), 0)


def test_zones_follow_a_nudged_camera_and_a_tap_accepts_its_view(tmp_path, model_path, browser):
    scene, data = yard(), tmp_path / "photos"
    frames = [jpeg_of(scene[:, NUDGE:])]
    (data / "free").mkdir(parents=True)
    with MjpegServer(lambda: frames[-1], 5) as camera:
        source = "--camera", f"http://127.0.0.1:{camera.port}/video"
        with (
            served("teach", data, *source, cwd=tmp_path) as server,
            open_tab(browser, server.link, **PHONE) as tab,
        ):
            sheet, notice = tab.locator("#sheet"), tab.locator("#view-notice")

            def capture(count):
                tab.locator(".capture").tap()
                expect(tab.locator("#classes .count")).to_contain_text(f"{count} photo")
                return cv2.resize(read_image(list_images(data)[-1]), (32, 32)).astype(int)

            expect(tab.locator("#fault")).to_be_hidden()
            tab.tap("#edit-zones")
            Finger(tab).drag(place(sheet, 0.2, 0.2), place(sheet, 0.5, 0.8), fling=False)
            wait_for((data / "zones.reference").exists)
            tab.tap("#zones-done")
            wait_for(lambda: painted(tab, (0.2, 0.5)))
            before = capture(1)

            frames.append(jpeg_of(scene[:, :WIDTH]))
            expect(notice).to_contain_text("has moved")
            wait_for(lambda: painted(tab, (0.55, 0.5)))
            assert abs(capture(2) - before).mean() < 8
            tab.tap("#edit-zones")
            Finger(tab).drag(place(sheet, 0.7, 0.2), place(sheet, 0.9, 0.8), fling=False)
            expect(tab.locator("#zone-name")).to_have_value("zone 2")
            left = read_zones(data / "zones.toml")[1].corners[0][0]
            assert left == pytest.approx(0.7 - NUDGE / WIDTH, abs=0.01)

        arguments = "run", "-m", model_path, "--zones", data / "zones.toml", *source
        with served(*arguments) as server, open_tab(browser, server.link, **PHONE) as tab:
            expect(tab.locator("#view-notice")).to_contain_text("has moved")
            expect(tab.locator("#accept-view")).to_be_hidden()
            assert server.ask("/accept-view", b"")[0] == 404
        with (
            served(*arguments, "--photos", data) as server,
            open_tab(browser, server.link, **PHONE) as tab,
        ):
            notice = tab.locator("#view-notice")
            expect(notice).to_contain_text("has moved")
            tab.get_by_role("button", name="Accept this view").tap()
            expect(notice).to_be_hidden()
            frames.append(jpeg_of(grey(60, WIDTH, HEIGHT)))
            expect(notice).to_contain_text("The view is lost")
            expect(tab.locator("#scores")).to_be_hidden()
