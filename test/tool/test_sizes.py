"""A size that is known only at run time is checked before it is relied on."""

import ctypes
import subprocess
import sys

import numpy as np
from programs import ProgramTest, numbers
from support import matmul

V, D = "tensor<?xf32>", "tensor<?x?xf32>"


def function(arguments, result, body):
    return f"func.func @f({arguments}) -> {result} {{\n{body}\nreturn %r : {result} }}"


def sizes(*values):
    return [np.int64(value) for value in values]


# A program, inputs that suit it, its result for those, and inputs that don't.
CASES = {
    "tensor.cast needs dimension 1 of the function's argument 0 to equal 1": (
        function(
            f"%x: {D}",
            "tensor<?x1xf32>",
            f"%y = arith.negf %x : {D}\n%r = tensor.cast %y : {D} to tensor<?x1xf32>",
        ),
        [numbers(3, 1)],
        -numbers(3, 1),
        [numbers(3, 2)],
    ),
    "tensor.expand_shape needs": (
        function(
            f"%x: {V}, %m: index, %n: index",
            D,
            f"%r = tensor.expand_shape %x [[0, 1]] output_shape [%m, %n] : {V} into {D}",
        ),
        [numbers(6), *sizes(2, 3)],
        numbers(2, 3),
        [numbers(6), *sizes(2, 4)],
    ),
    "tensor.reshape needs the number of elements": (
        function(
            f"%x: {V}, %shape: tensor<2xi64>",
            D,
            f"%r = tensor.reshape %x(%shape) : ({V}, tensor<2xi64>) -> {D}",
        ),
        [numbers(6), np.array([3, 2])],
        numbers(3, 2),
        [numbers(6), np.array([3, 3])],
    ),
    "tensor.extract_slice takes a slice that reaches outside": (
        function(
            f"%x: {V}, %at: index, %n: index",
            V,
            f"%r = tensor.extract_slice %x[%at] [%n] [2] : {V} to {V}",
        ),
        [numbers(6), *sizes(1, 3)],
        [2, 4, 6],
        [numbers(6), *sizes(2, 3)],
    ),
    "tensor.insert_slice needs dimension 0 of the function's argument 1": (
        function(
            f"%x: {V}, %part: {V}, %n: index",
            V,
            f"%r = tensor.insert_slice %part into %x[1] [%n] [1] : {V} into {V}",
        ),
        [numbers(4), -numbers(2), *sizes(2)],
        [1, -1, -2, 4],
        [numbers(4), -numbers(2), *sizes(3)],
    ),
    "tensor.concat needs dimension 1": (
        function(f"%x: {D}, %y: {D}", D, f"%r = tensor.concat dim(0) %x, %y : ({D}, {D}) -> {D}"),
        [numbers(1, 2), numbers(2, 2, start=3)],
        numbers(3, 2),
        [numbers(1, 2), numbers(2, 3)],
    ),
    "tensor.pad makes dimension 0 of its result negative": (
        function(
            f"%x: {V}, %low: index, %v: f32",
            V,
            f"%r = tensor.pad %x low[%low] high[0] {{ ^b(%i: index): tensor.yield %v : f32 }}"
            f" : {V} to {V}",
        ),
        [numbers(3), *sizes(-3), np.float32(0)],
        np.zeros(0),
        [numbers(3), *sizes(-4), np.float32(0)],
    ),
    "linalg.conv_1d reads past dimension 0 of the function's argument 0": (
        function(
            f"%x: {V}, %w: {V}, %y: {V}",
            V,
            f"%r = linalg.conv_1d ins(%x, %w : {V}, {V}) outs(%y : {V}) -> {V}",
        ),
        [numbers(4), numbers(2), numbers(3)],
        [6, 10, 14],
        [numbers(4), numbers(2), numbers(4)],
    ),
    "linalg.pack has tiles that do not fit": (
        function(
            f"%x: {V}, %y: tensor<?x2xf32>",
            "tensor<?x2xf32>",
            f"%r = linalg.pack %x inner_dims_pos = [0] inner_tiles = [2] into %y"
            f" : {V} -> tensor<?x2xf32>",
        ),
        [numbers(4), numbers(2, 2)],
        numbers(2, 2),
        [numbers(5), numbers(2, 2)],
    ),
    "an index of tensor.gather is out of range": (
        function(
            f"%x: {V}, %at: tensor<2x1xi32>",
            "tensor<2xf32>",
            f"%r = tensor.gather %x[%at] gather_dims([0])"
            f" : ({V}, tensor<2x1xi32>) -> tensor<2xf32>",
        ),
        [numbers(4), np.array([[3], [0]], "int32")],
        [4, 1],
        [numbers(4), np.array([[3], [-1]], "int32")],
    ),
}


class Sizes(ProgramTest):
    def test_sizes_that_agree_pass_and_others_stop_with_the_cause(self):
        for cause, (source, good, expected, bad) in CASES.items():
            with self.subTest(cause):
                self.assert_gives(source, good, expected)
                self.assert_stops(cause, source, *bad)

    def test_a_c_call_stops_before_it_writes(self):
        self.tool("compile", matmul("?", "?", "?"), "--threads=1", "-o", "f.so")
        np.zeros(12, "float32").tofile("out")
        done = subprocess.run([sys.executable, __file__], capture_output=True, check=False)
        self.assertIn(
            "<stdin>:2: the sizes disagree: linalg.matmul needs dimension 0 of the function's "
            "argument 1 to equal dimension 1 of the function's argument 0",
            done.stderr.decode(),
        )
        self.assertLess(done.returncode, 0)
        self.assertFalse(np.fromfile("out", "float32").any())


if __name__ == "__main__":
    arrays = [
        numbers(3, 5),
        numbers(2, 4),
        numbers(3, 4),
        np.memmap("out", "float32", shape=(3, 4)),
    ]
    words = [word for array in arrays for word in (array.ctypes.data, *array.shape)]
    ctypes.CDLL("./f.so").f(*map(ctypes.c_int64, words))
