"""The page of tables."""

from collections.abc import Callable, Iterable, Iterator
from statistics import fmean

from edge_nsvm.benchmarks.compare import costs, exported, sets, unknowns
from edge_nsvm.benchmarks.compare.conditions import CONDITIONS, UNCHANGED
from edge_nsvm.benchmarks.compare.results import Results
from edge_nsvm.benchmarks.compare.sets import PROFILES, SETS, SIZES
from edge_nsvm.benchmarks.result_page import table

SMALLEST, YARDSTICK = "MobileNetV1 0.25", "MobileNetV2"
NOTICEABLE = 0.02


def page(results: Results) -> str:
    optional = {"cascades": _cascades, "unknowns": _unknowns, "exports": _exports}
    absent = [part for part in optional if not getattr(results, part)]
    sections = [_accuracy, _costs, _calibration, _robustness]
    sections += [section for part, section in optional.items() if part not in absent]
    parts = [
        "# Beside three MobileNets",
        "Written by `python -m edge_nsvm.benchmarks.compare DATA`. "
        "[The comparison](../comparison.md) has the method, and what follows from it. "
        "Accuracy is mean class accuracy on the test split, in per cent. An unknown verdict counts "
        "as a mistake, though the MobileNets never give one.",
        *(f"Not measured yet: `--part {part}`." for part in absent),
        "![Accuracy against time, and against the number of photos](compare.png)",
        *(part for section in sections for part in section(results)),
    ]
    return "\n\n".join(parts) + "\n"


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


def _by_size(
    results: Results, key: str, show: Callable[[float], str], methods: Iterable[str] = ()
) -> str:
    cells = [(name, size) for name in SETS for size in SIZES]
    rows = (
        [method, *(show(results.figure(method, name, key, size)) for name, size in cells)]
        for method in methods or results.methods
    )
    return table(["Photos per class", *(f"{name}, {size}" for name, size in cells)], rows)


def _accuracy(results: Results) -> Iterator[str]:
    yield "## Accuracy"
    yield f"With 10 and 30 photos, a cell is the mean of {sets.DRAWS} seeded draws."
    yield _by_size(results, "accuracy", _percent)
    yield "The same by the nearest class, which is what `--unknown 0` gives but for blank frames:"
    yield _by_size(results, "nearest", _percent, PROFILES)
    resizes = "; ".join(f"{peer}, `{found['resize']}`" for peer, found in results.peers.items())
    yield f"The resizing that validated best: {resizes}."


def _costs(results: Results) -> Iterator[str]:
    found = results.costs
    yield "## Time, memory and size"
    yield (
        f"{found['machine']} Memory, size and training are for "
        f"{costs.SET_FOR_COSTS}, and training is on {costs.TRAINING_PHOTOS_PER_CLASS} photos per "
        "class. A row with a plus runs its backbone on every frame."
    )
    yield table(
        ["Method", *(f"{name}, ms" for name in SETS), "Peak MiB", "Model MB", "Training CPU s"],
        (
            [
                method,
                *(f"{results.time_ms(method, name):.2f}" for name in SETS),
                f"{peak / 2**20:.0f}",
                f"{found['size_bytes'][method] / 1e6:.2f}",
                f"{found['training_s'][method]:.1f}",
            ]
            for method, peak in found["peak_bytes"].items()
        ),
    )
    for ours, peer in (("balanced", YARDSTICK), ("fast", SMALLEST)):
        ratio = min(results.time_ms(peer, name) / results.time_ms(ours, name) for name in SETS)
        yield f"`{ours}` is at least {ratio:.1f}× as fast as {peer} on each set."
    yield "Training's CPU seconds at every size, noted during the accuracy runs and so rougher:"
    yield _by_size(results, "cpu_s", "{:.1f}".format)


def _cascades(results: Results) -> Iterator[str]:
    rows = []
    for peer, by_set in results.cascades.items():
        for name, found in by_set.items():
            alone, cascade = results.figure(peer, name), found["cascade"]
            time_ms = results.cascade_ms(peer, name)
            ratio = time_ms / results.time_ms(peer, name)
            shares = (alone, found["fused"]["accuracy"], cascade["accuracy"], cascade["share"])
            rows.append([peer, name, *map(_percent, shares), f"{time_ms:.2f}", f"{ratio:.2f}"])
    yield "## `balanced` with a backbone"
    header = ["Backbone", "Set", "CNN alone", "Fused", "Cascade", "Frames sent to the CNN, %"]
    yield table([*header, "Cascade's mean ms", "Share of the CNN's time"], rows)


