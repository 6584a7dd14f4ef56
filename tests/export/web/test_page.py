"""The exported page in Chromium, at a phone's size, with a video as its camera."""

import io
import re
import shutil
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from edge_nsvm import Classifier, View, load_model, read_image, save_model
from edge_nsvm.export.web import export_web
from edge_nsvm.export.web.wasm import ASSETS
from edge_nsvm.zones import Zone
from tests.engine.random_heads import random_head_model
from tests.export import scenes
from tests.support import photo, real_data
from tests.support.static_host import StaticHost
from tests.web.pages import PHONE, chromium, open_tab

pytestmark = pytest.mark.slow

INSECURE_NAME = "phone.test"
SUFFIXES = (".js", ".mjs", ".wasm", ".nsvm", ".json", ".webmanifest", ".png")
PAINTED = """(canvas) => canvas.getContext("2d")
    .getImageData(0, 0, canvas.width, canvas.height).data.some((byte) => byte)"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its camera shows stripes, on a page that has the permission."""
    video = tmp_path_factory.mktemp("camera") / "stripes.y4m"
    frames = [cv2.cvtColor(photo("stripes", seed), cv2.COLOR_BGR2YUV_I420) for seed in range(3)]
    header = b"YUV4MPEG2 W160 H120 F5:1 Ip A1:1 C420jpeg\n"
    video.write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    with chromium(
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={video}",
        "--deny-permission-prompts",
        "--no-proxy-server",
        f"--host-resolver-rules=MAP {INSECURE_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ) as launched:
        yield launched


def choose(tab, image):
    content = image if isinstance(image, bytes) else cv2.imencode(".png", image)[1].tobytes()
    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Choose photo").tap()
    chooser.value.set_files({"name": "shot.png", "mimeType": "image/png", "buffer": content})


def fits_the_screen(tab):
    return tab.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def test_it_follows_the_back_camera_then_works_offline_and_takes_a_new_export(
    browser, model_path, tmp_path
):
    folder, renamed = tmp_path / "my apps/door", tmp_path / "renamed.nsvm"
    files = export_web(model_path, folder)
    save_model(replace(load_model(model_path), classes=("a", "b", "c")), renamed)
    with closing(browser.new_context(permissions=["camera"], **PHONE)) as context:
        tab, asked = context.new_page(), []
        context.on("request", lambda request: asked.append((request.method, request.url)))

        def shows(label):
            tab.goto(link)
            expect(tab.locator("#label")).to_have_text(label)

        with StaticHost(tmp_path) as host:
            link = f"{host.url}/my%20apps/door/"
            shows("stripes")
            expect(tab.locator("#time")).to_have_text(re.compile(r"\d\.\d ms per frame of 160×120"))
            expect(tab.locator("#offline")).to_contain_text("works offline")
            track = "document.querySelector('video').srcObject.getTracks()[0]"
            assert "environment" in str(tab.evaluate(f"{track}.getConstraints().facingMode"))
            assert tab.locator("#heat").evaluate(PAINTED) and fits_the_screen(tab)
            faults = context.new_cdp_session(tab).send("Page.getInstallabilityErrors")
            assert {each["errorId"] for each in faults["installabilityErrors"]} <= {"in-incognito"}
        shows("stripes")
        choose(tab, photo("dots", 3))
        expect(tab.locator("#label")).to_have_text("dots")
        assert tab.evaluate("document.querySelector('video').srcObject") is None

        export_web(renamed, folder)
        with StaticHost(tmp_path, port=host.server_port):
            shows("c")
        shows("c")
    assert set(asked) <= {("GET", link + name) for name in ("", *files)}


def test_a_refused_camera_is_explained_and_photos_work_whatever_the_mime_types(
    browser, model_path, tmp_path
):
    names = ("<img src=x onerror=alert(1)>", "__proto__" + "w" * 80, "</script>&amp;")
    save_model(replace(load_model(model_path), classes=names), tmp_path / "names.nsvm")
    export_web(tmp_path / "names.nsvm", tmp_path / "web", title="<b>$door</b>")
    types, headers = dict.fromkeys(SUFFIXES, "text/plain"), {"X-Content-Type-Options": "nosniff"}
    with (
        StaticHost(tmp_path, types, headers) as host,
        open_tab(browser, f"{host.url}/web/index.html", **PHONE) as tab,
    ):
        expect(tab.locator("#notice")).to_contain_text("refused. Allow it")
        expect(tab.locator("#offline")).to_contain_text("serve offline.js as JavaScript")
        expect(tab.locator("h1")).to_have_text("<b>$door</b>")
        for pattern, name in zip(("checks", "dots"), names, strict=False):
            choose(tab, photo(pattern, 3))
            expect(tab.locator("#label")).to_have_text(name)
        expect(tab.locator("#rows li :first-child")).to_have_text(list(names))
        assert fits_the_screen(tab)
        choose(tab, photo("dots", 3) * 0)
        expect(tab.locator("#label")).to_have_text("Unknown")
        choose(tab, b"no picture")
        expect(tab.locator("#notice")).to_contain_text("cannot read shot.png")
        expect(tab.locator("#verdict")).to_be_hidden()


def test_without_https_it_says_so_and_shows_a_photos_zones_with_all_three_tasks(
    browser, model_path, tmp_path
):
    for name, counted in (("parts", 2), ("defects", 0)):
        save_model(random_head_model(counted), tmp_path / name)
    zones = [
        Zone.from_crop("<i>tray</i>", (0, 0, 0.9, 0.9), tmp_path / "parts"),
        Zone.from_crop("all", (0, 0, 1, 1)),
        Zone("part", ((0.5, 0.4), (1, 0.5), (0.9, 1), (0.4, 0.9)), tmp_path / "defects"),
    ]
    export_web(model_path, tmp_path / "web", zones=zones)
    image = photo("dots", 3)
    tray, whole, part = (
        Classifier(zone.model or model_path).classify(image, corners=zone.corners) for zone in zones
    )
    counts = ", ".join(f"{count} {name}" for name, count in tray.counts.items() if count)
    assert counts
    with StaticHost(tmp_path / "web") as host:
        link = f"http://{INSECURE_NAME}:{host.server_port}/"
        with open_tab(browser, link, **PHONE) as tab:
            expect(tab.locator("#notice")).to_contain_text("https://")
            choose(tab, image)
            expect(tab.locator("#rows bdi")).to_have_text(
                ["<i>tray</i>", counts, "all", whole.label, "part", part.label]
            )
            tab.get_by_role("button", name="Evidence").tap()
            assert all(tab.locator(canvas).evaluate(PAINTED) for canvas in ("#heat", "#marks"))
            (tmp_path / "web/model.nsvm").unlink()
            tab.reload()
            expect(tab.locator("#notice")).to_contain_text("model.nsvm: cannot read")


UPDATE_FAILS = """async () => {
    const registration = await navigator.serviceWorker.getRegistration();
    const worker = (await registration.update()).installing;
    while (worker && !["redundant", "activated"].includes(worker.state))
        await new Promise((resolve) => (worker.onstatechange = resolve));
    return worker?.state !== "activated";
}"""


@pytest.mark.parametrize("fault", ["old model", "half a model", "maintenance page"])
def test_an_update_that_is_not_whole_leaves_the_offline_copy(browser, model_path, tmp_path, fault):
    folder, renamed = tmp_path / "web", tmp_path / "renamed.nsvm"
    old = export_web(model_path, folder)["model.nsvm"]
    save_model(replace(load_model(model_path), classes=("a", "b", "c")), renamed)
    with closing(browser.new_context(permissions=["camera"], **PHONE)) as context:
        tab = context.new_page()
        with StaticHost(folder) as host:
            tab.goto(host.url)
            expect(tab.locator("#offline")).to_contain_text("works offline")
            new = export_web(renamed, folder, zones=[Zone.from_crop("all", (0, 0, 1, 1))])
            name, content = {
                "old model": ("model.nsvm", old),
                "half a model": ("model.nsvm", new["model.nsvm"][:5000]),
                "maintenance page": ("index.html", b"<h1>Back soon</h1>"),
            }[fault]
            (folder / name).write_bytes(content)
            tab.reload()
            assert tab.evaluate(UPDATE_FAILS)
        tab.reload()
        expect(tab.locator("#label")).to_have_text("stripes")
        (folder / name).write_bytes(new[name])
        with StaticHost(folder, port=host.server_port):
            tab.reload()
            expect(tab.locator("#label")).to_have_text("1 c")
        assert len(tab.evaluate("caches.keys()")) == 1


def test_a_first_visit_never_runs_new_zones_with_an_old_model(browser, model_path, tmp_path):
    export_web(model_path, tmp_path, zones=[Zone.from_crop("all", (0, 0, 1, 1))])
    shutil.copy(model_path, tmp_path / "model.nsvm")
    with StaticHost(tmp_path) as host, open_tab(browser, f"{host.url}/", **PHONE) as tab:
        expect(tab.locator("#notice")).to_contain_text("of another export")


def test_frames_without_callbacks_are_shown_with_the_crop_and_a_stall_is_told(
    browser, model_path, tmp_path
):
    save_model(replace(load_model(model_path), view=View((0, 0, 0.9, 0.9))), tmp_path / "crop")
    export_web(tmp_path / "crop", tmp_path)
    with (
        StaticHost(tmp_path) as host,
        closing(browser.new_context(permissions=["camera"], **PHONE)) as context,
    ):
        tab = context.new_page()
        tab.add_init_script("HTMLVideoElement.prototype.requestVideoFrameCallback = () => {}")
        tab.goto(host.url)
        expect(tab.locator("#verdict")).to_be_visible()
        assert tab.locator("#marks").evaluate(PAINTED)
        tab.evaluate("document.querySelector('video').srcObject = new MediaStream()")
        expect(tab.locator("#notice")).to_contain_text("gives no picture")
        expect(tab.locator("#verdict")).to_be_hidden()


@pytest.fixture
def page_reads(browser, tmp_path):
    """The BGR pixels that the page's reader makes of a file in `tmp_path`, or None."""
    script = "".join((ASSETS / name).read_text() for name in ("edge-nsvm.mjs", "photo.js"))
    (tmp_path / "index.html").write_text(f"""<script type="module">{script}
        window.post = async ([name, levels]) => {{
            const image = await readPhoto(await (await fetch(name)).blob(), levels).catch(() => 0);
            await fetch("", {{ method: "POST", body: image.data ?? "" }});
            return image && [image.height, image.width, 4];
        }}</script>""")
    with StaticHost(tmp_path) as host, open_tab(browser, f"{host.url}/") as tab:

        def read(content, levels=None):
            (path := tmp_path / f"{hash(content)}").write_bytes(content)
            shape, pixels = tab.evaluate("post", [path.name, levels]), host.posted.get()
            return path, np.frombuffer(pixels, np.uint8).reshape(shape)[
                ..., 2::-1
            ] if shape else None

        yield read


def encoded(image, kind, orientation=1, **options):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(image).save(file, kind, exif=exif, **options)
    return file.getvalue()


def test_a_photo_has_the_pixels_that_run_reads(page_reads):
    rgb = photo("dots", 3)
    alpha = photo("stripes", 3)[..., :1] // 128 * 200
    exact = {"lossless": True, "exact": True}
    thermal = encoded(rgb[..., 0].astype(np.uint16) + 29_440, "PNG")
    cases = [
        *((encoded(rgb, "WEBP", turn, **exact), None) for turn in range(1, 9)),
        *((encoded(rgb, kind, 6), None) for kind in ("PNG", "JPEG")),
        *((encoded(np.dstack([ink, alpha]), kind, **exact), None)
          for ink in (rgb, rgb * 0) for kind in ("PNG", "WEBP")),
        (thermal, None),
        (thermal, (29_000.5, 30_000)),
        (cv2.imencode(".png", rgb.astype(np.uint16) * 3)[1].tobytes(), None),
    ]  # fmt: skip
    for index, (content, levels) in enumerate(cases):
        path, pixels = page_reads(content, levels)
        assert np.array_equal(pixels, read_image(path, levels=levels)), index


def test_all_of_pngsuite_has_the_pixels_that_run_reads(page_reads):
    for path in sorted(real_data("formats/pngsuite").glob("*.png")):
        assert np.array_equal(page_reads(path.read_bytes())[1], read_image(path)), path.name


def test_a_large_photo_is_reduced_as_run_reduces_it_and_a_cut_one_is_refused(page_reads):
    content = encoded(cv2.resize(photo("dots", 3), (2601, 1951)), "JPEG", 6, quality=90)
    path, pixels = page_reads(content)
    assert pixels.shape == (1301, 976, 3)
    assert cv2.absdiff(pixels.copy(), read_image(path)).mean() < 0.6
    for whole in (content, encoded(photo("dots", 3), "PNG")):
        assert page_reads(whole[: len(whole) // 2])[1] is None


SHOW = """async (png) => {
    const picture = await createImageBitmap(new Blob([Uint8Array.from(png)]));
    clearInterval(window.filming);
    window.filming = setInterval(() => camera.getContext("2d").drawImage(picture, 0, 0), 50);
}"""
CANVAS_CAMERA = """
    window.camera = Object.assign(document.createElement("canvas"), { width: 320, height: 240 });
    navigator.mediaDevices.getUserMedia = async () => camera.captureStream();"""


def test_it_shows_a_meter_tells_the_views_apart_and_remembers_one_accepted(browser, tmp_path):
    scene = scenes.meter(tmp_path)
    export_web(scene.model, tmp_path / "web", zones=scene.zones)
    with StaticHost(tmp_path / "web") as host, closing(browser.new_context(**PHONE)) as context:
        tab = context.new_page()
        tab.add_init_script(CANVAS_CAMERA)

        def film(index):
            tab.evaluate(SHOW, cv2.imencode(".png", scene.frames[index])[1].ravel().tolist())

        tab.goto(host.url)
        film(10)
        expect(tab.locator("#readings bdi")).to_have_text(['water "1"', "4.10 m³"])
        expect(tab.locator("#view")).to_be_hidden()
        film(20)
        expect(tab.locator("#view")).to_contain_text("is lost")
        expect(tab.locator("#label")).to_have_text("3 unknown")
        film(13)
        expect(tab.locator("#view")).to_contain_text("has moved")
        assert fits_the_screen(tab)
        tab.get_by_role("button", name="Accept this view").tap()
        expect(tab.locator("#view")).to_be_hidden()
        tab.reload()
        film(14)
        expect(tab.locator("#rows li :last-child")).to_have_text(list("410"))
        expect(tab.locator("#view")).to_be_hidden()
        tab.evaluate("const now = performance.now.bind(performance), start = now();"
                     "performance.now = () => start + 100 * (now() - start); 0")  # fmt: skip
        expect(tab.locator("#view")).to_contain_text("is frozen")
