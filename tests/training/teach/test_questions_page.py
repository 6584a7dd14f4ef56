import json

import pytest
from playwright.sync_api import expect

from edge_nsvm.pictures.folders import list_images
from tests.live.fakes import write_video
from tests.support import photo, write_photos
from tests.web.pages import PHONE, open_tab, served

pytestmark = pytest.mark.slow


def test_footage_is_labelled_by_naming_groups_and_then_a_screenful_at_a_tap(tmp_path, browser):
    footage, data = tmp_path / "footage", tmp_path / "photos"
    for path in list_images(write_photos(footage, ("checks", "dots"), count=14)):
        path.rename(footage / f"{path.parent.name}_{path.name}")
    video = write_video(tmp_path / "camera.avi", [photo("dots", 0)] * 2)
    options = "--camera", video, "--unlabelled", footage, "--disk-cap", "20M"
    with (
        served("teach", data, *options, cwd=tmp_path) as server,
        open_tab(browser, server.link, **PHONE) as tab,
    ):
        expect(tab.locator("#unlabelled .count")).to_have_text("1 photo")
        expect(tab.locator("#ask")).to_be_disabled()
        tab.tap("#ask-groups")
        expect(tab.locator(".group").first).to_be_visible()
        shelf = server.state()["unlabelled"]["key"]
        files = dict(json.loads(server.ask(f"/photos/{shelf}")[1]))
        for name in ("checks", "dots"):
            keys = ", ".join(f'[data-key="{key}"]' for key in files if files[key].startswith(name))
            group = tab.locator(".group").filter(has=tab.locator(keys)).first
            group.get_by_label("The group's class").fill(name)
            group.get_by_role("button", name="Name").tap()
            expect(group.get_by_role("button", name="Name")).to_be_disabled()
        tab.tap("#toast-undo")
        expect(group.get_by_role("button", name="Name")).to_be_enabled()
        assert not (data / "dots").exists()
        group.get_by_role("button", name="Name").tap()
        expect(group.get_by_role("button", name="Name")).to_be_disabled()
        tab.tap("#questions-close")

        named = len(list_images(data))
        tab.tap("#ask")
        expect(tab.locator("#confirm")).to_be_visible()
        shown = tab.locator(".question").count()
        expect(tab.locator(".question").last).to_be_in_viewport(ratio=0.99)
        tab.locator(".question select").first.select_option(label="Discard")
        tab.tap("#confirm")
        expect(tab.get_by_role("alert")).to_have_text(f"Sorted {shown} photos")
        labelled = list_images(data)
        assert len(labelled) == named + shown - 1
        assert all(
            path.name.startswith(path.parent.name) for path in labelled if "_" in path.name[:7]
        )
        tab.tap("#toast-undo")
        expect(tab.get_by_role("alert")).to_contain_text("Undone")
        assert len(list_images(data)) == named
    assert len(list_images(footage)) == 28
