"""What an evaluation suggests doing next, with what would mislead coming first."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean

from numpy.typing import ArrayLike

from edge_nsvm.training.duplicates import has_duplicate
from edge_nsvm.training.tasks.classify.evaluation.figures import Summary
from edge_nsvm.training.tasks.classify.evaluation.outcomes import Outcomes

_ENOUGH_TO_TRAIN = 20
_ENOUGH_TO_TEST = 10
_UNEQUAL = 5
_OFTEN = 0.2
_MOST_NAMES = 8


def advise(
    outcomes: Outcomes, summary: Summary, photo_counts: Mapping[str, int], fingerprints: ArrayLike
) -> tuple[str, ...]:
    """`photo_counts` and `fingerprints` are those of the training photos."""
    return (
        *_on_duplicates(outcomes, fingerprints),
        *_on_test_photos(summary),
        *_on_training_photos(photo_counts),
        *_on_confusion(outcomes),
        *_on_confidence(outcomes, summary),
    )


def _on_duplicates(outcomes: Outcomes, fingerprints: ArrayLike) -> Iterator[str]:
    seen = has_duplicate([outcome.fingerprint for outcome in outcomes.taught], among=fingerprints)
    if not seen.any():
        return
    new = [each for each, old in zip(outcomes.taught, seen, strict=True) if not old]
    fresh = [each.result.label == each.truth for each in new]
    paths = [each.path for each, old in zip(outcomes.taught, seen, strict=True) if old]
    names = _names(f"{path.parent.name}/{path.name}" for path in paths)
    rest = (
        f"Of the others, {fmean(fresh):.1%} are right."
        if fresh
        else "It says little of new photos."
    )
    yield (
        f"Near-duplicates of training photos make up {seen.sum()} of these {len(seen)}, which can "
        f"flatter the accuracy. {rest} Test on photos taken at another time, in place of {names}."
    )


def _on_test_photos(summary: Summary) -> Iterator[str]:
    counts = {name: each.photos for name, each in summary.per_class.items()}
    if summary.untaught_classes:
        yield (
            f"The model was not taught {_names(summary.untaught_classes)}, so those photos count "
            "towards no accuracy. If it should know them, check the folders' names or train again."
        )
    if absent := [name for name, count in counts.items() if not count]:
        yield f"There are no test photos of {_names(absent)}. The means are over the other classes."
    if few := [name for name, count in counts.items() if 0 < count < _ENOUGH_TO_TEST]:
        yield (
            f"There are fewer than {_ENOUGH_TO_TEST} test photos of {_names(few)}, "
            "so one photo moves a recall by more than 10 points. Add more to trust the figures."
        )


def _on_training_photos(counts: Mapping[str, int]) -> Iterator[str]:
    if few := [name for name, count in counts.items() if count < _ENOUGH_TO_TRAIN]:
        yield (
            f"Too few photos: the model learned {_names(few)} from fewer than {_ENOUGH_TO_TRAIN} "
            "each. Add photos in other light and from other positions."
        )
    most = max(counts.values(), default=0)
    if small := [name for name, n in counts.items() if _ENOUGH_TO_TRAIN <= n <= most / _UNEQUAL]:
        yield (
            f"The largest class had {most} training photos, at least {_UNEQUAL} times as many as "
            f"{_names(small)}. New photos help most in the small classes."
        )


def _on_confusion(outcomes: Outcomes) -> Iterator[str]:
    totals = Counter(each.truth for each in outcomes.taught)
    counts = Counter((each.truth, each.result.label) for each in outcomes.taught)
    mistakes = [(n / totals[t], n, t, c) for (t, c), n in counts.items() if c not in (t, None)]
    for share, count, truth, called in sorted((m for m in mistakes if m[1] > 1), reverse=True)[:3]:
        if share >= _OFTEN:
            yield (
                f"'{truth}' was taken for '{called}' in {count} of {totals[truth]} photos. Check "
                "their labels, and add photos that show the difference or crop to where it is."
            )


def _on_confidence(outcomes: Outcomes, summary: Summary) -> Iterator[str]:
    stated = fmean(outcome.result.confidence for outcome in outcomes.taught)
    chance_gap = 2 * math.sqrt(stated * max(1 - stated, 0) / summary.photos)
    if stated - summary.accuracy > max(0.1, chance_gap):
        yield (
            f"The model is {stated:.0%} confident on average but {summary.accuracy:.0%} right. "
            "These photos probably differ from those it learned from: add some like them."
        )
    if (strange := summary.unknown_share - summary.withheld_share) >= _OFTEN:
        yield (
            f"{strange:.0%} of the photos of taught classes were reported unknown. "
            "Add photos like them to the training set, or lower --unknown."
        )


def _names(names: Iterable[str]) -> str:
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - _MOST_NAMES} more" if len(quoted) > _MOST_NAMES else ""
    return ", ".join(quoted[:_MOST_NAMES]) + more
