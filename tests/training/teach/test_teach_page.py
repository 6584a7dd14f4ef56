import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from edge_nsvm.models.file import load_model
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.images import read_image
from tests.live.fakes import jpeg_of, write_video
from tests.support import edge_nsvm, photo
from tests.web.pages import PHONE, Finger, open_tab, place, rings, served, wait_for

pytestmark = pytest.mark.slow

MARKUP = '<b>猫 & "x"'
SEVERAL = re.compile(r"^([3-9]|\d\d+) photos")


def add_class(tab, name):
    tab.get_by_label("New class").fill(name)
    tab.keyboard.press("Enter")
    card = tab.locator("#classes section").filter(has_text=name)
    expect(card).to_be_visible()
    expect(tab.get_by_label("New class")).to_be_focused()
    return card


def test_from_an_empty_folder_to_a_live_model(tmp_path, browser):
    video = write_video(tmp_path / "camera.avi", [photo("dots", seed) for seed in range(25)])
    data = tmp_path / "my photos"
    with (
        served("teach", data.name, "--camera", video, "--profile", "fast", cwd=tmp_path) as server,
        open_tab(browser, server.link, viewport={"width": 1000, "height": 800}) as tab,
    ):
        expect(tab.locator("#fault")).to_be_hidden()
        expect(tab.locator("#train")).to_be_disabled()
        tab.get_by_label("New class").fill("../up")
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("alert")).to_contain_text("cannot hold /")

        seen = add_class(tab, MARKUP)
        seen.locator(".capture").focus()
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
        expect(tab.get_by_role("alert")).to_contain_text("Added 6 of 7 photos\nnotes.jpg: ")
        tab.get_by_label("Dismiss").first.click()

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
        tab.keyboard.press("Control+z")
        expect(tab.get_by_role("alert").last).to_have_text("Undone: Rotated the picture")
        tab.keyboard.press("Control+Shift+z")
        expect(tab.locator("#undo")).to_have_text("Undo: Rotated the picture")
        tab.dblclick("#undo", delay=200)
        tab.click("#redo")
        expect(tab.locator("#redo")).to_be_hidden()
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
    assert edge_nsvm(*command[1:], "-o", "again.nsvm", cwd=tmp_path).returncode == 0
    assert (tmp_path / "again.nsvm").read_bytes() == from_page


def test_on_a_phone_a_doubtful_frame_is_labelled_and_the_next_model_takes_over(
    tmp_path, photos, model_path, browser
):
    video = write_video(tmp_path / "camera.avi", [rings()] * 25)
    data, model = shutil.copytree(photos, tmp_path / "photos"), shutil.copy(model_path, tmp_path)
    with (
        served("teach", data, "-o", model, "--camera", video, "--profile", "fast") as server,
        open_tab(browser, server.link, **PHONE) as tab,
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


def test_on_a_phone_scrolling_takes_no_photo_and_no_button_moves(teach, tmp_path, browser):
    data = tmp_path / "photos"
    before = list_images(data)
    with served(*teach) as server, open_tab(browser, server.link, **PHONE) as tab:
        expect(tab.locator("#verdict")).to_be_visible()
        finger, card = Finger(tab), tab.get_by_label("dots", exact=True)
        for rest_ms in (0, 600):
            card.locator(".capture").evaluate("e => e.scrollIntoView({block: 'end'})")
            (x, y), top = place(card.locator(".capture")), tab.evaluate("scrollY")
            finger.drag((x, y), (x, y - 80), rest_ms)
            tab.wait_for_timeout(500)
            assert tab.evaluate("scrollY") > top
        expect(card).not_to_have_class(re.compile("capturing"))
        wait_for(lambda: list_images(data) == before)

        card.locator(".capture").hover()
        finger.down(place(card.locator(".capture")))
        wait_for(lambda: len(list_images(data)) > len(before) + 1)
        finger.up()
        expect(tab.get_by_role("alert")).to_contain_text("photos to “dots”")
        captured = set(list_images(data)) - set(before)
        assert all(re.fullmatch(r"\d{4}-\d\d-\d\d_[\d-]{8}-\d+", p.stem) for p in captured)
        tab.locator("#toast-undo").tap()
        expect(card.locator(".count")).to_have_text("8 photos")

        card.get_by_role("button", name="Review").tap()
        delete = place(tab.locator("#delete"))
        for left in range(7, 3, -1):
            tab.locator("#grid button").first.tap()
            tab.touchscreen.tap(*delete)
            expect(tab.locator("#grid button")).to_have_count(left)
            assert place(tab.locator("#delete")) == delete

        tab.set_viewport_size({"width": 740, "height": 340})
        for part in ("#delete", "#close", "#delete-class", "#grid button"):
            expect(tab.locator(part).first).to_be_in_viewport(ratio=0.99)
        tab.locator("#close").tap()
        card.locator(".capture").hover()
        expect(tab.locator("#picture")).to_be_in_viewport(ratio=0.99)
        assert tab.evaluate("document.documentElement.scrollWidth") == 740

        server.close()
        card.get_by_role("button", name="Review").tap()
        expect(tab.locator("#grid-note")).to_contain_text("Offline")


def test_uploads_outlast_a_renaming_and_each_tab_undoes_its_own(teach, tmp_path, browser):
    data, jpeg = tmp_path / "photos", jpeg_of(photo("dots", 0))
    files = [{"name": f"{n}.jpg", "mimeType": "image/jpeg", "buffer": jpeg} for n in range(3)]
    with served(*teach) as server, open_tab(browser, server.link) as tab:
        expect(tab.locator("#status")).to_contain_text("The model is live")
        key = server.state()["classes"][1]["key"]

        def rename_and_fail(route):
            server.post("/rename-class", shelf=key, name="spots")
            route.abort()

        tab.route("**/upload/*name=1.jpg*", rename_and_fail, times=1)
        tab.get_by_label("dots", exact=True).locator("input").set_input_files(files)
        expect(tab.get_by_role("alert")).to_contain_text("Added 1 of 3 photos\n1.jpg: Offline")
        tab.get_by_role("button", name="Try again").click()
        expect(tab.get_by_role("alert")).to_contain_text("Added 3 of 3")
        assert len(list_images(data / "spots")) == 11

        tab.reload()
        expect(tab.locator("#status")).to_contain_text("have changed")
        assert server.state()["undo"]["summary"] == "Renamed “dots”"
        tab.get_by_role("button", name="Undo: Added 3 photos").click()
        expect(tab.locator("#undo")).to_be_hidden()
        assert len(list_images(data / "spots")) == 8
        server.post("/undo")
        expect(tab.locator("#status")).to_contain_text("The model is live")
        server.post("/add-class", name="bare")
        expect(tab.locator("#status")).to_contain_text("“bare” needs photos")
        (tmp_path / "model.nsvm").unlink()
        expect(tab.locator("#status")).to_contain_text("model.nsvm has been deleted")
