"""edge-nsvm.mjs gives Python's answers, with every kernel set, in Node and in two browsers."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, View, load_model, save_model
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.export.web import export_web
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.pictures.frames import YuvPlanes
from edge_nsvm.pictures.images import read_image
from edge_nsvm.pictures.zones import straighten
from tests.engine.random_heads import random_head_model
from tests.engine.random_models import random_model
from tests.engine.test_other_cpus import BLOCKS, extremes, sizes
from tests.support import DATA, PATTERNS, ROOT, photo, program
from tests.support.static_host import StaticHost
from tests.web.pages import PATIENCE_S, browser_tab

pytestmark = pytest.mark.slow

ZONES = (
    None,
    ((0.2, 0.1), (1, 0.1), (1, 0.8), (0.2, 0.8)),
    ((0, 0), (0.9, 0.3), (1, 1), (0.1, 0.7)),
)
SIMD_KERNELS = {"simd128", "relaxed16", "relaxed32"}
IN_BROWSER = """import("./cases.mjs").then(({ runCases }) => runCases(
    async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer())))"""


def rgba(bgr):
    grey = bgr.ndim == 2
    return cv2.cvtColor(
        np.ascontiguousarray(bgr), cv2.COLOR_GRAY2RGBA if grey else cv2.COLOR_BGR2RGBA
    )


def models_with_images(model_path):
    random, small = np.random.default_rng(0), (1000, 600)
    frames = [photo(pattern, 20, 320, 240) for pattern in PATTERNS]
    frames += map(read_image, sorted(DATA.glob("fmd/test/foliage/*"))[:2])
    zoned = [(frame, corners) for frame in frames for corners in ZONES]
    hard = [(i, None) for i in extremes(random, "").values() if not isinstance(i, YuvPlanes)]
    shapes = [(image, None) for image in sizes(random).values() if image.size < 200_000]
    view, tinted = (
        View((0.1, 0, 0.7, 1), 270, True),
        FastSettings(70 * 70, BLOCKS, small, cast_limit=26),
    )
    yield load_model(model_path), zoned + hard[:1]
    yield random_model(tinted, 9, "intersection"), shapes
    yield random_model(tinted, 3, "chi2", view, 16), zoned[:3] + shapes[:20]
    for classes, weights in enumerate(([-128, 127], [62, 127], [-128, -62], [127]), 2):
        settings = FastSettings(64 * 64, BLOCKS, small, floor=1024 * (classes % 2), cast_limit=64)
        for wide in (False, True):
            yield random_model(settings, classes, "rbf-euclidean", weights=weights, wide=wide), hard
    for counted in (0, 2, 20):
        yield random_head_model(counted, view=view if counted == 2 else None), zoned[:3] + hard


def digest(array):
    return hashlib.sha256(np.ascontiguousarray(array)).hexdigest()


def python_result(classifier, image, corners):
    model, pixels = classifier.model, image[..., 2::-1]
    result = classifier.classify(pixels, corners=corners)
    expected = {key: value for key, value in asdict(result).items() if value not in ((), {}, None)}
    expected |= {
        "label": result.label,
        "unknown": result.unknown,
        "bins": digest([]),
        "values": digest([]),
    }
    expected["evidence"] = digest(classifier.explain(pixels, corners=corners))
    if model.task == "locate":
        expected["objects"] = [
            {"label": each.label, "x": each.x, "y": each.y}
            | {"confidence": pytest.approx(each.confidence, rel=1e-11)}
            for each in result.objects
        ]
    if model.task == "classify":
        extractor = Extractor(model.features, model.head.vocabulary, start_workers())
        histogram = extractor.extract(
            model.view.apply(straighten(pixels, corners) if corners else pixels)
        )
        expected |= {"bins": digest(histogram.bins), "values": digest(histogram.values)}
    # Only exp and log are the runtime's own, and may differ in the last place.
    for key in {"confidence", "scores", "probabilities", "anomaly"} & set(expected):
        expected[key] = pytest.approx(expected[key], rel=1e-11, abs=1e-12)
    expected["time_ms"] = set(result.time_ms)
    return expected


@pytest.fixture(scope="module")
def site(model_path, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    export_web(model_path, folder)
    return folder


@pytest.fixture(scope="module")
def expected(site, model_path):
    """Python's results for the cases, which this writes into the site."""
    cases, results = [], []
    with (site / "pixels").open("wb") as pixels:
        for index, (model, images) in enumerate(models_with_images(model_path)):
            save_model(model, site / f"{index}.nsvm")
            cases.append({"model": f"{index}.nsvm", "images": []})
            classifier = Classifier(model)
            for image, corners in ((rgba(image), corners) for image, corners in images):
                size = {"width": image.shape[1], "height": image.shape[0]}
                cases[-1]["images"].append({"start": pixels.tell(), "corners": corners, **size})
                pixels.write(image.tobytes())
                results.append(python_result(classifier, image, corners))
    (site / "cases.json").write_text(json.dumps(cases))
    shutil.copy(Path(__file__).with_name("cases.mjs"), site)
    return results


