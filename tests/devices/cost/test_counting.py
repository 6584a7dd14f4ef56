"""The counter and the cycle model, on programs whose answers can be worked out by hand."""

from collections import Counter

import pytest

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.cost.cores import CORES
from edge_nsvm.devices.cost.cycles import cost_of
from edge_nsvm.devices.cost.trace import Trace, read_traces, tracing_options
from edge_nsvm.devices.programs import run_program
from tests.support import program

A53 = CORES["cortex-a53"]
WALKS = {
    "cold, in order": (256, 64),
    "in the first level": (256, 64),
    "larger than the first level": (2048, 64),
    "in the last level": (2048, 64),
    "scattered": (16384, 192),
}
"""Loads, and the bytes between them. Each walk is a loop of 4 instructions, after 2 that set up."""
SOURCE = """
.macro mark number
    mov x0, -4242; mov x1, \\number; mov x8, 62; svc 0
.endm
.macro walk number, loads, step
    adr x3, lines; mov x4, \\loads
1:  ldr x5, [x3]; add x3, x3, \\step; subs x4, x4, 1; b.ne 1b
    mark \\number
.endm
.global _start
_start: mark 0
{walks}
    mov x0, 0; mov x8, 93; svc 0
.bss
.balign 64
lines: .space 4 << 20
"""


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counting")
    walks = (f"walk {i}, {loads}, {step}" for i, (loads, step) in enumerate(WALKS.values(), 1))
    (folder / "walk.s").write_text(SOURCE.format(walks="\n".join(walks)))
    run_program(program("aarch64-linux-gnu-gcc"), "-static", "-nostdlib", "walk.s", folder=folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGE_NSVM_CACHE", str(folder))
        options = tracing_options(A53, folder / "trace")
    run_program(program("qemu-aarch64"), "-cpu", "cortex-a53", *options, folder / "a.out")
    by_number = read_traces((folder / "trace").read_text().splitlines())
    return {name: by_number[number] for number, name in enumerate(WALKS, 1)}


def test_instructions_are_counted_exactly(traces):
    counted = [trace.instructions for trace in traces.values()]
    assert counted == [2 + 4 * loads + 4 for loads, _ in WALKS.values()]


def test_misses_follow_the_sizes_of_the_caches(traces):
    misses = [(t.first_misses, t.last_misses, t.scattered_misses) for t in traces.values()]
    assert misses[:4] == [(256, 256, 1), (0, 0, 0), (1792, 1792, 0), (2048, 0, 0)]
    assert misses[4] == (16384, 16384 - 683, 16384 - 683)


def test_misses_widen_the_range_only_upwards(traces):
    program("llvm-mca-16")
    warm, cold = (cost_of(traces[n], A53) for n in ("in the first level", "cold, in order"))
    assert 2 * 256 <= warm.least_cycles <= warm.most_cycles <= 8 * 256
    assert cold.range_ms(1)[0] == warm.range_ms(1)[0]
    waiting_ns = 256 * 64 / A53.memory_gb_per_s + A53.memory_ns
    assert cold.range_ms(1)[1] - warm.range_ms(1)[1] == pytest.approx(waiting_ns / 1e6)


def test_an_instruction_that_llvm_cannot_read_is_an_error_not_a_saving():
    program("llvm-mca-16")
    with pytest.raises(EdgeNsvmError, match="llvm-mc"):
        cost_of(Trace(Counter({"1f2003d5 ffffffff": 100})), A53)
