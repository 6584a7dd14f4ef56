"""The exported library on bare cores under QEMU. A Cortex-M traps unaligned accesses."""

import re
import shutil
from functools import cache
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge_nsvm import Classifier, load_model
from edge_nsvm.benchmarks.microcontrollers.__main__ import mobilenet_multiply_adds
from edge_nsvm.benchmarks.microcontrollers.emulation import CORES, SENSE, Firmware, Job, to_rgb565
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.microcontrollers.footprint import STACK_BYTES, FrameLayout
from edge_nsvm.engine.kernels import start_workers
from edge_nsvm.export.c import export_c
from edge_nsvm.features.extractor import Extractor
from edge_nsvm.pictures.frames import YuvPlanes
from edge_nsvm.pictures.images import read_image
from edge_nsvm.training import train
from tests.engine.driver import run
from tests.engine.test_portability import ALLOWED
from tests.export.c.library import zones_of_every_kind
from tests.support import program, real_data

pytestmark = pytest.mark.slow

ARM = ("Cortex-M0+", "Cortex-M4", "Cortex-M55")
RUN = (*ARM, "RV32IMAC")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """`tiny`, taught on four real photos of each of six classes, among zones of other models."""
    folder, data = tmp_path_factory.mktemp("cortex-m"), real_data("trashnet")
    for name in (data / "train").iterdir():
        (folder / "photos" / name.name).mkdir(parents=True)
        for path in sorted(name.iterdir())[:4]:
            (folder / "photos" / name.name / path.name).symlink_to(path)
    tiny, zones = train(folder / "photos", profile="tiny").model, zones_of_every_kind(folder)
    needs = export_c(tiny, folder / "library", zones=zones, size=(96, 96))
    models = [tiny, *(load_model(zone.model) for zone in zones if zone.model)]
    photos = [read_image(min(name.iterdir())) for name in sorted((data / "test").iterdir())]

    @cache
    def firmware(core):
        program(f"{CORES[core].triplet}-gcc"), program(CORES[core].qemu)
        return Firmware.build(folder / "library", CORES[core], folder / core)

    return SimpleNamespace(**locals())


def camera_frames(bgr):
    """Each format's bytes, and the picture that they stand for."""
    packed, rounded = to_rgb565(bgr)
    y, v, u = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb))
    yield "rgb565_be", packed, rounded
    yield "rgb565", np.frombuffer(packed, "u2").byteswap().tobytes(), rounded
    yield "rgb", bgr[..., ::-1].tobytes(), bgr
    yield "bgra", cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA).tobytes(), bgr
    yield "grey", y.tobytes(), y
    chroma = np.dstack([v[::2, ::2], u[::2, ::2]])
    yield "nv21", y.tobytes() + chroma.tobytes(), YuvPlanes(y, u[::2, ::2], v[::2, ::2])
    if bgr.shape[1] % 2 == 0:
        pairs = np.dstack([y[:, ::2], u[:, ::2], y[:, 1::2], v[:, ::2]])
        yield "yuyv", pairs.tobytes(), YuvPlanes(y, u[:, ::2], v[:, ::2])


def cases(library):
    """A job's fields, and its picture."""
    small = [cv2.resize(photo, (96, 96), interpolation=cv2.INTER_AREA) for photo in library.photos]
    noise = 255 * np.random.default_rng(0).integers(0, 2, (94, 94, 3), np.uint8)
    for bgr in (*small, library.photos[0], noise, noise * 0 + 255, noise[:1, :1], noise[:9, :17]):
        name, content, image = next(camera_frames(bgr))
        yield {"frame": FrameLayout(*bgr.shape[1::-1], name), "content": content}, image
    odd = cv2.resize(library.photos[1], (83, 61))
    for bgr in (small[2], odd):
        for index, (name, content, image) in enumerate(camera_frames(bgr)):
            frame = FrameLayout(*bgr.shape[1::-1], name)
            yield {"frame": frame, "content": content, "offset": index % 4}, image
    for zone in range(len(library.zones)):
        for bgr, kind, offset in ((small[3], 0, 0), (noise, 2, 1), (odd, 5, 3)):
            name, content, image = list(camera_frames(bgr))[kind]
            fields = {"zone": zone, "model": max(zone - 1, 0), "offset": offset, "content": content}
            yield {"frame": FrameLayout(*bgr.shape[1::-1], name), **fields}, image


