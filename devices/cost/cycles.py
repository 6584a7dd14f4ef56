"""From a trace to a range of times, by llvm-mca's model of a pipeline and the misses counted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.devices.cost.cores import Core
from edge_nsvm.devices.cost.trace import Trace
from edge_nsvm.devices.programs import run_program

_LINE_BYTES = 64
_ITERATIONS = 20
_COVERAGE = 0.99
"""The share of instructions modelled. The rest, in rare blocks, take one to two cycles each."""
_TARGET = "aarch64"
_FEATURES = "-mattr=+dotprod,+fullfp16,+lse,+rcpc,+rdm"
# llvm-mca would charge a call 100 cycles, and has no timing for atomic or system instructions.
_NOT_MODELLED = re.compile(
    r"(bl|blr|svc|mrs|msr|dc|dmb|hint|bti|paciasp|autiasp|(ldadd|ldset|ldclr|cas|swp)\w*)\b.*"
)


@dataclass(frozen=True)
class Cost:
    """Cycles of the processor's clock, and waits for memory, which do not scale with it."""

    least_cycles: float
    """With the busiest unit never idle, and every miss hidden by prefetching."""
    most_cycles: float
    """With each instruction waiting for its inputs, and each first-level miss waited for."""
    memory_ms: float
    """To fetch each line that the last level missed, and to wait for the scattered ones."""

    def range_ms(self, clock_ghz: float) -> tuple[float, float]:
        per_ms = clock_ghz * 1e6
        return self.least_cycles / per_ms, self.most_cycles / per_ms + self.memory_ms


def cost_of(trace: Trace, core: Core) -> Cost:
    sizes = {code: runs * len(code.split()) for code, runs in trace.blocks.items()}
    rest, hot = trace.instructions, []
    unmodelled = (1 - _COVERAGE) * rest
    for code in sorted(sizes, key=lambda code: (-sizes[code], code)):
        if rest <= unmodelled:
            break
        hot.append(code)
        rest -= sizes[code]
    least = float(rest)
    most = 2.0 * rest + (trace.first_misses - trace.last_misses) * core.last_level_cycles
    for code, (throughput, simulated) in zip(hot, _block_cycles(hot, core), strict=True):
        least += trace.blocks[code] * throughput
        most += trace.blocks[code] * simulated
    streaming_ns = trace.last_misses * _LINE_BYTES / core.memory_gb_per_s
    return Cost(least, most, (streaming_ns + trace.scattered_misses * core.memory_ns) / 1e6)


def _block_cycles(blocks: Sequence[str], core: Core) -> list[tuple[float, float]]:
    """For each block run as a loop: its units' limit, and its simulated cycles."""
    words = sorted({word for code in blocks for word in code.split()})
    text = dict(zip(words, _disassemble(words), strict=True))
    source = "".join(
        "\n".join(["# LLVM-MCA-BEGIN", *map(text.__getitem__, code.split()), "# LLVM-MCA-END\n"])
        for code in blocks
    )
    options = [f"-mtriple={_TARGET}", f"-mcpu={core.pipeline}", f"-iterations={_ITERATIONS}"]
    views = ("-all-views=false", "-summary-view")
    printed = run_program("llvm-mca-16", *options, _FEATURES, *views, stdin=source.encode())
    counts, cycles, throughputs = (
        [float(value) for value in re.findall(rf"^{name}: +(\S+)", printed.decode(), re.MULTILINE)]
        for name in ("Instructions", "Total Cycles", "Block RThroughput")
    )
    # It drops an instruction that it does not know, and still prints a total.
    if counts != [_ITERATIONS * len(code.split()) for code in blocks]:
        raise EdgeNsvmError(f"llvm-mca does not know every instruction as {core.pipeline}")
    return [(limit, total / _ITERATIONS) for limit, total in zip(throughputs, cycles, strict=True)]


def _disassemble(words: Sequence[str]) -> list[str]:
    source = "\n".join(" ".join(map(hex, bytes.fromhex(word))) for word in words).encode()
    options = ("--disassemble", f"-triple={_TARGET}", _FEATURES)
    lines = run_program("llvm-mc-16", *options, stdin=source).decode().splitlines()
    instructions = [line.partition("//")[0].strip() for line in lines]
    found = [i for i in instructions if i and i != ".text"]
    if len(found) != len(words):
        raise EdgeNsvmError("llvm-mc cannot read every instruction that ran")
    return ["nop" if _NOT_MODELLED.fullmatch(i) else i for i in found]
