"""The task `locate`."""

from math import isqrt
from typing import Any

from edge_nsvm.models.model import Model
from edge_nsvm.training.tasks import Trained, Training
from edge_nsvm.training.tasks.locate import trainer
from edge_nsvm.training.tasks.locate.findings import evaluate as evaluate
from edge_nsvm.training.tasks.network.sizes import SIZE_FLAG, train_for

FLAGS = (SIZE_FLAG,)


def train(training: Training, size: int | None = None) -> Trained:
    def at(side: int | None) -> Trained:
        return trainer.train(
            training.data,
            seed=training.seed,
            view=training.view,
            size=side,
            progress=training.progress,
        )

    return train_for(training.device, at, size)


def options_of(model: Model) -> dict[str, Any]:
    return {"size": isqrt(model.features.area)}
