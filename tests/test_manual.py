"""Every Python block of the manual, as written. A page's blocks run in order, and share names."""

import re
import shutil
import textwrap

import cv2
import pytest

from edge_nsvm import load_model, save_model
from edge_nsvm.export.tflite.convert import tflite_bytes
from tests.backbone.networks import network
from tests.engine.random_heads import random_head_model
from tests.support import PATTERNS, ROOT, photo, write_photos

BLOCK = re.compile(r"^( *)```python\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
PAGES = [
    str(path.relative_to(ROOT))
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if BLOCK.search(path.read_text("utf-8"))
]


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory, model_path):
    """The files that the examples name. Add to them here."""
    folder = tmp_path_factory.mktemp("manual")
    write_photos(folder / "photos", count=4)
    write_photos(folder / "test-photos", count=2, first_seed=20)
    for name in ("new.jpg", "photo.jpg"):
        cv2.imwrite(str(folder / name), photo("dots", 30))
    video = cv2.VideoWriter(
        str(folder / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, (160, 120)
    )
    for pattern in PATTERNS * 3:
        video.write(photo(pattern, 30))
    video.release()
    shutil.copy(model_path, folder / "model.nsvm")
    (folder / "model.tflite").write_bytes(tflite_bytes(load_model(model_path), None))
    (folder / "backbone.tflite").write_bytes(network(dtype="uint8"))
    save_model(random_head_model(3), folder / "counter.nsvm")
    save_model(random_head_model(0), folder / "inspector.nsvm")
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_as_written(page, readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "reader"))
    text, names = (ROOT / page).read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front, so that a traceback names the page's own line.
        code = "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        exec(compile(code, ROOT / page, "exec"), names)


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)}

    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / (file or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
