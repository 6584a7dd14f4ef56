"""VLFeat, the paper's library, as a peer: its dense SIFT and kd-tree, on one thread."""

import ctypes
import ctypes.util
import weakref
from ctypes import POINTER, c_double, c_float, c_int, c_uint32, c_uint64, c_void_p
from functools import cache

import numpy as np
from numpy.typing import NDArray

from edge_nsvm.common.errors import EdgeNsvmError

_FLOAT, _L2 = 1, 1


class _Filter(ctypes.Structure):
    """The start of VlDsiftFilter. Its accessors are inline, so the library exports none."""

    _fields_ = (
        ("geometry", c_int * 13),
        ("flat", c_int),
        ("window_size", c_double),
        ("count", c_int),
        ("length", c_int),
        ("frames", POINTER(c_double)),
        ("descriptors", POINTER(c_float)),
    )


@cache
def _library() -> ctypes.CDLL:
    name = ctypes.util.find_library("vl")
    if name is None:
        raise EdgeNsvmError("VLFeat is not installed: apt install libvlfeat-dev")
    vl = ctypes.CDLL(name)
    vl.vl_set_num_threads(c_uint64(1))
    vl.vl_dsift_new_basic.restype = POINTER(_Filter)
    vl.vl_kdforest_new.restype = c_void_p
    return vl


def dense_sift(
    grey: NDArray[np.float32], step: int, bin_size: int, flat: bool = True
) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
    """Frames (x, y, scale, norm) and descriptors [y bin][x bin][orientation], a row for each."""
    vl, grey = _library(), np.ascontiguousarray(grey, np.float32)
    handle = vl.vl_dsift_new_basic(grey.shape[1], grey.shape[0], step, bin_size)
    try:
        state = handle.contents
        state.flat = flat
        vl.vl_dsift_process(handle, c_void_p(grey.ctypes.data))
        frames = np.ctypeslib.as_array(state.frames, (state.count, 4))
        descriptors = np.ctypeslib.as_array(state.descriptors, (state.count, state.length))
        return frames.copy(), descriptors.copy()
    finally:
        vl.vl_dsift_delete(handle)


class KdTree:
    def __init__(self, centres: NDArray[np.float32]) -> None:
        # VLFeat keeps a pointer to the centres.
        self._centres = np.ascontiguousarray(centres, np.float32)
        vl, (count, length) = _library(), self._centres.shape
        self._forest = c_void_p(
            vl.vl_kdforest_new(c_uint32(_FLOAT), c_uint64(length), c_uint64(1), _L2)
        )
        weakref.finalize(self, vl.vl_kdforest_delete, self._forest)
        vl.vl_kdforest_build(self._forest, c_uint64(count), c_void_p(self._centres.ctypes.data))

    def nearest(self, descriptors: NDArray[np.float32], max_comparisons: int) -> NDArray[np.uint32]:
        vl, queries = _library(), np.ascontiguousarray(descriptors, np.float32)
        words = np.empty(len(queries), np.uint32)
        vl.vl_kdforest_set_max_num_comparisons(self._forest, c_uint64(max_comparisons))
        vl.vl_kdforest_query_with_array(
            self._forest,
            c_void_p(words.ctypes.data),
            c_uint64(1),
            c_uint64(len(queries)),
            None,
            c_void_p(queries.ctypes.data),
        )
        return words
