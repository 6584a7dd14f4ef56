"""What lets the engine run without an operating system, and Python run it without allocating."""

import os
import sys

from edge_nsvm.engine.sources import C_FILES, HEADERS, INCLUDE_FLAGS
from tests.engine import driver
from tests.support import program

ALLOWED = {
    *("memcmp", "memcpy", "memmove", "memset", "strlen", "abs", "labs"),
    *("copysignf", "exp", "expf", "fabsf", "log", "logf", "sqrt", "sqrtf"),
}
COUNTER = r"""
#include <stddef.h>
long allocations;
#define COUNTED(name, parameters, arguments) \
    void *__libc_##name parameters; \
    void *name parameters { allocations++; return __libc_##name arguments; }
COUNTED(malloc, (size_t a), (a))
COUNTED(calloc, (size_t a, size_t b), (a, b))
COUNTED(realloc, (void *a, size_t b), (a, b))
COUNTED(memalign, (size_t a, size_t b), (a, b))
void *aligned_alloc(size_t a, size_t b) { return memalign(a, b); }
int posix_memalign(void **at, size_t a, size_t b) { return !(*at = memalign(a, b)); }
"""
FRAMES = """
import ctypes, sys, numpy, edge_nsvm, edge_nsvm.live
counter = ctypes.c_long.in_dll(ctypes.CDLL(None), "allocations")
classifier, gate = edge_nsvm.Classifier(sys.argv[1], 2), edge_nsvm.live.MotionGate()
frame = numpy.random.default_rng(0).integers(0, 256, (240, 320, 3), "u1")
def allocations(frames):
    before = counter.value
    for _ in range(frames):
        for corners in (None, ((0, 0), (0.5, 0.1), (0.6, 0.6), (0.1, 0.4))):
            gate.passes(frame, 0, corners=corners)
            classifier.classify(frame, corners=corners)
    return counter.value - before
print(allocations(20), allocations(50))
"""


def test_the_engine_is_c99_with_prefixed_names_and_needs_only_strings_and_maths(tmp_path):
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-DNSVM_PLAIN_C"]
    alone = ["-r", "-nostdlib", "-fno-stack-protector", "-o", tmp_path / "engine.o"]
    driver.run([program("gcc"), *strict, *alone, *INCLUDE_FLAGS, *C_FILES])
    listed = driver.run([program("nm"), "--extern-only", "--just-symbols", tmp_path / "engine.o"])
    # Those with an underscore first are the compiler's own, for asking the CPU.
    names = {name for name in listed.decode().split() if not name.startswith(("nsvm_", "_"))}
    assert b"nsvm_classify" in listed
    assert names <= ALLOWED


def test_only_the_first_frame_calls_malloc(model_path, tmp_path):
    counter = tmp_path / "counter.so"
    driver.run([program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", counter], COUNTER.encode())
    environment = os.environ | {"LD_PRELOAD": str(counter)}
    printed = driver.run([sys.executable, "-c", FRAMES, model_path], env=environment)
    first, later = map(int, printed.split())
    assert first > 0 == later


def test_no_two_files_share_a_name_so_that_they_can_be_copied_into_one_folder():
    names = [path.name for path in (*HEADERS, *C_FILES)]
    assert len(set(names)) == len(names) > 0
