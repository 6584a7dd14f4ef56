"""Any frame as BGR, for showing and saving."""

from typing import cast

from edge_nsvm.pictures.frames import Image, Pixels, YuvPlanes


def to_bgr(image: Image) -> Pixels:
    """`image` itself if it is BGR already, so copy the result to keep it past a frame's life."""
    import cv2  # Not before it is needed: it takes more memory than all else in a run.

    if isinstance(image, YuvPlanes):
        size = image.y.shape[::-1]
        planes = cv2.merge([image.y, cv2.resize(image.u, size), cv2.resize(image.v, size)])
        return cast(Pixels, cv2.transform(planes, image.bgr_matrix(), planes))
    return cast(Pixels, cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)) if image.ndim == 2 else image
