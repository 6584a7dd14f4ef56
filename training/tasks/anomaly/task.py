"""The task `anomaly`."""

from math import isqrt
from typing import Any, cast

import click

from edge_nsvm.models.heads.anomaly import Inspector
from edge_nsvm.models.model import Model
from edge_nsvm.training.tasks import Trained, Training
from edge_nsvm.training.tasks.anomaly import trainer
from edge_nsvm.training.tasks.anomaly.findings import evaluate as evaluate
from edge_nsvm.training.tasks.network.sizes import SIZE_FLAG, train_for


def _share(text: str) -> float:
    """Such as 0.02 or 2%."""
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


FLAGS = (
    SIZE_FLAG,
    click.Option(
        ["--false-alarms"],
        type=_share,
        default=str(trainer.FALSE_ALARMS),
        show_default=True,
        metavar="SHARE",
        help="The share of good photos that may be called anomalous.",
    ),
)


def train(
    training: Training, size: int | None = None, false_alarms: float = trainer.FALSE_ALARMS
) -> Trained:
    def at(side: int | None) -> Trained:
        return trainer.train(
            training.data,
            seed=training.seed,
            view=training.view,
            size=side,
            false_alarms=false_alarms,
            room=trainer.SMALL if training.device else trainer.LARGE,
            progress=training.progress,
        )

    return train_for(training.device, at, size)


def options_of(model: Model) -> dict[str, Any]:
    false_alarms = cast(Inspector, model.head).false_alarms
    return {"size": isqrt(model.features.area), "false_alarms": false_alarms}
