"""Runs the deep-tile tool in a scratch folder, as a user would."""

import ctypes
import os
import platform
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOL = os.environ["DEEP_TILE"]
SANITIZED = re.search(rb"__[amt]san_init", Path(TOOL).read_bytes()) is not None
LLVM_BIN = Path(os.environ["LLVM_BIN"])
ROOT = Path(__file__).resolve().parents[2]
LAYER = ROOT / "examples/layer.mlir"
# A CPU whose code every host of this architecture runs.
BASELINE = "x86-64" if platform.machine() == "x86_64" else "generic"
LAYER_PRINTS = "y[0][0] = 0\ny[1][0] = 63\ny[2][0] = 127\n"


def matmul(m=5, n=7, k=3, element="f32", name="f", attributes=""):
    """A function that returns c + a * b. Its matmul is on line 2."""
    a, b = f"tensor<{m}x{k}x{element}>", f"tensor<{k}x{n}x{element}>"
    c = f"tensor<{m}x{n}x{element}>"
    return f"""func.func @{name}(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
      %r = linalg.matmul {attributes} ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
      return %r : {c}
    }}
    """


def identity(mlir_type):
    return f"func.func @f(%x: {mlir_type}) -> {mlir_type} {{ return %x : {mlir_type} }}"


def repeat(flag, *values):
    return [word for value in values for word in (flag, value)]


def load(library):
    return ctypes.CDLL(str(Path(library).resolve()))


def call(function, *arguments):
    """Passes arrays by address, integers as int64_t and floats as float."""
    by_value = {int: ctypes.c_int64, float: ctypes.c_float}
    function(*(by_value[type(a)](a) if type(a) in by_value else a.ctypes for a in arguments))


class ToolTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="deep tile ")
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def execute(self, *command, source="", status=0):
        done = subprocess.run(
            command,
            input=source.encode() if isinstance(source, str) else source,
            capture_output=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr.decode(errors="replace"))
        return (done.stderr if status else done.stdout).decode()

    def tool(self, command, source, *flags):
        """Gives `source` to the tool on standard input, and returns what it prints."""
        return self.execute(TOOL, command, "-", *flags, source=source)

    def assert_refused(self, cause, command, source, *flags):
        """The tool fails, names `cause`, and leaves no file behind."""
        before = sorted(os.listdir())
        message = self.execute(TOOL, command, "-", *flags, source=source, status=1)
        self.assertIn(cause, message)
        self.assertEqual(sorted(os.listdir()), before)
