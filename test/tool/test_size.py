"""Large weights and long programs."""

import re
import sys
import unittest
from pathlib import Path

import numpy as np
from support import LLVM_BIN, SANITIZED, TOOL, ToolTest, call, load


def layer(weights, spelling):
    """A function that multiplies by `weights`, and returns their last row too."""
    k, n = weights.shape
    a, w, c = f"tensor<40x{k}xf32>", f"tensor<{k}x{n}xf32>", f"tensor<40x{n}xf32>"
    digits = weights.tobytes().hex()
    value = f'dense<"0x{digits}">' if spelling == "dense" else "dense_resource<w.1>"
    text = f"""func.func @f(%a: {a}, %c: {c}) -> ({c}, tensor<{n}xf32>) {{
        %w = arith.constant {value} : {w}
        %r = linalg.matmul {{packB = 2}} ins(%a, %w : {a}, {w}) outs(%c : {c}) -> {c}
        %b = arith.constant dense<{weights[-1].tolist()}> : tensor<{n}xf32>
        return %r, %b : {c}, tensor<{n}xf32>
      }}"""
    if spelling != "dense":
        text += f'{{-# dialect_resources: {{ builtin: {{ w.1: "0x04000000{digits}" }} }} #-}}'
    return text


def chain(steps):
    """Each step adds its number to a new buffer, and the second half reads the first."""
    lines = ["!t = memref<?xi64>", "func.func @f(%t0: !t, %out: !t, %turns: index) {"]
    lines += ["%zero = arith.constant 0 : index", "%one = arith.constant 1 : index"]
    lines += ["%n = memref.dim %t0, %zero : !t", "scf.for %turn = %zero to %turns step %one {"]
    for i in range(1, steps + 1):
        lines += [
            f"%t{i} = memref.alloc(%n) : !t",
            f"%s{i} = memref.alloca() : memref<i64>" if i == 70 else "",
            f"%k{i} = arith.constant {i} : i64",
            f"linalg.fill ins(%k{i} : i64) outs(%t{i} : !t)",
            f"linalg.add ins(%t{i}, %t{i - 1} : !t, !t) outs(%t{i} : !t)",
        ]
    lines += ["memref.store %k70, %s70[] : memref<i64>"]
    lines += [f"linalg.add ins(%out, %t{i} : !t, !t) outs(%out : !t)" for i in range(steps)]
    lines += ["%last = memref.load %s70[] : memref<i64>", "memref.store %last, %out[%zero] : !t"]
    lines += [f"memref.dealloc %t{i} : !t" for i in range(1, steps + 1)]
    return "\n".join([*lines, "}", "return }"])


class Size(ToolTest):
    def write(self, weights, spelling):
        Path("f.mlir").write_text(layer(weights, spelling))
        if spelling == "bytecode":
            self.execute(LLVM_BIN / "mlir-opt", "f.mlir", "--emit-bytecode", "-o=f.bc")
            Path("f.bc").replace("f.mlir")

    def test_weights_arrive_in_every_spelling(self):
        random = np.random.default_rng(1)
        a, w, c = (
            random.integers(-9, 9, s).astype("f") for s in [(40, 33), (33, 1027), (40, 1027)]
        )
        np.save("a.npy", a)
        np.save("c.npy", c)
        for spelling in ["dense", "resource", "bytecode"]:
            self.write(w, spelling)
            inputs = ["--input=a.npy", "--input=c.npy"]
            self.execute(TOOL, "run", "f.mlir", *inputs, "--output=r.npy", "--check")
            np.testing.assert_equal(np.load("r.npy"), c + a @ w)
            self.execute(TOOL, "compile", "f.mlir", f"-o={spelling}.so")
            r, row = np.zeros_like(c), np.zeros_like(w[-1])
            call(load(f"{spelling}.so").f, a, c, r, row)
            np.testing.assert_equal((r, row), (c + a @ w, w[-1]))

    def test_objects_with_weights_link_together(self):
        self.write(np.ones((33, 1027), "f"), "resource")
        for name in "fg":
            self.execute(TOOL, "compile", "f.mlir", f"-o={name}.o", f"--name={name}")
        self.execute("cc", "-shared", "f.o", "g.o")
        self.assertEqual(self.execute(LLVM_BIN / "llvm-nm", "-gUj", "f.o"), "f\n")

    def test_damaged_weights_are_refused(self):
        for spelling in ["dense", "resource"]:
            source = layer(np.ones((33, 1027), "f"), spelling)
            self.assert_refused("hex", "run", source.replace("803f", "8x3f", 1))
        source = layer(np.ones((33, 1027), "f"), "dense").replace("0000803f", "", 1)
        self.assert_refused("<stdin>:2:", "run", source)

    def peak_bytes(self, *arguments):
        """A child starts with its parent's peak, so a fresh interpreter starts it."""
        script = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        return int(self.execute(sys.executable, "-c", script, TOOL, *arguments).split()[-1]) << 10

    @unittest.skipIf(SANITIZED, "a sanitizer keeps freed memory")
    def test_weights_take_less_than_three_times_their_size(self):
        commands = [["run", "f.mlir"], ["compile", "f.mlir", "-o=f.so"]]
        self.write(np.ones((8, 1024), "f"), "dense")
        base = [self.peak_bytes(*command) for command in commands]
        weights = np.arange(8 << 20, dtype="f").reshape(-1, 1024)
        for spelling in ["dense", "resource", "bytecode"]:
            self.write(weights, spelling)
            for command, least in zip(commands, base, strict=True):
                self.assertLess(self.peak_bytes(*command) - least, 2.9 * weights.nbytes, spelling)

    def test_a_long_function_is_cut_into_short_ones(self):
        np.save("zeros.npy", np.zeros(21, np.int64))
        flags = ["--input=zeros.npy", "--input=zeros.npy", "--input=2", "--output=out.npy"]
        self.tool("run", chain(100), *flags, "--threads=1")
        total = sum(i * (i + 1) for i in range(100))
        np.testing.assert_equal(np.load("out.npy"), [70] + [total] * 20)
        self.tool("compile", chain(100), "-O0", "--threads=1", "-o=f.ll")
        lengths = [f.count("\n") for f in re.split("\ndefine ", Path("f.ll").read_text())]
        self.assertLess(max(lengths), sum(lengths) / 3)
