import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from edge_nsvm.models.file import load_model
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import read_image
from tests.live.fakes import grey, jpeg_of, write_video
from tests.support import edge_nsvm, photo
from tests.web.pages import browser_tab, served, wait_for

MARKUP = '<b>猫 & "x"'
SEVERAL = re.compile(r"^([3-9]|\d\d+) photos")


def add_class(tab, name):
    tab.get_by_label("New class").fill(name)
    tab.keyboard.press("Enter")
    card = tab.locator("#classes section").filter(has_text=name)
    expect(card.locator(".capture")).to_be_focused()
    return card


def test_from_an_empty_folder_to_a_live_model(tmp_path):
    video = write_video(tmp_path / "camera.avi", [photo("dots", seed) for seed in range(25)])
    data = tmp_path / "my photos"
    with (
        served("teach", data.name, "--camera", video, "--profile", "fast", cwd=tmp_path) as server,
        browser_tab(server.link, viewport={"width": 1000, "height": 800}) as tab,
    ):
        expect(tab.locator("#fault")).to_be_hidden()
        expect(tab.locator("#train")).to_be_disabled()
        tab.get_by_label("New class").fill("../up")
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("alert")).to_contain_text("cannot hold /")

        seen = add_class(tab, MARKUP)
        tab.keyboard.down("Space")
        expect(seen.locator(".count")).to_have_text(SEVERAL)
        tab.keyboard.up("Space")
        expect(seen).not_to_have_class(re.compile("capturing"))
        by_keyboard = len(list_images(data))
        seen.locator(".capture").hover()
        tab.mouse.down()
        wait_for(lambda: len(list_images(data)) >= by_keyboard + 3)
        tab.mouse.up()
        expect(seen).not_to_have_class(re.compile("capturing"))
        captured = list_images(data)

        other = add_class(tab, "stripes")
        files = {f"{n}.jpg": jpeg_of(photo("stripes", n)) for n in range(6)} | {"notes.jpg": b"hi"}
        other.locator("input").set_input_files(
            [{"name": name, "mimeType": "image/jpeg", "buffer": files[name]} for name in files]
        )
        expect(tab.get_by_role("alert")).to_contain_text("Added 6 of 7 photos\nnotes.jpg: not a")

        other.get_by_role("button", name="Review").click()
        tab.locator("#grid button").first.press("Delete")
        expect(tab.locator("#grid button")).to_have_count(5)
        assert len(list_images(data / "stripes")) == 5
        tab.keyboard.press("Control+z")
        expect(tab.locator("#grid button")).to_have_count(6)
        tab.keyboard.press("Escape")

        tab.click("#cropping")
        box = tab.locator("#frame").bounding_box()
        for x, y, then in ((0.1, 0.2, tab.mouse.down), (0.7, 0.9, tab.mouse.up)):
            tab.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            then()
        tab.click("#flip")
        tab.click("#rotate")
        tab.click("#train")
        expect(tab.locator("#status")).to_contain_text("Trained in")
        expect(tab.locator("#bars bdi")).to_have_text([MARKUP, "stripes"])
        expect(tab.locator("#verdict")).to_contain_text(MARKUP)
        with tab.expect_response(re.compile(r"frame\?heat")):
            tab.click("#heat")
        expect(tab.locator("#legend")).to_contain_text(MARKUP)

        # Turning and mirroring kept the crop on the same 60% by 70% of the scene.
        view = load_model(tmp_path / "model.nsvm").view
        assert (view.rotation, view.flip) == (270, True)
        assert view.crop == pytest.approx((0.1, 0.3, 0.7, 0.6), abs=0.005)
        assert list_images(data / MARKUP) == captured
        assert {read_image(path).shape for path in captured} == {(120, 160, 3)}
        command = shlex.split(tab.text_content("#command"))
    from_page = (tmp_path / "model.nsvm").read_bytes()
    (tmp_path / "model.nsvm").unlink()
    assert edge_nsvm(*command[1:], cwd=tmp_path).returncode == 0
    assert (tmp_path / "model.nsvm").read_bytes() == from_page


def test_on_a_phone_a_doubtful_frame_is_labelled_and_the_next_model_takes_over(
    tmp_path, photos, model_path
):
    video = write_video(tmp_path / "camera.avi", [grey(90, 160, 120)] * 25)
    data, model = shutil.copytree(photos, tmp_path / "photos"), shutil.copy(model_path, tmp_path)
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
    with (
        served("teach", data, "-o", model, "--camera", video, "--profile", "fast") as server,
        browser_tab(server.link, **phone) as tab,
    ):
        expect(tab.locator("#verdict")).to_have_class("unknown")
        wall = add_class(tab, "w" * 60)
        tab.get_by_role("button", name="Label them").tap()
        tab.locator("#grid button").tap()
        tab.get_by_role("button", name="Move to www").tap()
        expect(tab.locator("#grid button")).to_have_count(0)
        tab.locator("#close").tap()
        wall.locator(".capture").tap()
        expect(wall.locator(".count")).not_to_have_text("1 photo")
        assert tab.evaluate("document.documentElement.scrollWidth") == 360

        wall.get_by_role("button", name="Review").tap()
        tab.get_by_label("The class's name").fill("wall")
        tab.get_by_role("button", name="Rename").tap()
        tab.locator("#train").tap()
        expect(tab.locator("#bars bdi")).to_have_text(["checks", "dots", "stripes", "wall"])
    assert len(list(data.glob("wall/doubtful-*.jpg"))) == 1
