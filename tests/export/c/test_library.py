"""`export c`, and its folder built as users would build it."""

import json
import os
import platform
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from edge_nsvm import Classifier, load_model, save_model
from edge_nsvm.benchmarks.microcontrollers.emulation import to_rgb565
from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.export.c import export_c
from edge_nsvm.export.c.command import c
from edge_nsvm.training import train
from edge_nsvm.zones import Zone, write_zones
from tests.engine.driver import run
from tests.export.c.library import WHOLE, assert_json_as_python, write_ppm, zones_of_every_kind
from tests.support import ROOT, edge_nsvm, photo, program

pytestmark = pytest.mark.slow

RELEASED = ROOT / "tests/released"
STRICT = ("-Wall", "-Wextra", "-Werror")
PICTURE = photo("dots", 100)
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it cross-compiles from x86")


@pytest.fixture(scope="module")
def model_path(photos, tmp_path_factory):
    """`tiny`, whose source compiles quickly."""
    path = tmp_path_factory.mktemp("tiny") / "model.nsvm"
    save_model(train(photos, profile="tiny").model, path)
    return path


@pytest.fixture(scope="module")
def library(model_path, tmp_path_factory):
    """Exported by the command, with zones, and built through CMake."""
    root = tmp_path_factory.mktemp("export-c")
    folder, zones = root / "edge nsvm", zones_of_every_kind(root)
    write_zones(zones, root / "zones.toml")
    options = ("-m", model_path, "-o", folder, "--zones", root / "zones.toml", "--size", "160x120")
    printed = edge_nsvm("export", "c", *options, check=True).stdout
    environment = os.environ | {"CC": "gcc", "CFLAGS": " ".join(STRICT)}
    run([program("cmake"), "-S", folder, "-B", root / "build"], env=environment)
    run([program("cmake"), "--build", root / "build"])
    example, archive = root / "build/classify", root / "build/libedge_nsvm.a"
    ppm, default = write_ppm(root / "photo.ppm", PICTURE), model_path
    return SimpleNamespace(**locals())


def assert_classifies_zones(command, library):
    lines = [json.loads(line) for line in run([*command, library.ppm]).splitlines()]
    for line, zone in zip(lines, library.zones, strict=True):
        assert line["zone"] == zone.name
        assert_json_as_python(line, zone.model or library.default, PICTURE, zone.corners)
    assert lines[-2]["objects"] and "anomaly" in lines[-1]


def test_the_example_gives_pythons_answers_for_every_zone_task_and_name(library):
    assert_classifies_zones([library.example], library)


def test_the_flash_and_ram_are_printed(library):
    arena = int(
        re.search(r"ARENA_BYTES (\d+)", (library.folder / "src/edge_nsvm.h").read_text())[1]
    )
    assert f"({-(-arena // 1024):,} KiB of arena" in library.printed
    assert re.search(r"Flash: [\d,]+ KiB", library.printed)
    assert "160×120 RGB565_BE frame of 38 KiB" in library.printed


