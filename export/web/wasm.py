"""Building the engine as WebAssembly, with the C compiler in PyPI's `ziglang`."""

import logging
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.devices.cache import cached
from edge_nsvm.devices.programs import run_program
from edge_nsvm.engine.sources import FOLDER
from edge_nsvm.export.sensor import SOURCES

ASSETS = Path(__file__).parent / "assets"
BUILDS: dict[str, tuple[str, ...]] = {
    "edge-nsvm.wasm": (),
    "edge-nsvm-relaxed.wasm": ("-mrelaxed-simd",),
}

# Named features only, so that a newer compiler asks no more of a browser than Safari 16.4 has.
_FEATURES = "mvp+simd128+bulk_memory+sign_ext+nontrapping_fptoint"
_TARGET = ("-target", "wasm32-freestanding", f"-mcpu={_FEATURES}", "-O2", "-g0", "-s")
_COMPILING = ("-c", "-fhosted", "-std=gnu11", "-ffp-contract=off", "-fno-math-errno")
# Building a C library would take longer than the engine does. binding.c stands in for it.
_LINKING = ("-rtlib=none", "-Wl,--no-entry", "-Wl,-z,stack-size=131072")
_KERNELS = FOLDER / "kernels/kernels_wasm.c"

_log = logging.getLogger(__name__)


def engine_files() -> dict[str, bytes]:
    """Each of `BUILDS`. They do not depend on the model, so they are built once and cached."""
    with needs_extra("wasm"):
        import ziglang
    zig = Path(ziglang.__file__).parent
    texts = [path.read_bytes() for path in (ASSETS / "binding.c", *SOURCES)]
    inputs = (version("ziglang"), BUILDS, _TARGET, _COMPILING, _LINKING, texts)
    try:
        folder = cached("wasm", inputs, lambda draft: _build(zig, draft))
        return {name: (folder / name).read_bytes() for name in BUILDS}
    except OSError as error:
        raise EdgeNsvmError(
            f"{error.filename}: cannot build the engine: {error.strerror}. "
            "To keep it in another folder, set EDGE_NSVM_CACHE"
        ) from error


def _build(zig: Path, folder: Path) -> None:
    """The builds differ only in their kernels, and share all other objects."""
    _log.info("Building the engine as WebAssembly. Later exports will reuse it.")
    headers = [zig / "lib/libc/include" / name for name in ("wasm-wasi-musl", "generic-musl")]
    includes = {f"-I{path.parent}" for path in SOURCES}
    flags = [*_COMPILING, *includes, *(f"-idirafter{path}" for path in headers)]
    shared = [ASSETS / "binding.c", *(p for p in SOURCES if p.suffix == ".c" and p != _KERNELS)]
    jobs: dict[str, list[str | Path]] = {
        f"{name}.o": [*own, _KERNELS] for name, own in BUILDS.items()
    }
    jobs |= {f"{path.stem}.o": [path] for path in shared}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: _cc(zig, scratch, *flags, *jobs[name], "-o", name), jobs))
        for name in BUILDS:
            objects = [f"{name}.o", *(f"{path.stem}.o" for path in shared)]
            _cc(zig, scratch, *_LINKING, *objects, "-o", folder / name)


def _cc(zig: Path, scratch: str, *arguments: str | Path) -> None:
    caches = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), scratch)
    run_program(zig / "zig", "cc", *_TARGET, *arguments, folder=Path(scratch), variables=caches)
