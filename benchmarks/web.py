"""The web export in Chromium, against MobileNetV2 on LiteRT.js and against the native engine."""

import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from time import perf_counter

import click
import cv2
import numpy as np

from edge_nsvm.benchmarks.peers import MOBILENET_V2
from edge_nsvm.benchmarks.result_page import table, write_report
from edge_nsvm.benchmarks.sets import pixels_of, sample
from edge_nsvm.cli import run_command
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.devices.cache import cached
from edge_nsvm.devices.programs import find_program, run_program
from edge_nsvm.engine.kernels import available_kernels
from edge_nsvm.export.web.site import download_bytes, export_web
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.models.file import FORMAT_VERSION, save_model
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.training import train
from edge_nsvm.training.data.folders import read_classes
from edge_nsvm.training.tasks.classify.profiles import BALANCED

LITERT = "@litertjs/core@2.5.3"
PEER = "int8 MobileNetV2 on LiteRT.js"
CLASSES = ("cardboard", "glass", "metal")
ROUNDS = 15
_PAGE = """<!doctype html><script type="importmap">{"imports": {
    "@litertjs/wasm-utils": "./node_modules/@litertjs/wasm-utils/dist/index.js"}}</script>"""
_SET_UP = """async (peerName) => {
  const bytes = async (name) => new Uint8Array(await (await fetch(name)).arrayBuffer());
  const { Classifier } = await import("./site/edge-nsvm.mjs");
  const litert = await import("./node_modules/@litertjs/core/dist/index.js");
  await litert.loadLiteRt("node_modules/@litertjs/core/wasm/");
  const peer = await litert.loadAndCompile("peer.tflite", {
    accelerator: "wasm", cpuOptions: { numThreads: 1 } });
  const [large, small] = [await bytes("large"), await bytes("small")];
  const nth = (all, size, i) => all.subarray(i * size, (i + 1) * size);
  const contenders = { [peerName]: async (i) => {
    const input = new litert.Tensor(nth(small, 224 * 224 * 3, i), [1, 224, 224, 3]);
    const [output] = await peer.run(input);
    await output.data();
    input.delete(), output.delete();
  } };
  const model = await bytes("site/model.nsvm"), best = (await Classifier.load(model)).kernels;
  for (const kernels of new Set([best, "simd128", "c"])) {
    const classifier = await Classifier.load(model, { kernels });
    contenders[`Chromium, \\`${kernels}\\``] = (i) => classifier.classify(
      { data: nth(large, 640 * 480 * 4, i), width: 640, height: 480 });
  }
  window.round = async (frames) => {
    const times = {};
    for (const [name, work] of Object.entries(contenders)) {
      await work(frames - 1);
      times[name] = [];
      for (let i = 0; i < frames; i++) {
        const start = performance.now();
        await work(i);
        times[name].push(performance.now() - start);
      }
    }
    return times;
  };
}"""


class _Isolated(SimpleHTTPRequestHandler):
    """An isolated page gets a clock of 5 µs, not 100."""

    def end_headers(self) -> None:
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()


def _train(photos: Path, folder: Path) -> None:
    for name in CLASSES:
        (folder / "photos" / name).mkdir(parents=True)
        for path in sorted((photos / name).iterdir())[:50]:
            shutil.copy(path, folder / "photos" / name)
    save_model(train(folder / "photos", profile="balanced").model, folder / "model.nsvm")
    shutil.rmtree(folder / "photos")


def _median_times_ms(root: Path, frames: Sequence[Pixels]) -> tuple[dict[str, float], str]:
    """With Chromium's version. Contenders take turns, so the machine's drift reaches them all."""
    with needs_extra("test"):
        from playwright.sync_api import sync_playwright
    kernels = "avx2" if "avx2" in available_kernels() else available_kernels()[0]
    native = Classifier(root / "site/model.nsvm", kernels=kernels)
    times: dict[str, list[float]] = defaultdict(list)
    host = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Isolated, directory=str(root)))
    threading.Thread(target=host.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        tab = browser.new_page()
        tab.goto(f"http://127.0.0.1:{host.server_port}")
        tab.evaluate(_SET_UP, PEER)
        # Browsers optimise the code that has proved hot, in the background.
        for _ in range(3):
            tab.evaluate("round", len(frames))
        for _ in range(ROUNDS):
            for name, spent in tab.evaluate("round", len(frames)).items():
                times[name] += spent
            native.classify(frames[-1][..., :3], rgb=True)
            for frame in frames:
                start = perf_counter()
                native.classify(frame[..., :3], rgb=True)
                times[f"Python, `{kernels}`"].append(1e3 * (perf_counter() - start))
        return {name: median(spent) for name, spent in times.items()}, browser.version


def _report(times: Mapping[str, float], version: str, files: Mapping[str, bytes]) -> str:
    *_, native_ms = times.values()
    rows = [
        (name, f"{ms:.2f}", f"{times[PEER] / ms:.1f}×", f"{ms / native_ms:.1f}×")
        for name, ms in times.items()
    ]
    sizes = {f"`{name}`": (len(each), download_bytes(each)) for name, each in files.items()}
    sizes["The whole folder"] = tuple(np.sum(list(sizes.values()), 0))
    kib = [(name, *(f"{size / 1024:.1f}" for size in both)) for name, both in sizes.items()]
    return "\n\n".join(
        [
            "## Frame to label",
            f"A three-class `balanced` model, in headless Chromium {version} on one thread. These "
            "are wall times on this computer, not a phone's. Ours start from a 640×480 RGBA array, "
            "and include its copy into WebAssembly's memory and the resize. The peer "
            f"(`{LITERT}`, XNNPACK with relaxed SIMD) is handed RGB that is already 224×224. "
            "The first kernels are those that Chromium gets, `simd128` are for browsers without "
            "relaxed SIMD, and `c` is the plain code as the compiler vectorised it.",
            table(("", "Median ms", "Faster than the peer by", "Slower than Python by"), rows),
            "## Download",
            f"The same model, taught from 50 TrashNet photos each of {', '.join(CLASSES)}.",
            table(("File", "KiB", "KiB under `gzip -6`"), kib) + "\n",
        ]
    )


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=click.Path(path_type=Path), default="docs/results/web.md")
def main(data: Path, output: Path) -> None:
    """DATA holds trashnet/ and tflite/. It needs Chromium, and npm to install the peer."""
    photos = data / "trashnet/train"
    inputs = (photos.resolve(), BALANCED.features, FORMAT_VERSION)
    model = cached("web-model", inputs, lambda folder: _train(photos, folder)) / "model.nsvm"
    tests = pixels_of(sample(read_classes(data / "trashnet", "test"), 12))
    frames = [
        np.asarray(cv2.cvtColor(cv2.resize(photo, (640, 480)), cv2.COLOR_BGR2RGBA), np.uint8)
        for photo in tests
    ]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        files = export_web(model, root / "site")
        install = partial(run_program, "npm", "install", "--ignore-scripts", LITERT, "--prefix")
        (root / "node_modules").symlink_to(cached("litert", LITERT, install) / "node_modules")
        shutil.copy(data / "tflite" / MOBILENET_V2, root / "peer.tflite")
        (root / "index.html").write_text(_PAGE)
        np.array(frames).tofile(root / "large")
        np.array([cv2.resize(each[..., :3], (224, 224)) for each in frames]).tofile(root / "small")
        times, version = _median_times_ms(root, frames)
    write_report(output, "The web export", "web DATA", _report(times, version, files))


if __name__ == "__main__":
    run_command(main)
