"""Runs small programs through the tool, and compares with values that the test states."""

import numpy as np
from support import ToolTest, repeat

IDENTITY = "affine_map<(i, j) -> (i, j)>"


def numbers(*shape, start=1):
    return np.arange(start, start + np.prod(shape, dtype=int), dtype="float32").reshape(shape)


def to_bf16(array):
    """The bits of values that bf16 holds exactly, as the tool reads them."""
    return (np.asarray(array, "float32").view("uint32") >> 16).astype("uint16").view("V2")


def widen(array):
    if array.dtype.kind != "V":
        return array
    return (array.view("uint16").astype("uint32") << 16).view("float32")


class ProgramTest(ToolTest):
    def save(self, inputs):
        for i, value in enumerate(inputs):
            np.save(f"in{i}.npy", value)
        return repeat("--input", *(f"in{i}.npy" for i in range(len(inputs))))

    def assert_gives(self, source, inputs, *expected, tolerance=0):
        """The outputs are `expected`, and --check agrees, so the C function gives them too."""
        names = [f"out{i}.npy" for i in range(len(expected))]
        self.tool("run", source, "--check", *self.save(inputs), *repeat("--output", *names))
        for name, want in zip(names, expected, strict=True):
            got = widen(np.load(name))
            self.assertEqual(got.shape, np.shape(want))
            np.testing.assert_allclose(got, want, tolerance, err_msg=name)

    def assert_stops(self, cause, source, *inputs):
        self.assert_refused(cause, "run", source, *self.save(inputs))
