"""From the description and tensors of an earlier format to today's, in place."""

from typing import Any

from edge_nsvm.engine.tables import Tables


def migrate(version: int, model: dict[str, Any], tensors: Tables) -> None:
    if version < 3:
        tensors["known.points"] = tensors["known.points"].T.copy()
    if version < 4:
        # The classifier's keys stood at the top, and the other heads padded them with dummies.
        keys = ("vocabulary", "machine", "sharpness", "known", "backbone")
        classifier = {key: model.pop(key) for key in keys if key in model}
        if head := model.get("head"):
            head["task"] = {"Locator": "locate", "Inspector": "anomaly"}[head.pop("kind")]
            model["features"]["blocks"] = []
        else:
            model["head"] = {"task": "classify"} | classifier
