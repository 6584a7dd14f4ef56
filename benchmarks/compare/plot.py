"""The README's plot. Every panel of a row spans the same points, so gaps compare by eye."""

from pathlib import Path
from typing import Any

from edge_nsvm.benchmarks.compare.report import YARDSTICK
from edge_nsvm.benchmarks.compare.results import Results
from edge_nsvm.benchmarks.compare.sets import SETS, SIZES
from edge_nsvm.common.extras import needs_extra
from edge_nsvm.common.files import replacing

_STYLES: dict[str, dict[str, Any]] = {
    "tiny": {"color": "#cc79a7", "marker": "o"},
    "fast": {"color": "#56b4e9", "marker": "o"},
    "balanced": {"color": "#0060a8", "marker": "o"},
    "MobileNetV1 0.25": {"color": "#e6ab02", "marker": "s"},
    "MobileNetV1": {"color": "#8c4a10", "marker": "s"},
    "MobileNetV2": {"color": "#e0560c", "marker": "s"},
}
_CASCADE_STYLE: dict[str, Any] = {"color": "#009e73", "marker": "D"}
_WRITTEN_ABOVE = ("balanced", "MobileNetV2")
"""The others' figures go below their marks, so that neighbours' do not collide."""


def draw(results: Results, path: Path) -> None:
    with needs_extra("train"):
        from matplotlib.figure import Figure

    figure = Figure((10.5, 6.4), layout="constrained")
    top, bottom = figure.subplots(2, len(SETS), sharex="row")
    for name, by_time, by_photos in zip(SETS, top, bottom, strict=True):
        for method, style in _STYLES.items():
            point = results.time_ms(method, name), results.figure(method, name)
            _mark(by_time, *point, method, style)
            curve = [100 * results.figure(method, name, size=size) for size in SIZES]
            by_photos.plot(list(SIZES), curve, **style)
        if results.cascades:
            cascade = results.cascades[YARDSTICK][name]["cascade"]["accuracy"]
            label = f"cascade: balanced, then {YARDSTICK}"
            _mark(by_time, results.cascade_ms(YARDSTICK, name), cascade, label, _CASCADE_STYLE)
        gap = 100 * (results.figure("balanced", name) - results.figure(YARDSTICK, name))
        by_time.set_title(f"{name}\nbalanced against {YARDSTICK}: {gap:+.1f}", size=10)
        by_time.set(xscale="log", xlabel="ms per frame, one thread")
        by_time.xaxis.set_major_formatter("{x:g}")
        by_time.margins(0.15)
        by_photos.set_xlabel("training photos per class")
    for row in (top, bottom):
        span = max(axes.get_ylim()[1] - axes.get_ylim()[0] for axes in row)
        for axes in row:
            middle = min(sum(axes.get_ylim()) / 2, 100 - span / 2)
            axes.set_ylim(middle - span / 2, middle + span / 2)
            axes.grid(alpha=0.25)
        row[0].set_ylabel("mean class accuracy, %")
    figure.legend(*top[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=110)


def _mark(axes: Any, time_ms: float, accuracy: float, label: str, style: dict[str, Any]) -> None:
    point = time_ms, 100 * accuracy
    axes.plot(*point, linestyle="", markersize=8, label=label, **style)
    offset = (0, 7 if label in _WRITTEN_ABOVE else -14)
    axes.annotate(f"{point[1]:.1f}", point, offset, textcoords="offset points", ha="center", size=8)