def assert_as_python(text, expected, kernel_sets):
    found = json.loads(text)
    assert kernel_sets <= set(found)
    for kernels, results in found.items():
        for index, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
            assert ours | {"time_ms": set(ours["time_ms"])} == theirs, (kernels, index)


def node(folder, body):
    """What `body` prints, run from another folder."""
    script = f"""import fs from "node:fs";
        const {{ Classifier }} = await import({json.dumps((folder / "edge-nsvm.mjs").as_uri())});
        const url = (name) => new URL(name, {json.dumps(folder.as_uri() + "/")});
        const read = (name) => fs.readFileSync(url(name));
        const print = (value) => console.log(JSON.stringify(value));
        const grey = (w, h) => ({{ data: new Uint8Array(4 * w * h), width: w, height: h }});
        {body}"""
    command = [program("node"), "--input-type=module", "--eval", script]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd="/")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_node_gives_pythons_results(site, expected):
    text = node(site, """print(await (await import(url("cases.mjs"))).runCases(read, "c"));""")
    assert_as_python(text, expected, {"c", "simd128"})


def test_chromium_gives_pythons_results(site, expected):
    with StaticHost(site) as host, browser_tab(f"{host.url}/zones.json") as tab:
        assert_as_python(tab.evaluate(IN_BROWSER), expected, SIMD_KERNELS)


def test_firefox_gives_pythons_results_and_its_page_follows_a_camera(site, expected, tmp_path):
    (site / "firefox.html").write_text(f"""<!doctype html><iframe src="index.html"></iframe><script>
        const post = (body) => fetch("", {{ method: "POST", body }});
        const text = (id) => frames[0].document.getElementById(id)?.textContent;
        const wait = setInterval(async () => {{
            if (!text("time") || !text("offline")) return;
            clearInterval(wait);
            await post(text("time") + " " + text("offline"));
            document.querySelector("iframe").remove();
            post(await {IN_BROWSER}.catch(String));
        }}, 50);</script>""")
    preferences = {
        "media.navigator.streams.fake": True,
        "media.navigator.permission.disabled": True,
        # Firefox calls home on its own. Send that to our host, which refuses it.
        "network.proxy.type": 1,
        "network.proxy.failover_direct": False,
        "network.dns.disabled": True,
    }
    with StaticHost(site) as host:
        for scheme in ("http", "ssl"):
            preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
            preferences[f"network.proxy.{scheme}_port"] = host.server_port
        lines = (f'user_pref("{key}", {json.dumps(value)});' for key, value in preferences.items())
        (tmp_path / "user.js").write_text("\n".join(lines))
        command = [program("firefox-esr"), "--headless", "--no-remote", "--profile", tmp_path]
        with subprocess.Popen(
            [*command, f"{host.url}/firefox.html"],
            env=os.environ | {"HOME": str(tmp_path)},
            start_new_session=True,
        ) as firefox:
            try:
                shown, results = (host.posted.get(timeout=3 * PATIENCE_S) for _ in range(2))
            finally:
                os.killpg(firefox.pid, signal.SIGKILL)
    assert b"ms per frame of 640" in shown and b"works offline now" in shown
    assert_as_python(results, expected, {"simd128"})


@pytest.mark.parametrize("name", ["version-1", "version-2", "balanced-view"])
def test_a_released_model_exports_with_its_scores(name, tmp_path):
    stored = np.load(ROOT / f"tests/released/{name}.npz")
    export_web(ROOT / f"tests/released/{name}.model", tmp_path)
    image = rgba(stored["images"][0])
    image.tofile(tmp_path / "pixels")
    scores = node(
        tmp_path,
        f"""const classifier = await Classifier.load(read("model.nsvm"));
        const image = {{ data: read("pixels"), width: {image.shape[1]}, height: {image.shape[0]} }};
        const {{ scores }} = classifier.classify(image);
        print(classifier.classes.map((name) => scores[name]));""",
    )
    assert scores == pytest.approx(stored["scores"][0], abs=1e-9)


