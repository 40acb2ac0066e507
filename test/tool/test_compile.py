"""deep-tile compile, through the C functions that it writes."""

import platform
import sys
from pathlib import Path

import numpy as np
from support import LAYER, LAYER_PRINTS, LLVM_BIN, ROOT, TOOL, ToolTest, call, load, matmul


class Compile(ToolTest):
    def load(self, source):
        self.tool("compile", source, "-o", "libf.so", "--header", "f.h")
        return load("libf.so")

    def test_one_thread_needs_no_openmp_in_c_or_cpp(self):
        flags = ["-o", "layer.o", "--header", "layer.h", "--threads=1"]
        self.tool("compile", LAYER.read_text(), *flags)
        for language in ["c", "c++"]:
            self.execute(
                *["cc", "-Wall", "-Werror", "-pedantic", "-I.", "layer.o"],
                *["-x", language, ROOT / "examples/call_layer.c", "-lm"],
            )
            self.assertEqual(self.execute("./a.out"), LAYER_PRINTS)

    def test_each_entry_point_is_exported_and_nothing_else(self):
        library = self.load(matmul(name="first") + matmul("?", 2, "?", name="second"))
        symbols = self.execute(LLVM_BIN / "llvm-nm", "-DUj", "libf.so").split()
        self.assertEqual([s for s in symbols if s not in ("_init", "_fini")], ["first", "second"])
        a, b, c, out = (np.arange(6, dtype=np.float32).reshape(3, 2) for _ in range(4))
        call(library.second, a, 3, 2, b, 2, c, 3, out, 3)
        np.testing.assert_equal(out, a + a @ b[:2])
        np.testing.assert_equal(c, a)

    def test_memrefs_strides_and_scalars(self):
        library = self.load("""
          !a = memref<2x3xf32, strided<[?, 1], offset: 4>>
          func.func @f(%a: !a, %b: memref<3x2xf32>, %c: memref<2x2xf32>, %s: f32)
              -> (f32, memref<2x2xf32>) {
            %d = memref.alloc() : memref<2x2xf32>
            linalg.fill ins(%s : f32) outs(%d : memref<2x2xf32>)
            linalg.matmul ins(%a, %b : !a, memref<3x2xf32>) outs(%c : memref<2x2xf32>)
            %t = arith.negf %s : f32
            return %t, %d : f32, memref<2x2xf32>
          }""")
        a = np.arange(20, dtype=np.float32).reshape(2, 10)[:, 1:4]
        b, c, d, t = (np.ones(s, np.float32) for s in [(3, 2), (2, 2), (2, 2), ()])
        call(library.f, a, 10, b, c, 2.5, t, d)
        np.testing.assert_equal((c, d, t), (1 + a @ b, np.full((2, 2), 2.5), -2.5))
        self.assertIn(
            "f( const float *arg0, int64_t arg0_stride0, const float *arg1, "
            "float *arg2, float arg3, float *out0, float *out1);",
            " ".join(Path("f.h").read_text().split()),
        )

    def test_returned_memrefs_are_kept_apart_and_freed(self):
        source = """
          !t = memref<2xf32>
          memref.global "private" constant @g : !t = dense<3.0>
          func.func @f(%first: i8, %x: f32, %y: f32) -> (!t, !t) {
            %flag = arith.trunci %first : i8 to i1
            %a = memref.alloc() : !t
            %b = memref.alloc() : !t
            %g = memref.get_global @g : !t
            linalg.fill ins(%x : f32) outs(%a : !t)
            linalg.fill ins(%y : f32) outs(%b : !t)
            cf.cond_br %flag, ^first, ^second
          ^first:
            memref.dealloc %b : !t
            return %a, %a : !t, !t
          ^second:
            memref.dealloc %a : !t
            return %b, %g : !t, !t
          }"""
        self.tool("compile", source, "-O0", "--threads=1", "-o=f.o", "--header=f.h")
        Path("main.c").write_text("""
          #include "f.h"
          #include <stdio.h>
          #include <stdlib.h>
          static int blocks;
          void *__wrap_malloc(size_t size) { return ++blocks, calloc(size, 1); }
          void __wrap_free(void *block) { --blocks; }
          int main(void) {
            float a[2], b[2];
            for (int first = 0; first < 2; ++first) {
              f(first, 1, 2, a, b);
              printf("%g %g %d, ", a[1], b[1], blocks);
            }
          }""")
        self.execute("cc", "main.c", "f.o", "-Wl,--wrap=malloc,--wrap=free")
        self.assertEqual(self.execute("./a.out"), "2 3 0, 1 1 0, ")

    def test_a_write_that_fails_keeps_the_old_files(self):
        for name in ["f.s", "f.h"]:
            Path(name).write_text("old")
        command = [TOOL, "compile", LAYER, "-o=f.s", "--header=f.h"]
        message = self.execute("prlimit", "--fsize=2000", *command, status=1)
        self.assertIn("can't write", message)
        self.assertEqual([path.read_text() for path in Path().iterdir()], ["old", "old"])

    def test_wrong_output_size_stops_the_caller(self):
        self.tool("compile", matmul("?"), "-o", "libf.so")
        script = """from ctypes import *
x = (c_float * 99)()
CDLL("./libf.so").f(x, c_int64(2), x, x, c_int64(2), (c_float * 99)(), c_int64(1))"""
        message = self.execute(sys.executable, "-c", script, status=-6)
        self.assertIn("size given for an output", message)

    def test_a_negative_size_stops_the_caller(self):
        self.tool("compile", "func.func @f(%x: memref<2x?xf32>) { return }", "-o", "libf.so")
        script = 'from ctypes import *; CDLL("./libf.so").f(None, c_int64(-1))'
        self.assertIn(
            "arg0_size1 is negative", self.execute(sys.executable, "-c", script, status=-6)
        )

    def test_a_tensor_with_a_layout_of_its_own(self):
        source = """!t = tensor<2x3xf32>
          func.func @f(%x: !t {bufferization.buffer_layout = strided<[1, ?], offset: ?>}) -> !t {
            return %x : !t
          }"""
        x, out = np.arange(15, dtype=np.float32).reshape(3, 5).T[:2], np.zeros((2, 3), np.float32)
        call(self.load(source).f, x, 5, out)
        np.testing.assert_equal(out, x)
        self.assertIn("2x3xf32, strides 1, ?", Path("f.h").read_text())
        np.save("x.npy", x)
        self.tool("run", source, "--input=x.npy", "--output=y.npy", "--check")
        np.testing.assert_equal(np.load("y.npy"), x)
        tiled = "affine_map<(i, j) -> (i + j floordiv 2)>"
        source = source.replace("strided<[1, ?], offset: ?>", tiled)
        self.assert_refused("not a strided layout", "run", source)

    def test_no_output_replaces_the_program(self):
        Path("f.s").write_text(matmul())
        Path("link").symlink_to("f.s")
        for flags in [
            ["compile", "f.s", "-o=f.o", "--header=link"],
            ["compile", "link", "-o=./f.s"],
            ["explain", "f.s", "--svg=f.s"],
            ["run", "f.s", "--output=f.s"],
        ]:
            self.assertIn("it is the input program", self.execute(TOOL, *flags, status=1))
        self.execute("sh", "-c", '"$0" run - --output=f.s < f.s', TOOL, status=1)
        self.assertEqual(Path("f.s").read_text(), matmul())
        self.execute(TOOL, "tune", "f.s", "--seconds=0.1", "-o=f.s")

    def test_cross_compiles(self):
        triple, cpu, machine, instruction = (
            ("x86_64-linux-gnu", "haswell", 62, "vfmadd")
            if platform.machine() == "aarch64"
            else ("aarch64-linux-gnu", "neoverse-n1", 183, "fmla")
        )
        for name in ["f.o", "libf.so", "f.s"]:
            flags = ["-o", name, "--triple", triple, "--cpu", cpu]
            self.tool("compile", matmul(32, 32, 32), *flags)
        self.assertEqual(Path("f.o").read_bytes()[18], machine)
        self.assertEqual(Path("libf.so").read_bytes()[18], machine)
        self.assertIn(instruction, Path("f.s").read_text())

    def test_names_that_c_cannot_take(self):
        broken = ["main", "class", '"a*/b"', "int64_t", "linux", "INT8_MAX", "_Bool", "__x"]
        for name in [*broken, "memcpy", "tanhf", "select", "lgamma_r", "omp_get_thread_num"]:
            self.assert_refused("--name", "compile", matmul(name=name), "-o", "f.o")
        self.tool("compile", matmul(name="main"), "-o", "f.o", "--name", "product")
        self.assertEqual(self.execute(LLVM_BIN / "llvm-nm", "-gUj", "f.o"), "product\n")

    def test_a_failure_writes_neither_file(self):
        self.assert_refused("no/f.h", "compile", matmul(), "-o=f.o", "--header=no/f.h")
        self.assert_refused(".so, .o", "compile", matmul(), "-o=f.dll", "--header=f.h")
        self.assert_refused("two outputs", "compile", matmul(), "-o=f.o", "--header=./f.o")
        self.assert_refused("64-bit", "compile", matmul(), "-o=f.o", "--triple=armv7-linux")
        source = matmul(attributes="{MBlock = -1}")
        self.assert_refused("MBlock", "compile", source, "-o=f.o", "--header=f.h")
