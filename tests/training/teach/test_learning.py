"""Corrections, and the training that follows them."""

import shutil
import time
from collections import Counter
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB, resident_bytes
from edge_nsvm.common.progress import silent
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.pictures.folders import list_images
from edge_nsvm.pictures.frames import View
from edge_nsvm.training import train
from edge_nsvm.training.teach.answers import Answer, thin_out
from edge_nsvm.training.teach.lesson import Lesson
from edge_nsvm.training.teach.store import PhotoStore
from edge_nsvm.training.teach.trial import Trial, is_worse
from edge_nsvm.training.teach.worker import Standby
from tests.live.fakes import grey, jpeg_of
from tests.support import photo, write_photos
from tests.web.pages import PHONE, Scene, open_tab, served, wait_for


@pytest.fixture(scope="module")
def two_days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_days")
    for path in list_images(write_photos(folder / "photos", ("checks", "dots"), count=8)):
        path.rename(path.with_stem(f"2025-03-0{1 + int(path.stem) % 2}_{path.stem}"))
    train(folder / "photos", profile="fast", output=folder / "model.nsvm")
    return folder


@pytest.fixture
def folder(two_days, tmp_path):
    return shutil.copytree(two_days, tmp_path / "sensor")


def tried(folder, pattern, label, count):
    (data := folder / "photos").joinpath(label).mkdir(exist_ok=True)
    for seed in range(count):
        name = f"2025-03-03_{seed}{Answer.CORRECTED}.jpg"
        (data / label / name).write_bytes(jpeg_of(photo(pattern, 50 + seed)))
    labels = {path: Counter([path.parent.name]) for path in list_images(data)}
    return Trial(Lesson(data, "classify", View(), "fast"), folder / "model.nsvm", labels)(silent)


def test_true_answers_give_a_model_that_goes_live_and_says_what_changed(folder):
    outcome = tried(folder, "stripes", "stripes", 4)
    assert outcome.model.classes == ("checks", "dots", "stripes")
    for words in ("learned “stripes”", "4 → 0 on the latest", "→ 0 on held-out days (8)"):
        assert words in outcome.news


def test_false_answers_give_a_model_that_is_kept_back(folder):
    outcome = tried(folder, "dots", "checks", 16)
    assert outcome.model is None and "was worse" in outcome.news


def test_a_counter_is_not_refused_for_what_any_two_trainings_differ_by():
    drift = [-12, 9, 3, -8, 11, -5]
    assert is_worse([4], [19], False, []) and not is_worse([4], [19], False, drift)
    assert is_worse([4], [40], False, drift) and is_worse([4] * 6, [12] * 6, False, drift)


def test_an_answer_that_looks_like_a_learned_photo_is_still_among_the_latest(folder):
    for path in list_images(folder / "photos/dots")[:3]:
        shutil.copy(path, path.with_name(Answer.CORRECTED.name_for(path)))
    news = tried(folder, "dots", "dots", 0).news
    assert "the latest (3)" in news and "earlier photos (16)" in news and "held-out" in news


def test_earlier_corrections_are_checked_though_the_model_keeps_few_fingerprints(folder):
    for path in list_images(folder / "photos/dots")[:3]:
        path.rename(path.with_name(Answer.CORRECTED.name_for(path)))
    model = load_model(folder / "model.nsvm")
    time.sleep(0.02)  # A tick of the file system's clock.
    save_model(replace(model, fingerprints=model.fingerprints[:2]), folder / "model.nsvm")
    news = tried(folder, "dots", "dots", 2).news
    assert "the latest (2)" in news and "earlier corrections (3)" in news


def test_only_confirmed_photos_are_thinned_out_and_the_varied_ones_stay(tmp_path):
    (shelf := tmp_path / "open").mkdir()
    rare = shelf / f"rare{Answer.CONFIRMED}.jpg"
    rare.write_bytes(jpeg_of(grey(200)))
    for number in range(50):
        for answer in ("", *Answer):
            (shelf / f"{number}{answer}.jpg").write_bytes(jpeg_of(grey(40)))
    thin_out(PhotoStore(tmp_path).classes(), View(), most=40)
    left = list_images(shelf)
    assert rare in left and (len(left), sum(map(Answer.CONFIRMED.is_of, left))) == (190, 40)


