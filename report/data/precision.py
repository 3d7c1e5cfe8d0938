"""Numbers stored in single precision, as the decimals that they are printed as."""

import numpy as np

_BLOCK = 1 << 14  # Small enough to stay in the processor's cache.
# For each binary exponent, the power of ten whose steps are just finer than those between neighbouring floats.
_FINE = 10.0 ** np.ceil((150 - np.arange(256).clip(1, 150)) * np.log10(2))
_COARSE = np.maximum(_FINE / 10, 1)


def widened(values: np.ndarray) -> np.ndarray:
    """float64. A plain cast would turn 0.7 into 0.699999988, which misses a threshold of 0.7."""
    if values.dtype == np.float16:
        distinct, codes = np.unique(values, return_inverse=True)
        return np.asarray(distinct.astype(str).astype(float)[codes])
    if values.dtype != np.float32:
        return values.astype(float, copy=False)
    flat, wide = values.ravel(), np.empty(values.size)
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        exponents = (block.view(np.uint32) >> 23 & 0xFF).astype(np.intp)
        # At most one coarse step rounds to this float, and then it is the shortest decimal that does.
        coarse, fine = (np.rint(block * scale) / scale for scale in (_COARSE[exponents], _FINE[exponents]))
        wide[start : start + _BLOCK] = np.where(coarse.astype(np.float32) == block, coarse, fine)
    return wide.reshape(values.shape)
