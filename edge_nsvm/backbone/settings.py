"""What a model file holds of a backbone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.checks import require_array, require_range

MAX_FEATURES = 8192


@dataclass(frozen=True, eq=False)
class Network:
    graph: NDArray[np.uint8]
    """A TFLite file whose one output is the features."""
    levels: NDArray[np.float32]
    """[byte][red, green, blue]: what the input takes for each value of a pixel."""

    def __post_init__(self) -> None:
        require_array("the backbone's graph", self.graph, np.uint8, (self.graph.size,))
        require_array("the backbone's levels", self.levels, np.float32, (256, 3))


@dataclass(frozen=True, eq=False)
class Backbone:
    """The fused scores are `word_share` × the nSVM's + embedding · `weights` + `biases`."""

    name: str
    network: Network
    weights: NDArray[np.float32]
    """[feature][class]."""
    biases: NDArray[np.float32]
    word_share: float
    inverse_temperature: float
    """As the model's, for the fused scores."""
    cascade: bool
    """Whether, unless told otherwise, the network runs only on unsure frames."""
    threshold: float
    """A frame is unsure when the nSVM's confidence is below this."""
    unsure_share: float
    """How many held-out training photos were."""
    judges_unknown: bool = False
    """Whether the unknown verdict goes by the fused scores, or else by the nSVM's alone."""

    def __post_init__(self) -> None:
        features, classes = self.weights.shape
        require_range("the number of features", features, 1, MAX_FEATURES)
        require_array("the head's weights", self.weights, np.float32, (features, classes))
        require_array("the head's biases", self.biases, np.float32, (classes,))
        require_range("the head's largest weight", float(abs(self.weights).max()), 0, 1e30)
        require_range("the words' share", self.word_share, 0, 1)
        require_range("the fused inverse temperature", self.inverse_temperature, 0, 1e30)
        require_range("the cascade's threshold", self.threshold, 0, 1)
        require_range("the share of unsure photos", self.unsure_share, 0, 1)
