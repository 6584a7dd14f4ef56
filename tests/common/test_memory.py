import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.memory import MIB, format_size, parse_size
from tests.cameras.clips import encode, joined, marked
from tests.support import COMMAND, edge_nsvm, photo, real_data

# Reports the peak as the kernel counted it. It is small, as a child's count starts at its parent's.
WATCHER = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(done.returncode, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def python(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], text=True)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        *((text, 96 * MIB) for text in ("96M", "96m", "96MB", " 96 MiB ", "98304K")),
        ("1.5G", 1536 * MIB),
        ("4096", 4096),
    ],
)
def test_sizes_are_read_as_people_type_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "M", "-5M", "96X", "1,5G", "nan", "9" * 400])
def test_anything_else_is_refused_with_an_example(text):
    with pytest.raises(EdgeNsvmError, match="96M"):
        parse_size(text)


@given(st.integers(0, 1 << 40))
def test_a_printed_size_is_never_too_small(size):
    assert size <= parse_size(format_size(size)) < size + MIB


def test_the_peak_is_this_programs_and_outlasts_a_free():
    ballast = np.ones(200 * MIB, np.uint8)
    script = (
        "from edge_nsvm.common.memory import *\n"
        "before = peak_bytes(); b'x' * (50 * MIB); print(before, peak_bytes(), resident_bytes())"
    )
    before, peak, resident = map(int, python(script).split())
    assert before < ballast.nbytes
    assert peak - resident > 45 * MIB


@pytest.fixture(scope="module")
def large_photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    kinds = [(".jpg", 2300, []), (".jpg", 8660, []), (".png", 2400, []), (".jpg", 2200, [])]
    kinds += [(".jpg", 2600, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]), (".jpg", 2300, [])]
    for number, (suffix, width, options) in enumerate(kinds):
        pixels = cv2.resize(
            photo("dots", 0), (width, width * 2 // 3), interpolation=cv2.INTER_NEAREST
        )
        cv2.imwrite(str(folder / f"{number}{suffix}"), pixels, options)
    return folder


def least_budget(*run):
    refused = edge_nsvm(*run, "--memory-budget", "8M")
    assert (refused.returncode, refused.stdout) == (1, "")
    return re.search(r"--memory-budget (\d+M)", refused.stderr)[1]


def watched(*run):
    """The exit status, the peak, and what was said."""
    done = subprocess.run(
        [sys.executable, "-c", WATCHER, *COMMAND, *map(str, run)], capture_output=True, text=True
    )
    return *map(int, done.stdout.split()), done.stderr


def deep_clip(path, width, height, **settings):
    """With all 16 reference frames in use."""
    options = {"preset": "ultrafast", "x264-params": "ref=16:scenecut=0"}
    frames = (marked(10 * n, width, height) for n in range(20))
    return encode(path, frames, options=options, **settings)


@pytest.fixture
def ten_bits(tmp_path):
    return deep_clip(tmp_path / "deep.mp4", 1280, 720, pix_fmt="yuv422p10le")


@pytest.fixture
def growing(tmp_path):
    parts = deep_clip(tmp_path / "a.ts", 160, 120), deep_clip(tmp_path / "b.ts", 1280, 720)
    # Longer than FFmpeg looks ahead on opening.
    return joined(tmp_path / "growing.ts", *[parts[0]] * 4, parts[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["photos", "large photos", "video", "camera", "ten bits", "growing"]
)
def test_the_least_budget_that_run_names_is_accepted_kept_and_not_lavish(kind, model_path, request):
    if kind in ("video", "camera"):
        clip = real_data("videos/bottle-detection.mp4")
        inputs = [*["--camera"] * (kind == "camera"), clip, "--frames", 30]
    else:
        inputs = [request.getfixturevalue(kind.replace(" ", "_"))]
    run = ["run", *inputs, "-m", model_path]
    least = least_budget(*run)
    status, peak, _ = watched(*run, "--memory-budget", least)
    assert status == 0
    assert 0.7 * parse_size(least) < peak <= parse_size(least)


@pytest.mark.slow
def test_a_camera_that_outgrows_the_budget_stops_inside_it_and_says_why(model_path, tmp_path):
    small = encode(tmp_path / "a.ts", [marked(0, 160, 120)] * 600, fps=100)
    large = encode(tmp_path / "b.ts", [marked(0, 3840, 2160)], options={"preset": "ultrafast"})
    run = ["run", "--camera", joined(tmp_path / "both.ts", small, large), "-m", model_path]
    least = least_budget(*run)
    status, peak, said = watched(*run, "--memory-budget", least)
    assert status == 1
    assert "have grown from 160×120 to 3840×2160, and a memory budget of" in said
    assert peak <= parse_size(least)