def _calibration(results: Results) -> Iterator[str]:
    yield "## Expected calibration error"
    yield _by_size(results, "ece", "{:.3f}".format)
    floors = (f"{results.figure('balanced', n, 'ece_by_chance'):.3f} on {n}" for n in SETS)
    yield f"On test splits this small, a perfectly calibrated `balanced` gets {', '.join(floors)}."
    rows = (
        [f"{costs.with_backbone(peer)}, {mode}", *(f"{by_set[n][mode]['ece']:.3f}" for n in SETS)]
        for peer, by_set in results.cascades.items()
        for mode in ("fused", "cascade")
    )
    if results.cascades:
        yield table(["All photos", *SETS], rows)


def _unknowns(results: Results) -> Iterator[str]:
    rows = []
    for name in SETS:
        found = [results.unknowns[profile][name] for profile in PROFILES]
        rows.append([name, "(known photos kept)", *(_percent(f["kept"]) for f in found)])
        for other in found[0]["foreign"]:
            rows.append([name, other, *(_percent(f["foreign"][other]) for f in found)])
        for key, title in (
            ("held_out", "its own held-out classes"),
            ("kept_by_default", "(known photos kept by default)"),
            ("blank", "blank frames, by default"),
            ("covered", "covered lens, by default"),
        ):
            rows.append([name, title, *(_percent(f[key]) for f in found)])
    yield "## Unknown"
    yield (
        f"The share called unknown, in %, of up to {unknowns.PHOTOS} seeded test photos per set. "
        "`--unknown` is the strictest that keeps 95% of the known ones, unless a row says default."
    )
    yield table(["Taught", "Shown", *PROFILES], rows)


def _robustness(results: Results) -> Iterator[str]:
    def mean_change(method: str, condition: str) -> float:
        return fmean(results.change(method, name, condition) for name in SETS)

    def worse(condition: str) -> str:
        bar = min(mean_change(peer, condition) for peer in results.peers) - NOTICEABLE
        return ", ".join(p for p in PROFILES if mean_change(p, condition) < bar)

    yield "## Robustness"
    yield (
        f"On {sets.ROBUSTNESS_PHOTOS} seeded test photos per set, so a difference under about "
        f"{100 * NOTICEABLE:.0f} points here, or 4 on one set, may be chance. "
        "First the change in points, averaged over the sets:"
    )
    yield table(
        ["Condition", *results.methods, "Clearly worse than every peer"],
        (
            [each, *(f"{100 * mean_change(m, each):+.1f}" for m in results.methods), worse(each)]
            for each in CONDITIONS
            if each != UNCHANGED
        ),
    )
    for name in SETS:
        found = [by_set[name]["robustness"] for by_set in results.methods.values()]
        rows = ([each, *(_percent(f[each]) for f in found)] for each in CONDITIONS)
        yield table([name, *results.methods], rows)
    yield "Our mistakes include the photos that are called unknown. Their share, in %:"
    lost = {f"{n}, {p}": results.profiles[p][n]["lost"] for n in SETS for p in PROFILES}
    rows = ([each, *(_percent(f[each]) for f in lost.values())] for each in CONDITIONS)
    yield table(["Condition", *lost], rows)


def _exports(results: Results) -> Iterator[str]:
    yield "## The exported graph"
    yield f"On LiteRT, with about {exported.PHOTOS} seeded test photos per set, at their sizes."
    yield table(
        ["Profile", "Set", "Labels that agree, %", "Largest score difference", "MB", "CPU ms"],
        (
            [
                profile,
                name,
                _percent(found["agreement"]),
                f"{found['largest_difference']:.0e}",
                f"{found['size_bytes'] / 1e6:.2f}",
                f"{found['cpu_ms']:.0f}",
            ]
            for profile, by_set in results.exports.items()
            for name, found in by_set.items()
        ),
    )
