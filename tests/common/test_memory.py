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
from tests.support import COMMAND, edge_nsvm, photo, real_data

# Reports the peak as the kernel counted it. It is small, as a child's count starts at its parent's.
WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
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


@pytest.mark.parametrize("kind", ["photos", "large photos", "video", "camera"])
def test_the_least_budget_that_run_names_is_accepted_kept_and_not_lavish(kind, model_path, request):
    if kind.endswith("photos"):
        inputs = [request.getfixturevalue(kind.replace(" ", "_"))]
    else:
        inputs = [*["--camera"] * (kind == "camera"), real_data("videos/bottle-detection.mp4")]
    run = ["run", *inputs, "-m", model_path, "--frames", 30, "--memory-budget"]
    refused = edge_nsvm(*run, "8M")
    assert (refused.returncode, refused.stdout) == (1, "")
    least = re.search(r"--memory-budget (\d+M)", refused.stderr)[1]
    peak = int(python(WATCHER, *COMMAND, *run, least))
    assert 0.7 * parse_size(least) < peak <= parse_size(least)
