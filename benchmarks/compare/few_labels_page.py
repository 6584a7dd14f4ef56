"""The cases of the few-labels benchmark, and its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from edge_nsvm.benchmarks.compare.sets import DRAWS, SETS, Figures
from edge_nsvm.benchmarks.peers import MOBILENETS
from edge_nsvm.benchmarks.result_page import table

DINOV2 = "DINOv2-small"


@dataclass(frozen=True)
class Case:
    title: str
    labels: int | None
    """In each class; None for all."""
    teacher: str = DINOV2
    pool: Literal["rest", "foreign", "lopsided", "none"] = "rest"


CASES = (
    Case("10 labels, DINOv2-small", 10),
    Case("10 labels, MobileNetV1", 10, "MobileNetV1"),
    Case("3 labels, DINOv2-small", 3),
    Case("10 labels, half the pool foreign", 10, pool="foreign"),
    Case("10 labels, half the pool foreign, MobileNetV1", 10, "MobileNetV1", "foreign"),
    Case("10 labels, 90% of the pool one class", 10, pool="lopsided"),
    Case("All labels, no pool", None, pool="none"),
)
PARKING = Case("10 labels from one day", 10)


def page(figures: Figures) -> str:
    def draws(case: Case, name: str) -> list[Figures]:
        keys = (f"{case.title}/{name}/{draw}" for draw in range(DRAWS))
        return [figures[key] for key in keys if key in figures]

    def overview(*keys: str) -> str:
        rows = ([c.title, *(_cell(draws(c, name), *keys) for name in SETS)] for c in CASES)
        return table(["Labels a class, teacher", *SETS], rows)

    def beside(case: Case) -> str:
        rows = [["edge-nsvm", *(_cell(draws(case, name), "plain", "taught") for name in SETS)]]
        for peer in MOBILENETS:
            found = (figures.get(f"{peer}/{name}", {}).get(case.title, []) for name in SETS)
            rows.append([peer, *(_cell(each, "plain", "taught") for each in found)])
        rows.append(["The teacher", *(_cell(draws(case, name), "teacher") for name in SETS)])
        return table([case.title, *SETS], rows)

    def effort(found: Sequence[Figures]) -> str:
        if not found:
            return "-"
        seconds = fmean(each["cpu_s"] for each in found)
        return f"{sum(each['kept'] for each in found)} of {len(found)}, {seconds:.0f} s"

    bays, timed = draws(PARKING, "pucpr"), figures.get("timed")
    efforts = [[c.title, *(effort(draws(c, name)) for name in SETS)] for c in CASES]
    parts = [
        "[The manual](../few-labels.md) has the method. Accuracy is mean class accuracy on the "
        "test split, in per cent, written as without the teacher → with it. The labelled photos "
        "are seeded draws from the training half, the rest of that half is the unlabelled pool, "
        "and no test photo is in either. Where validation kept the plain model, that is what is "
        "scored. The teacher's settings were chosen on the training halves and on `ufpr05`. "
        "A cell is the mean of the draws that the third table counts.",
        "## What the teacher gains",
        "The label that `run` gives by default, so an unknown verdict is a mistake. The teacher is "
        "DINOv2-small unless said. A foreign pool is up to 500 of the set's photos and as many "
        "from the other two sets. A lopsided one is all of one class, and a ninth as many others.",
        overview("plain", "taught"),
        "The same by the nearest class:",
        overview(*_NEAREST),
        "In how many of the draws the taught model was kept, and the rough CPU time of one "
        "training with the embeddings already cached:",
        table(["Kept, of draws; time", *SETS], efforts),
        "## Beside the MobileNets, with the same teacher",
        f"Each MobileNet has a ridge head, with its penalty chosen by leaving one out, and learns "
        f"from the teacher's scores of the same pools, in {DRAWS} draws. The teacher is scored "
        "on the pool, whose labels it was not given.",
        *(beside(case) for case in CASES if case.pool == "rest"),
        "## A car park",
        "PKLot's `pucpr` (de Almeida, Oliveira, Britto, Silva and Koerich; CC BY 4.0). Of its days "
        "with 30 bays of each class, every second one is a test day. One of the rest gives the "
        "labels, and the others give 100 unlabelled bays each, for DINOv2-small.",
        table(
            ["", "By default", "By the nearest class", "Kept, of draws; time"],
            [[PARKING.title, _cell(bays, "plain", "taught"), _cell(bays, *_NEAREST), effort(bays)]],
        ),
        "## Training time",
        "`edge-nsvm train` with 60 labelled and {:,} unlabelled photos of TrashNet and "
        "DINOv2-small takes {:.0f} s from start to end, and {:.0f} s the second time.".format(
            timed["pictures"], *timed["seconds"]
        )
        if timed
        else "Not measured yet: `--timed`.",
    ]
    return "\n\n".join(parts) + "\n"


_NEAREST = ("plain nearest", "taught nearest")


def _cell(found: Sequence[Figures], *keys: str) -> str:
    means = (f"{100 * fmean(each[key] for each in found):.1f}" for key in keys)
    return " → ".join(means) if found else "-"