def test_a_training_that_outgrows_the_budget_is_ended(folder):
    worker = Standby(budget_bytes=resident_bytes() + 5 * MIB).take()
    with pytest.raises(EdgeNsvmError, match="memory"):
        worker.run(Lesson(folder / "photos", "classify", View()).train, silent, print)


def corrected(folder):
    return sorted(filter(Answer.CORRECTED.is_of, list_images(folder / "photos")))


@pytest.mark.slow
def test_a_kill_loses_no_correction_and_the_next_start_learns_it(folder):
    with Scene("stripes") as camera:
        run = "run", "--camera", camera.url, "--photos", "photos", "--fps", "2"
        with served(*run, cwd=folder) as page:
            key = page.post("/add-class", name="stripes")["classes"][-1]["key"]
            for _ in range(3):
                page.post(f"/capture/{key}?correcting")
            wait_for(lambda: page.state()["training"]["automatic"])
            page.process.kill()
        assert len(corrected(folder)) == 3 and len(load_model(folder / "model.nsvm").classes) == 2
        with served(*run, cwd=folder) as page:
            wait_for(lambda: page.frame()[0].get("states") == ["stripes"])


@pytest.mark.slow
def test_a_phone_corrects_live_and_past_pictures_answers_and_goes_back(folder, browser):
    flags = "--photos", "photos", "--history", "history", "--view", "ignore", "--fps", "2"
    seen = folder / "photos/.unlabelled/frames"
    write_photos(seen / "uploads", ("checks", "dots"), 12, first_seed=50)
    for shift in range(3):
        (seen / "uploads" / f"new{shift}.jpg").write_bytes(
            jpeg_of(photo("stripes", 50)[:, 4 * shift :])
        )
    with (
        Scene("dots") as camera,
        served("run", "--camera", camera.url, *flags, cwd=folder) as page,
        open_tab(browser, page.link, **PHONE) as tab,
    ):
        tab.tap("#today")
        expect(tab.locator("#confirm")).to_be_visible()
        assert tab.locator("#new-kind .question").count() == 3
        tab.get_by_label("The new kind's name").fill("stripes")
        tab.tap("#new-kind .row button")
        expect(tab.locator("#new-kind option:checked")).to_have_text(["stripes"] * 3)
        while tab.locator("#confirm").is_visible():
            count = len(list_images(folder / "photos"))
            tab.wait_for_timeout(600)  # Or it is the second half of a double tap.
            tab.tap("#confirm")
            wait_for(lambda: len(list_images(folder / "photos")) > count)  # noqa: B023
            tab.wait_for_function("() => !document.getElementById('confirm').disabled")
        tab.tap("#questions-close")
        assert len(list_images(folder / "photos")) == 16 + 10
        expect(tab.locator("#today")).to_be_hidden()
        expect(tab.locator("#news")).to_contain_text("It has learned “stripes”")
        assert len(load_model(folder / "model.nsvm").classes) == 3
        tab.tap("#go-back")
        expect(tab.locator("#news")).to_contain_text("Went back")
        assert len(load_model(folder / "model.nsvm").classes) == 2

        before = set(corrected(folder))
        tab.tap("#wrong")
        expect(tab.locator("#marker-hint")).to_have_text("What does it show?")
        expect(tab.locator("#timeline")).to_be_hidden()
        tab.locator("#brushes button", has_text="checks").tap()
        tab.tap("#marks-save")
        expect(tab.locator("#marker")).to_be_hidden()
        assert [path.parent.name for path in set(corrected(folder)) - before] == ["checks"]
        tab.tap("#toast-undo")
        wait_for(lambda: set(corrected(folder)) == before)

        tab.locator("#timeline").scroll_into_view_if_needed()
        image = tab.locator("#changes img").first
        shown = page.ask(f"/{image.get_attribute('src')}")[1]
        for name in ("checks", "dots"):
            image.tap()
            tab.locator("#timeline-actions").get_by_role("button", name=name).tap()
            expect(tab.get_by_role("alert")).to_have_text(f"Corrected 1 photo to “{name}”")
            (stored,) = set(corrected(folder)) - before
            assert (stored.parent.name, stored.read_bytes()) == (name, shown)
        assert page.state()["learning"]["asked_today"]
