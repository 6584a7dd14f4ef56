import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge_nsvm.models.file import save_model
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training.tasks.locate.points import read_points
from tests.heads import anomaly_model, locating_model, tray, washer
from tests.live.fakes import jpeg_of, write_video
from tests.web.pages import PHONE, open_tab, painted, place, served, wait_for

pytestmark = pytest.mark.slow


def teaching(tmp_path, model, frame):
    save_model(model, tmp_path / "model.nsvm")
    video = write_video(tmp_path / "camera.avi", [frame] * 2)
    return served("teach", tmp_path / "photos", "-m", tmp_path / "model.nsvm", "--camera", video)


def test_found_objects_are_marked_and_a_tap_labels_one_through_a_turned_view(tmp_path, browser):
    frame = tray([("bean", 40, 30), ("berry", 120, 90), ("berry", 120, 30)])
    with (
        teaching(tmp_path, locating_model(), frame) as server,
        open_tab(browser, server.link, **PHONE) as tab,
    ):
        expect(tab.locator("#bars li")).to_have_text(["bean1", "berry2"])
        wait_for(lambda: painted(tab, (0.25, 0.25)))
        assert not painted(tab, (0.25, 0.75))
        for name in ("bean", "berry"):
            server.post("/add-class", name=name)
        tab.tap("#rotate")
        tab.get_by_label("bean", exact=True).get_by_role("button", name="Tap objects").tap()
        expect(tab.locator("#marks-save")).to_be_enabled()
        tab.touchscreen.tap(*place(tab.locator("#sheet"), 0.75, 0.25))
        tab.tap("#marks-guess")
        tab.get_by_role("button", name="Save 3 objects").tap()
        expect(tab.get_by_role("alert")).to_have_text("Marked 3 objects")
        (photo,) = list_images(tmp_path / "photos")
        tapped, *guessed = read_points(photo)
        assert (tapped.x, tapped.y) == pytest.approx((0.25, 0.25), abs=0.01)
        assert [point.label for point in (tapped, *guessed)] == ["bean", "berry", "berry"]

        tab.tap("#marks-done")
        upload = {"name": "mine.jpg", "mimeType": "image/jpeg", "buffer": jpeg_of(frame)}
        tab.locator("#unlabelled-files").set_input_files(upload)
        expect(tab.get_by_role("alert")).to_contain_text("Added 1 of 1")
        tab.locator("#unlabelled .review").tap()
        tab.get_by_title("mine.jpg").tap()
        tab.get_by_role("button", name="Mark objects").tap()
        tab.tap("#marks-guess")
        expect(tab.locator("#marks-save")).to_have_text("Save 3 objects")


def test_an_anomaly_is_shown_where_it_is_and_one_tap_calls_it_good(tmp_path, browser):
    with (
        teaching(tmp_path, anomaly_model(), washer(100, scratched=True)) as server,
        open_tab(browser, server.link, **PHONE) as tab,
    ):
        expect(tab.locator("#label")).to_have_text("anomalous")
        expect(tab.locator("#heat")).to_have_attribute("aria-pressed", "true")
        heated = wait_for(lambda: server.frame("?heat")[1])
        blue, _, red = cv2.split(cv2.imdecode(np.frombuffer(heated, np.uint8), cv2.IMREAD_COLOR))
        rows, columns = np.nonzero(red.astype(int) - blue > 50)
        assert (columns.mean(), rows.mean()) == pytest.approx((83, 55), abs=15)
        expect(tab.locator("#doubtful h3")).to_be_visible()
        tab.get_by_role("button", name="False alarm").tap()
        expect(tab.get_by_role("alert")).to_have_text("Added 1 photo to “good”")
    (stored,) = list_images(tmp_path / "photos" / "good")
    assert np.ptp(read_image(stored), axis=2).max() < 30  # Without the heat map.
