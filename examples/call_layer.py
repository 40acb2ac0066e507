"""Calls layer.mlir from NumPy: python3 call_layer.py ./liblayer.so"""

import ctypes
import sys

import numpy as np


def main(path: str) -> None:
    array = np.ctypeslib.ndpointer(np.float32, flags="C_CONTIGUOUS")
    layer = ctypes.CDLL(path).layer
    layer.argtypes = [array, ctypes.c_int64, array, array, array, ctypes.c_int64]
    layer.restype = None

    rows = 50
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, 128), np.float32)
    weights = random.standard_normal((128, 256), np.float32)
    bias = random.standard_normal(256, np.float32)
    y = np.empty((rows, 256), np.float32)

    layer(x, rows, weights, bias, y, rows)

    np.testing.assert_allclose(y, np.maximum(x @ weights + bias, 0), atol=1e-4)
    print("layer agrees with NumPy")


if __name__ == "__main__":
    main(sys.argv[1])
