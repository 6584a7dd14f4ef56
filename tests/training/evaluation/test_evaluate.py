import json
import os
import shutil
import unicodedata
from dataclasses import replace
from datetime import date
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import load_model, save_model
from edge_nsvm.models.result import Result
from edge_nsvm.power import Spent
from edge_nsvm.training.evaluation.evaluation import evaluate
from edge_nsvm.training.evaluation.findings import Findings
from edge_nsvm.training.evaluation.report import write_report
from edge_nsvm.training.evaluation.text import to_text
from edge_nsvm.training.tasks.classify.evaluation.advice import advise
from edge_nsvm.training.tasks.classify.evaluation.figures import summarise
from edge_nsvm.training.tasks.classify.evaluation.findings import confusion_table
from edge_nsvm.training.tasks.classify.evaluation.outcomes import Outcome, Outcomes
from tests.live.fakes import write_video
from tests.support import PATTERNS, edge_nsvm, photo, program, write_photos

ODD_NAMES = ("Grüne Äpfel", "猫", 'a,b "c" <img src=x> $data')


@pytest.fixture
def classifier(model_path):
    with Classifier(model_path) as classifier:
        yield classifier


def mislabelled(folder, classes=PATTERNS):
    """Four new photos a class, with one of the second class filed under the first."""
    write_photos(folder, classes, count=4, first_seed=100)
    (folder / classes[1] / "100.png").rename(folder / classes[0] / "stray.png")
    return folder


def outcome(truth, nearest, confidence=0.7, unknown=False, stages=(), source="measured:rapl"):
    scores = {name: float(name == nearest) for name in "ab"}
    time_ms = dict.fromkeys(("total", *stages), 2.0)
    result = Result(None if unknown else nearest, nearest, confidence, scores, scores, time_ms)
    return Outcome(Path(), truth, result, Spent(3.0, source), np.full(64, 200, np.uint8))


def made_up(*taught):
    return Outcomes(("a", "b"), taught, (), ())


def test_a_class_folder_may_hold_a_clip(tmp_path, model_path):
    write_photos(tmp_path, PATTERNS[:2], count=2, first_seed=100)
    (tmp_path / PATTERNS[2]).mkdir()
    write_video(tmp_path / PATTERNS[2] / "a.avi", [photo(PATTERNS[2], 100 + n) for n in range(5)])
    figures = json.loads(edge_nsvm("evaluate", tmp_path, "-m", model_path, "--json").stdout)
    assert figures["confusion"] == [[2, 0, 0], [0, 2, 0], [0, 0, 5]]


def test_the_figures_are_those_of_runs_answers(tmp_path, model_path):
    data = mislabelled(tmp_path)
    figures = json.loads(edge_nsvm("evaluate", data, "-m", model_path, "--json").stdout)
    lines = edge_nsvm("run", data, "-m", model_path, "--json").stdout.splitlines()
    answers = [json.loads(line) for line in lines]
    assert figures["confusion"] == [[4, 1, 0], [0, 3, 0], [0, 0, 4]]
    assert figures["accuracy"] == pytest.approx(11 / 12)
    assert figures["mean_class_accuracy"] == pytest.approx((0.8 + 1 + 1) / 3)
    assert figures["per_class"]["dots"]["precision"] == 0.75
    precisions = [
        average_precision_score(
            [Path(answer["source"]).parent.name == name for answer in answers],
            [answer["scores"][name] for answer in answers],
        )
        for name in PATTERNS
    ]
    assert figures["mean_average_precision"] == pytest.approx(np.mean(precisions))
    assert figures["mean_time_ms"] > 0
    assert figures["energy_source"].startswith(("measured:", "estimated:"))


def test_classes_on_one_side_only_and_unreadable_photos_are_set_aside(tmp_path, classifier, caplog):
    write_photos(tmp_path, ("checks", "spots"), count=3, first_seed=100)
    (tmp_path / "checks/broken.jpg").write_bytes(b"\xff\xd8\xff")
    evaluation = evaluate(tmp_path, classifier)
    summary = evaluation.summary
    assert (summary.photos, summary.mean_class_accuracy) == (3, 1)
    assert (summary.untaught_classes, summary.untaught_photos) == (("spots",), 3)
    assert summary.per_class["dots"].recall is None
    assert summary.skipped == (str(tmp_path / "checks/broken.jpg"),)
    assert "broken.jpg" in caplog.text
    assert "not taught 'spots'" in " ".join(evaluation.advice)
    assert "no test photos of 'dots', 'stripes'" in " ".join(evaluation.advice)


def test_nothing_to_measure_is_an_error_with_the_cause(tmp_path, classifier):
    write_photos(tmp_path, ("Checks",), count=1)
    with pytest.raises(EdgeNsvmError, match=r"\(Checks\) is one of the model's \(checks, "):
        evaluate(tmp_path, classifier)
    (tmp_path / "dots").mkdir()
    (tmp_path / "dots/empty.png").touch()
    with pytest.raises(EdgeNsvmError, match="could be read"):
        evaluate(tmp_path, classifier)


def test_testing_on_the_training_photos_is_pointed_out(tmp_path, photos, classifier):
    shutil.copytree(photos / "dots", tmp_path / "dots")
    advice = evaluate(tmp_path, classifier).advice[0]
    assert "make up 8 of these 8" in advice
    assert "'dots/0.png'" in advice


def test_a_report_that_cannot_be_written_is_refused_before_any_photo(tmp_path, photos, model_path):
    done = edge_nsvm("evaluate", photos, "-m", model_path, "--report", tmp_path / "no/report.html")
    assert (done.returncode, done.stdout) == (1, "")
    assert "there is no folder" in done.stderr


