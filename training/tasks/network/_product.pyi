import numpy as np
from numpy.typing import NDArray

def gathered_product(
    values: NDArray[np.float32],
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    matrix: NDArray[np.float32],
) -> NDArray[np.float32]: ...
