"""One method, ready for frames. As a program, it prints its peak memory after some photos.

Each side's imports wait until it is chosen, so that neither pays for the other's.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from edge_nsvm.common.memory import peak_bytes
from edge_nsvm.pictures.frames import Pixels
from edge_nsvm.pictures.images import read_image


def open_method(model: Path, head: Path | None = None) -> Callable[[Pixels], object]:
    """One of our models, with any backbone on for every frame, or a peer's graph and its head."""
    if head is None:
        from edge_nsvm.inference.classifier import Classifier

        return Classifier(model, cascade=False).classify
    from edge_nsvm.benchmarks.compare.linear import LinearHead
    from edge_nsvm.benchmarks.peers import Peer

    peer, linear = Peer(model), LinearHead.load(head)
    return lambda frame: linear.probabilities(peer.real(peer.run(frame)))


if __name__ == "__main__":
    run = open_method(*map(Path, sys.argv[1:]))
    for name in sys.stdin.read().split("\0"):
        run(read_image(Path(name)))
    print(peak_bytes())