def test_the_text_leads_with_what_run_labels_right_wrong_and_unknown(tmp_path, model_path):
    data, option = mislabelled(tmp_path), ("--threshold", "stripes=1")
    lines = edge_nsvm("evaluate", data, "-m", model_path, *option).stdout.splitlines()
    assert [line.split()[:2] for line in lines[:3]] == [
        ["Right", "58.3%"],
        ["Wrong", "8.3%"],
        ["Unknown", "33.3%"],
    ]
    figures = json.loads(edge_nsvm("evaluate", data, "-m", model_path, "--json", *option).stdout)
    assert (figures["right_share"], figures["accuracy"]) == (7 / 12, 11 / 12)
    assert figures["per_class"]["stripes"]["unknown_share"] == 1


def test_digits_head_their_own_columns_and_advice_keeps_names_whole(tmp_path, model_path):
    model = replace(load_model(model_path), classes=("0", "1", "2"))
    findings = evaluate(mislabelled(tmp_path, model.classes), Classifier(model))
    text = to_text(replace(findings, advice=("word " * 18 + "'rolled-in'",)))
    assert ["0", "1", "2", "unknown"] in [line.split() for line in text.splitlines()]
    assert "'rolled-in'" in text


def test_unknown_photos_count_by_their_nearest_class_and_mixed_energy_is_an_estimate():
    unsure = outcome("a", "a", unknown=True, stages=["backbone"], source="estimated:pi4")
    summary = summarise(made_up(unsure, *[outcome("b", "b")] * 3))
    assert (summary.accuracy, summary.unknown_share, summary.backbone_share) == (1, 0.25, 0.25)
    assert (summary.mean_energy_mj, summary.energy_source) == (3, "estimated:pi4")


@pytest.mark.parametrize(
    ("more", "counts", "advice"),
    [
        ([], (30, 30), None),
        ([], (30, 5), "learned 'b' from fewer than 20"),
        ([], (200, 30), "5 times as many as 'b'"),
        ([outcome("a", "b")] * 5, (30, 30), "'a' was taken for 'b' in 5 of 15"),
        ([outcome("a", "b")] * 5 + [outcome("a", "b", unknown=True)], (30, 30), "in 5 of 16"),
        ([outcome("a", "b", 1.0)] * 30, (30, 30), "88% confident on average but 40% right"),
        ([outcome("a", "a", unknown=True)] * 20, (30, 30), "50% of the photos"),
    ],
)
def test_advice_is_given_only_where_there_is_cause(more, counts, advice):
    outcomes = made_up(*[outcome("a", "a"), outcome("b", "b")] * 10, *more)
    given = advise(outcomes, summarise(outcomes), dict(zip("ab", counts, strict=True)), [])
    assert advice in " ".join(given) if advice else given == ()


@pytest.fixture(scope="module")
def odd_report(tmp_path_factory, model_path):
    """Evaluated in a C locale, on folders spelt as a Mac spells them."""
    folder = tmp_path_factory.mktemp("odd")
    save_model(replace(load_model(model_path), classes=ODD_NAMES), folder / "model.nsvm")
    mislabelled(folder / "test", [unicodedata.normalize("NFD", name) for name in ODD_NAMES])
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = edge_nsvm("evaluate", "test", "--report", "report.html", cwd=folder, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout, folder / "report.html"


def test_the_tables_keep_odd_names_and_their_columns(odd_report):
    printed, _ = odd_report
    assert "91.7%" in printed
    rows = [line for line in printed.splitlines() if line[:2] in ("1.", "2.", "3.")]
    assert [name in row for name, row in zip(ODD_NAMES, rows, strict=True)] == [True] * 3
    assert len({len(row) + row.count("猫") for row in rows}) == 1


@pytest.mark.slow
def test_a_browser_shows_the_report_from_its_one_file_at_a_phones_width(odd_report):
    from playwright.sync_api import sync_playwright

    _, report = odd_report
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator(".confusion th[scope=row]").all_inner_texts() == list(ODD_NAMES)
        assert page.locator(".confusion .wrong").all_inner_texts() == ["1"]
        assert "Grüne Äpfel taken for 猫" in page.inner_text("figcaption")
        assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [400, 400]
        assert len(set(page.evaluate("[...document.images].map(i => i.src)"))) == 2
        assert page.locator("svg circle").count() > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert requests == [report.as_uri()]


@pytest.mark.slow
def test_the_confusion_of_forty_classes_with_a_long_name_fits_a_screen(tmp_path, classifier):
    from playwright.sync_api import sync_playwright

    names = ("a long name " * 10, *(f"class {number}" for number in range(39)))
    table = confusion_table(Outcomes(names, tuple(outcome(name, name) for name in names), (), ()))
    findings = Findings(summarise(made_up(outcome("a", "a"))), [], [table])
    write_report(findings, classifier.model, tmp_path, tmp_path / "r.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.goto((tmp_path / "r.html").as_uri())
        box = page.locator(".confusion").bounding_box()
        assert max(box["width"], box["height"]) < 1000
        assert page.locator(".confusion th").first.get_attribute("title") == names[0]


def test_the_report_names_the_model_the_day_and_every_photo_that_went_wrong(tmp_path, model_path):
    data = write_photos(tmp_path / "test", ("dots", "strangers"), count=14, first_seed=100)
    with Classifier(model_path, unknown=0) as classifier:
        evaluate(data, classifier, report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert sha256(model_path.read_bytes()).hexdigest()[:12] in page and str(date.today()) in page
    mistakes, accepted = page.split("that were accepted")
    assert all(f"dots/{seed}.png" in mistakes for seed in range(100, 114))
    assert all(f"strangers/{seed}.png" in accepted for seed in range(100, 114))