@pytest.mark.parametrize(
    ("core", "kernels"), [(name, each) for name in RUN for each in CORES[name].kernels]
)
def test_a_core_gives_pythons_histograms_and_verdicts(library, core, kernels):
    index = CORES[core].kernels.index(kernels)
    jobs, images = zip(*((Job(**f, kernels=index), i) for f, i in cases(library)), strict=True)
    outcomes, objects = library.firmware(core).run(jobs), 0
    for job, image, outcome in zip(jobs, images, outcomes, strict=True):
        model = library.models[job.model]
        corners = library.zones[job.zone].corners if job.zone >= 0 else None
        case = f"{job.frame}, zone {job.zone}"
        assert outcome.kernels == kernels
        if model.task == "classify":
            words = Extractor(
                model.features, model.head.vocabulary, start_workers(), view=model.view
            )
            bins, values = words.run(image, corners=corners).histogram()
            assert outcome.has(SimpleNamespace(bins=bins, values=values)), case
        result = Classifier(model).classify(image, corners=corners)
        assert (*model.classes, None)[outcome.label] == result.label, case
        scores = list(result.scores.values())
        assert outcome.scores == pytest.approx(scores, rel=1e-4, abs=1e-4), case
        found = [(model.classes.index(o.label), o.x, o.y, o.confidence) for o in result.objects]
        assert outcome.objects == pytest.approx(np.reshape(found, (-1, 4)), abs=1e-5), case
        objects += len(found)
        assert outcome.stack_bytes <= STACK_BYTES
        if job.frame == library.needs.frame:
            assert outcome.arena_bytes <= library.needs.arena_bytes
    assert objects
    assert library.firmware(core).flash_bytes() <= library.needs.flash_bytes


@pytest.mark.parametrize("core", RUN)
def test_a_sensor_runs_in_the_memory_and_stack_that_are_printed(library, core):
    packed, rounded = to_rgb565(cv2.resize(library.photos[0], (96, 96)))
    job = Job(library.needs.frame, packed, len(library.models) - 1, SENSE, offset=1)
    (outcome,) = library.firmware(core).run([job])
    scores = Classifier(library.models[-1]).classify(rounded).scores
    assert outcome.scores == pytest.approx(list(scores.values()), abs=1e-4)
    assert outcome.stack_bytes <= STACK_BYTES


def test_the_m4_is_as_fast_where_the_compiler_ignores_the_pragma_that_unrolls(library, tmp_path):
    """As GCC 7 does, with which Arduino builds at -Os."""
    source = shutil.copytree(library.folder / "library", tmp_path / "library")
    base = (source / "src/nsvm_base.h").read_text()
    (source / "src/nsvm_base.h").write_text(re.sub(r'_Pragma\("GCC unroll \d+"\)', "", base))
    job = Job(library.needs.frame, to_rgb565(cv2.resize(library.photos[0], (96, 96)))[0])
    usual, old = (
        sum(firmware.run([job])[0].instructions.values())
        for firmware in (
            library.firmware("Cortex-M4"),
            Firmware.build(source, CORES["Cortex-M4"], tmp_path / "old", ["-Os"]),
        )
    )
    assert usual < old < 1.2 * usual


@pytest.mark.parametrize("core", ARM)
def test_an_unaligned_load_would_have_been_trapped(library, core):
    firmware = library.firmware(core)
    firmware.link("-DMISALIGN")
    try:
        with pytest.raises(EdgeNsvmError, match="fault"):
            firmware.run([])
    finally:
        firmware.link()


@pytest.mark.parametrize("core", ARM[1:])
def test_it_has_no_variable_heap_or_double(library, core):
    """Not on the M0+, where libgcc turns 64-bit integers into floats by way of doubles."""
    firmware = library.firmware(core)
    listed = run([program("arm-none-eabi-nm"), *firmware.objects]).decode()
    symbols = re.findall(r" (\w) (\S+)$", listed, re.MULTILINE)
    assert ("r", "model_0") in symbols
    assert {kind for kind, _ in symbols} <= set("TtRrU")
    needed = {name for kind, name in symbols if kind == "U" and not name.startswith("nsvm_")}
    assert {name for name in needed if not name.startswith("__")} <= ALLOWED - {
        "exp",
        "log",
        "sqrt",
    }
    linked = run([program("arm-none-eabi-nm"), firmware.image]).decode()
    assert not re.findall(r"malloc|sbrk|__aeabi_(?:d\w+|\w+2d)\b", linked)
    assert b".f64" not in run([program("arm-none-eabi-objdump"), "-d", *firmware.objects])


def test_mobilenets_multiply_adds_are_those_of_its_paper():
    assert round(mobilenet_multiply_adds(224, 1000, width=1) / 1e6) == 569
    assert round(mobilenet_multiply_adds(224, 1000) / 1e6) == 41
