"""A model as the engine reads it where there is no Python: in a browser, on a microcontroller."""

import numpy as np

from edge_nsvm.common.errors import EdgeNsvmError
from edge_nsvm.engine.tables import completed, file_bytes
from edge_nsvm.features.fast import FastSettings
from edge_nsvm.models.model import Model


def engine_bytes(model: Model) -> bytes:
    """What `nsvm_open` takes, in today's format whichever the model was stored in.

    It lacks what only Python reads, such as the photos' fingerprints, so `load_model` refuses it.
    """
    if model.head.backbone:
        raise EdgeNsvmError(
            "the model has a backbone, which needs the TFLite runtime and so runs only in Python. "
            "Train it again without --backbone. A large network can still help, as --teacher"
        )
    if not isinstance(model.features, FastSettings):
        raise EdgeNsvmError(
            "the model has the paper profile, whose SIFT is not part of the engine and so runs "
            "only in Python. Train it again with another --profile, such as tiny or balanced"
        )
    tables = model.tables()
    # Compilers copy short values in words, which must be aligned. A filler follows in name order.
    for name, table in list(tables.items()):
        if lacking := -table.nbytes % 4:
            tables[f"{name}.0"] = np.zeros(lacking // table.itemsize, table.dtype)
    return file_bytes(completed(tables))