@on_x86
@pytest.mark.parametrize(
    ("compiler", "emulator"),
    [
        (["clang-16", "-std=c99"], []),
        (["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]),
        (["arm-linux-gnueabihf-gcc", "-static"], ["qemu-arm"]),
    ],
    ids=["clang", "arm64", "armhf"],
)
def test_one_command_builds_it_without_optimising(library, compiler, emulator, tmp_path):
    sources = [*library.folder.glob("src/**/*.c"), "examples/classify.c"]
    command = [program(compiler[0]), *compiler[1:], *STRICT, "-Isrc", *sources, "-lm"]
    run([*command, "-o", tmp_path / "classify"], cwd=library.folder)
    assert_classifies_zones([*map(program, emulator), tmp_path / "classify"], library)


@pytest.mark.parametrize(
    ("files", "compiler"),
    [
        ("*_dsp.c", "arm-none-eabi-gcc -mcpu=cortex-m33 -O0"),
        ("*_helium.c", "arm-none-eabi-gcc -mcpu=cortex-m55 -mfloat-abi=hard -O0"),
        ("*_dsp.c", "clang-16 --target=arm-none-eabi -mcpu=cortex-m4 -O0"),
        ("*_helium.c", "clang-16 --target=arm-none-eabi -mcpu=cortex-m55 -mfloat-abi=hard -Os"),
        ("nsvm_*.c", "clang-16 --target=riscv32-unknown-elf -march=rv32imc"),
        ("nsvm_*.c", "xtensa-lx106-elf-gcc -mlongcalls"),
    ],
)
def test_other_microcontrollers_compile_it(library, files, compiler, tmp_path):
    name, *flags = compiler.split()
    program("arm-none-eabi-gcc")
    flags += ["-isystem", "/usr/lib/picolibc/arm-none-eabi/include", *STRICT]
    run([program(name), *flags, "-c", *library.folder.glob(f"src/{files}")], cwd=tmp_path)
    assert list(tmp_path.glob("*.o"))


@pytest.mark.parametrize("name", ["version-1", "version-2"])
def test_a_released_model_exports_and_gives_its_scores(library, name, tmp_path):
    export_c(RELEASED / f"{name}.model", tmp_path)
    sources = ["src/edge_nsvm_data.c", "examples/classify.c", library.archive]
    run([program("gcc"), "-Isrc", *STRICT, *sources, "-lm", "-o", "classify"], cwd=tmp_path)
    stored = np.load(RELEASED / f"{name}.npz")
    line = json.loads(run([tmp_path / "classify", write_ppm(tmp_path / "a", stored["images"][0])]))
    assert list(line["scores"].values()) == pytest.approx(stored["scores"][0], abs=1e-6)
    assert (line["label"] or "") == stored["labels"][0]
    assert "zone" not in line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"P3\n1 1\n255\n0 0 0", "not a binary PPM"),
        (b"P6\n99999999999999999999 1\n255\n", "width and height"),
        (b"P6\n1 1\n65535\n000000", "up to 255"),
        (b"P6\n2 2\n255\n000", "cut short"),
    ],
)
def test_the_example_names_a_bad_file_and_the_cause(library, content, cause, tmp_path):
    if content:
        (tmp_path / "bad.ppm").write_bytes(content)
    done = subprocess.run([library.example, tmp_path / "bad.ppm"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "bad.ppm" in done.stderr and cause in done.stderr


ARDUINO = """
#include <iostream>
static unsigned long micros() { return 0; }
static unsigned long millis() { return 0; }
static struct {
    void begin(long) {}
    size_t readBytes(char *to, size_t size) { return std::cin.read(to, size).gcount(); }
    template <typename T> void print(T value) { std::cout << value; }
    template <typename T> void println(T value) { std::cout << value << "\\n"; }
} Serial;
#include "examples/SerialFrames/SerialFrames.ino"
int main() { setup(), loop(); }
"""
MANUAL_MAIN = """
int main(void) {
    static uint8_t pixels[NSVM_FRAME_BYTES];
    if (!fread(pixels, sizeof pixels, 1, stdin) || start())
        return 1;
    look(pixels, 0);
}
"""


def compiled(library, folder, source):
    (folder / "main.c").write_text(source)
    command = [program("gcc"), *STRICT, f"-I{library.folder / 'src'}", "main.c"]
    run([*command, library.archive, "-lm"], cwd=folder)
    return folder / "a.out"


def test_the_manuals_calls_run_as_written(library, tmp_path):
    blocks = re.findall(r"```c\n(.*?)```", (ROOT / "docs/microcontrollers.md").read_text(), re.S)
    packed, rounded = to_rgb565(PICTURE)
    printed = run([compiled(library, tmp_path, "".join(blocks) + MANUAL_MAIN)], packed).decode()
    results = [
        Classifier(zone.model or library.default).classify(rounded, corners=zone.corners)
        for zone in library.zones
    ]
    pairs = zip(library.zones, results, strict=True)
    lines = (f"{z.name}: {'unknown' if r.label is None else r.label}\n" for z, r in pairs)
    assert printed == "".join(lines) + "ok\n"


def test_limited_range_yuv_is_widened_to_the_full_range(library, tmp_path):
    source = """#include <edge_nsvm.h>
        #include <stdio.h>
        int main(void) {
            uint8_t bytes[] = {16, 16, 235, 240, 126, 128, 0, 255};
            nsvm_widen_yuyv(bytes, sizeof bytes), fwrite(bytes, 1, sizeof bytes, stdout);
        }"""
    widened = list(run([compiled(library, tmp_path, source)]))
    assert widened == [0, 1, 255, 255, 128, 128, 0, 255]


def test_the_least_memory_starts_a_sensor_and_the_usual_lets_it_learn_a_view(library, tmp_path):
    source = """#include <edge_nsvm.h>
        static uint8_t memory[NSVM_SENSOR_BYTES + 1];
        int main(void) {
            nsvm_sensor *sensor;
            return nsvm_start_exported(&sensor, memory, NSVM_ARENA_BYTES + 2000) != NSVM_SMALL_ARENA
                || nsvm_start_exported(&sensor, memory + 1, NSVM_LEAST_SENSOR_BYTES)
                || sensor->reference
                || nsvm_start_exported(&sensor, memory + 1, NSVM_SENSOR_BYTES)
                || !sensor->reference;
        }"""
    assert subprocess.run([compiled(library, tmp_path, source)]).returncode == 0


def test_a_header_does_not_compile_with_another_exports_data(library, tmp_path):
    export_c(library.default, tmp_path)
    (tmp_path / "src/edge_nsvm.h").write_bytes((library.folder / "src/edge_nsvm.h").read_bytes())
    command = [program("gcc"), "-E", "src/edge_nsvm_data.c"]
    assert b"another export" in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr


def test_the_arduino_sketch_runs_as_cpp(library, tmp_path):
    (tmp_path / "main.cpp").write_text(ARDUINO)
    includes = (f"-I{library.folder}", f"-I{library.folder / 'src'}")
    run([program("g++"), *STRICT, *includes, "main.cpp", library.archive], cwd=tmp_path)
    packed, rounded = to_rgb565(PICTURE)
    label = Classifier(library.zones[-1].model).classify(rounded).label
    assert run([tmp_path / "a.out"], packed).endswith(
        f"anomaly: {label}\nview: ok, microseconds: 0\n".encode()
    )


def test_the_metadata_has_the_fields_that_its_readers_require(library, tmp_path):
    lines = (library.folder / "library.properties").read_text().splitlines()
    arduino = dict(line.split("=") for line in lines)
    assert set(arduino) >= {
        "name",
        "version",
        "author",
        "maintainer",
        "sentence",
        "paragraph",
        "url",
    }
    assert re.fullmatch(r"\d+\.\d+\.\d+", arduino["version"])
    platformio = json.loads((library.folder / "library.json").read_text())
    assert (platformio["name"], platformio["version"]) == (arduino["name"], arduino["version"])
    assert (library.folder / "src" / arduino["includes"]).exists()
    assert f'version: "{arduino["version"]}"' in (library.folder / "idf_component.yml").read_text()
    # ESP-IDF first reads a component as a script, in which registering ends the file.
    (tmp_path / "idf.cmake").write_text(
        "set(ESP_PLATFORM 1)\nmacro(idf_component_register)\n"
        'file(WRITE registered "${ARGV}")\nreturn()\nendmacro()\n'
        f'include("{library.folder}/CMakeLists.txt")\n'
    )
    run([program("cmake"), "-P", "idf.cmake"], cwd=tmp_path)
    assert (tmp_path / "registered").read_text() == "SRC_DIRS;src;INCLUDE_DIRS;src"


@pytest.mark.parametrize(("name", "reason"), [("backbone", "TFLite"), ("paper", "paper profile")])
def test_a_model_that_needs_python_is_refused_with_the_reason(name, reason, model_path, tmp_path):
    path = RELEASED / f"{name}.model"
    with pytest.raises(EdgeNsvmError, match=f"{name}.model: .*{reason}"):
        export_c(path, tmp_path / "out")
    with pytest.raises(EdgeNsvmError, match=f"{name}.model: .*{reason}"):
        export_c(model_path, tmp_path / "out", zones=[Zone("a", WHOLE, path)])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--size 0x96", "width"),
        ("--size 97x96 --format yuyv", "even"),
        ("--size 9x99999", "height"),
    ],
)
def test_an_impossible_frame_is_refused(options, cause, model_path, tmp_path):
    done = CliRunner().invoke(c, ["-m", str(model_path), "-o", str(tmp_path), *options.split()])
    assert isinstance(done.exception, EdgeNsvmError) and cause in str(done.exception)


def test_zones_with_their_own_models_need_no_default(model_path, tmp_path):
    zones = [Zone(name, WHOLE, model_path) for name in "ab"]
    assert export_c(tmp_path / "none.nsvm", tmp_path, zones=zones).model_count == 1


def test_only_an_earlier_export_is_replaced(model_path, tmp_path):
    model, own = load_model(model_path), tmp_path / "CMakeLists.txt"
    own.write_text("mine")
    with pytest.raises(EdgeNsvmError, match=r"CMakeLists\.txt of its own"):
        export_c(model, tmp_path)
    assert list(tmp_path.iterdir()) == [own] and own.read_text() == "mine"
    own.unlink()
    export_c(model, tmp_path)
    stale, added = tmp_path / "src/nsvm_older.c", tmp_path / "src/mine.c"
    stale.touch(), added.touch()
    export_c(model, tmp_path, size=(100, 80))
    assert "WIDTH 100" in (tmp_path / "src/edge_nsvm.h").read_text()
    assert added.exists() and not stale.exists()
