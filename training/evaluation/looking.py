"""A photo as `run` meets it: with the model's reference of the scene, and its crop following."""

from collections.abc import Iterable
from typing import NamedTuple

from edge_nsvm.cameras import Frame
from edge_nsvm.engine._engine import ViewPose
from edge_nsvm.inference.classifier import Classifier
from edge_nsvm.live import Following, verdicts
from edge_nsvm.live.scene import Scene
from edge_nsvm.models.result import Result
from edge_nsvm.outputs import Record
from edge_nsvm.pictures.frames import Pixels


class Look(NamedTuple):
    result: Result
    pose: ViewPose | None
    """By which the model's crop moved."""
    lost: bool


def look_at(classifier: Classifier, photo: Pixels) -> Look:
    record = Record("", 0, 0.0, classifier=classifier)
    scene = Scene(Frame(photo, "", 0, 0.0, still=True), 0.0, [record], {}, {}, classifier)
    if not classifier.judge_blank:
        Following()(scene)
    verdicts.classify(scene)
    verdicts.withhold(scene)
    assert record.result
    return Look(record.result, record.pose, record.withheld)


def on_view(out_of_view: Iterable[bool]) -> list[str]:
    lost = list(out_of_view)
    advice = (
        f"In {sum(lost)} of these {len(lost)} photos the view is lost: they are blank, or do not "
        "show the scene that was taught. As in `run`, they get no verdict without --view ignore."
    )
    return [advice] if any(lost) else []
