import pytest
from playwright.sync_api import expect

from edge_nsvm.models.file import save_model
from edge_nsvm.zones import Zone, read_plan, write_zones
from edge_nsvm.zones.readings import Alert, Number
from tests.heads import locating_model, tray
from tests.live.fakes import write_video
from tests.support import photo
from tests.web.pages import PHONE, open_tab, painted, place, served, wait_for

pytestmark = pytest.mark.slow


def test_an_area_a_line_and_an_alert_are_drawn_and_then_watched(tmp_path, browser):
    save_model(locating_model(), tmp_path / "model.nsvm")
    frame = tray([("bean", 40, 30), ("berry", 120, 90)])
    video = write_video(tmp_path / "camera.avi", [frame] * 99)
    common, file = ("-m", tmp_path / "model.nsvm", "--camera", video), tmp_path / "zones.toml"
    with (
        served("teach", tmp_path / "photos", "--zones", file, *common) as server,
        open_tab(browser, server.link, **PHONE) as tab,
    ):
        expect(tab.locator("#fault")).to_be_hidden()
        tab.tap("#edit-zones")
        for shape, name, points in (
            ("area", "zone 1", [(0.1, 0.1), (0.6, 0.1), (0.1, 0.8), (0.1, 0.1)]),
            ("line", "line 1", [(0.9, 0.2), (0.9, 0.8)]),
        ):
            tab.select_option("#shape", shape)
            for point in points:
                tab.touchscreen.tap(*place(tab.locator("#sheet"), *point))
            expect(tab.locator("#zone-name")).to_have_value(name)
        tab.tap("#crosswise")
        wait_for(lambda: read_plan(file).lines[0].start[1] > 0.7)
        tab.tap("#zones-done")

        tab.tap("#edit-rules")
        tab.tap("#add-alert")
        tab.fill("#rules [name=name]", "beans")
        tab.select_option("#rule-subject", label="zone 1")
        tab.select_option("#rule-class", "bean")
        tab.fill("#rule-limit", "0")
        tab.get_by_role("button", name="Save").tap()
        expect(tab.locator("#rule-list button")).to_have_text(["Line “line 1”", "Alert “beans”"])
        tab.tap("#rules-close")
        expect(tab.locator("#readings .raised")).to_contain_text("beans")
        expect(tab.locator("#readings")).to_contain_text("0 bean in")
        wait_for(lambda: painted(tab, (0.9, 0.3)))
    plan = read_plan(file)
    assert len(plan.zones[0].corners) == 3
    assert plan.alerts == (Alert("beans", "zone 1", count="bean", above=0),)


def test_a_number_is_made_of_zones_and_a_person_sets_it(tmp_path, browser):
    video = write_video(tmp_path / "camera.avi", [photo("dots", 0)] * 2)
    (data := tmp_path / "photos").mkdir()
    digits = [Zone.from_crop(name, (n / 3, 0, 0.3, 1)) for n, name in enumerate("abc")]
    write_zones(digits, data / "zones.toml")
    with (
        served("teach", data, "--camera", video, cwd=tmp_path) as server,
        open_tab(browser, server.link, **PHONE) as tab,
    ):
        tab.tap("#edit-rules")
        tab.tap("#add-number")
        for name in ("1: a", "a"):
            tab.get_by_role("button", name=name, exact=True).tap()
        for key, value in {"name": "water", "decimals": "1", "unit": "m³"}.items():
            tab.fill(f"#rules [name={key}]", value)
        tab.check("[name=increasing]")
        tab.fill("#rule-value", "418")
        tab.get_by_role("button", name="Save").tap()
        expect(tab.get_by_role("alert").last).to_contain_text("cannot be 418")
        tab.fill("#rule-value", "41.8")
        tab.get_by_role("button", name="Save").tap()
        expect(tab.locator("#readings")).to_have_text("water41.8 m³")
    (number,) = read_plan(data / "zones.toml").numbers
    assert number == Number("water", ("b", "c", "a"), 1, "m³", True, set_to=41.8)