def test_class_names_stay_data(site, model_path):
    names = ("__proto__", '\ufeff"猫"\n</script>', "7")
    save_model(replace(load_model(model_path), classes=names), site / "names.nsvm")
    classes, scores = node(
        site,
        """const classifier = await Classifier.load(read("names.nsvm"));
        print([classifier.classes, classifier.classify(grey(8, 8)).scores]);""",
    )
    assert tuple(classes) == names and set(scores) == set(names)


def test_options_reach_the_engine(site):
    rgba(photo("dots", 20)).tofile(site / "dots")
    labels = node(
        site,
        """const image = { data: read("dots"), width: 160, height: 120 };
        const label = async (options) =>
            (await Classifier.load(read("model.nsvm"), options)).classify(image).label;
        print([await label({ unknown: 0, engine: read("edge-nsvm.wasm") }),
            await label({ unknown: 0, thresholds: { dots: 1 } })]);""",
    )
    assert labels == ["dots", None]


@pytest.mark.parametrize("rotation, flip", [(0, False), (90, False), (270, True)])
def test_the_evidences_corners_are_those_of_the_view_within_the_zone(site, rotation, flip):
    view, corners = View((0.1, 0.2, 0.5, 0.7), rotation, flip), ZONES[2]
    save_model(random_head_model(0, view=view), site / "view.nsvm")
    found = node(
        site,
        f"""const classifier = await Classifier.load(read("view.nsvm"));
        const options = {{ corners: {json.dumps(corners)}, explain: true }};
        print(classifier.classify(grey(256, 256), options).evidence.corners);""",
    )
    y, x = np.mgrid[:256, :256].astype(np.uint8)
    places = view.apply(straighten(np.dstack([x, y, y]), corners))[..., :2] / 255
    np.testing.assert_allclose(found, places[[0, 0, -1, -1], [0, -1, -1, 0]], atol=0.015)


def test_bad_input_is_refused_with_the_cause_and_does_no_harm(site):
    shutil.copy(ROOT / "tests/released/version-1.model", site)
    causes = {
        'Classifier.load("model.nsvm")': "takes the bytes",
        "Classifier.load(model.subarray(0, 5000))": "truncated",
        "Classifier.load(new ArrayBuffer(0))": "not an edge-nsvm model",
        'Classifier.load(read("index.html"))': "not an edge-nsvm model",
        'Classifier.load(read("version-1.model"))': "export it again",
        "Classifier.load(model, { unknown: 0.6 })": "from 0 to 0.5",
        "Classifier.load(model, { thresholds: { cats: 0.5 } })": "no class 'cats'",
        'Classifier.load(model, { kernels: "avx2" })': "no kernels 'avx2'",
        "classifier.classify()": "{data, width, height}",
        "classifier.classify(grey(0, 4))": "sides from 1",
        "classifier.classify({ ...grey(3, 4), width: 4 })": "64 bytes of RGBA",
        "classifier.classify(grey(9, 9), { corners: [0, 0, 1, 1] })": "four pairs",
        "classifier.classify(grey(9, 9), { corners: [[0, 0], [9, 0], [9, 9], [0, 9]] })": "lie in",
    }
    *messages, before, after = node(
        site,
        f"""const model = read("model.nsvm"), classifier = await Classifier.load(model);
        const before = classifier.classify(grey(50, 50)).scores, messages = [];
        for (const call of [{", ".join(f"async () => {call}" for call in causes)}])
            messages.push(await call().then(() => "accepted", (error) => error.message));
        classifier.classify(grey(4000, 3000));
        print([...messages, before, classifier.classify(grey(50, 50)).scores]);""",
    )
    assert [(m, c) for m, c in zip(messages, causes.values(), strict=True) if c not in m] == []
    assert before == after


def test_a_counter_takes_any_polygon_and_zones_share_its_pass(site):
    save_model(model := random_head_model(2), site / "counter.nsvm")
    rgba(image := photo("dots", 20)).tofile(site / "dots")
    shapes = [
        ((0, 0), (1, 0), (0, 1)),
        ((0.1, 0.1), (0.9, 0.1), (0.5, 0.5), (0.9, 0.9), (0.1, 0.9)),
    ]
    found = node(
        site,
        f"""const classifier = await Classifier.load(read("counter.nsvm"));
        const zones = {json.dumps([{"corners": corners} for corners in shapes])};
        const image = {{ data: read("dots"), width: 160, height: 120 }};
        print(classifier.classifyZones(image, zones));""",
    )
    expected = [Classifier(model).classify(image, corners=corners).counts for corners in shapes]
    assert [result["counts"] for result in found] == expected and expected[0] != expected[1]
    assert "cells" not in found[1]["time_ms"]
