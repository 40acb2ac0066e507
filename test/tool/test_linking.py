"""Compiled code among other libraries, and on other CPUs."""

import os
import platform
import shutil
from pathlib import Path

import numpy as np
from support import LLVM_BIN, TOOL, ToolTest, matmul

CLANG = LLVM_BIN / "clang"
ACCUMULATE = """
func.func @f(%a: memref<64x64xf32>, %c: memref<64x64xf32>) {
  linalg.matmul {MThreads = 2} ins(%a, %a : memref<64x64xf32>, memref<64x64xf32>)
                               outs(%c : memref<64x64xf32>)
  return
}"""
CALLER = """
#include <stdio.h>
void f(const float *, float *);
static float a[4096], c[4096];
int main(int count, char **words) {
  for (int i = 0; i < 4096; ++i) a[i] = 1;
  if (count == 1) f(a, c);
  printf("%g %g", c[0], c[4095]);
}"""


def named(function, private="helper", variable="table"):
    """A program that needs libm, malloc, a copy, an assertion and OpenMP."""
    return f"""!t = tensor<?x8xf64>
      memref.global @{variable} : memref<f64> = dense<2.0>
      func.func private @{private}(%x: f64) -> f64 {{
        %m = memref.get_global @{variable} : memref<f64>
        %k = memref.load %m[] : memref<f64>
        %y = arith.mulf %x, %k : f64
        return %y : f64
      }}
      func.func @{function}(%x: !t, %w: tensor<8x8xf64>, %s: f64) -> (!t, f64) {{
        %p = linalg.matmul {{MThreads = 2}} ins(%x, %w : !t, tensor<8x8xf64>) outs(%x : !t) -> !t
        %t = math.tanh %p : !t
        %u = func.call @{private}(%s) : (f64) -> f64
        return %t, %u : !t, f64
      }}"""


class Linking(ToolTest):
    def test_either_openmp_runtime_or_both_in_any_order(self):
        self.tool("compile", ACCUMULATE, "--threads=2", "-o=f.o")
        Path("main.c").write_text(CALLER)
        gnu, llvm = "-l:libgomp.so.1", os.environ["OPENMP_LIBRARY"]
        for runtimes in [[gnu], [llvm], [gnu, llvm], [llvm, gnu]]:
            self.execute("cc", "main.c", "f.o", "-Wl,--no-as-needed", *runtimes)
            self.assertEqual(self.execute("env", "OMP_NUM_THREADS=2", "./a.out"), "64 64")

    def check_cpu(self, machine, cpu, old, feature, new):
        triple = f"{machine}-linux-gnu"
        if not shutil.which(f"qemu-{machine}") or not (
            machine == platform.machine() or Path("/usr", triple).exists()
        ):
            self.skipTest(f"no emulator or no C library for {machine}")
        Path("main.c").write_text(CALLER)
        for level in ["-O0", "-O3"]:
            flags = [f"--triple={triple}", f"--cpu={cpu}", "--threads=1", level]
            self.tool("compile", ACCUMULATE.replace("{MThreads = 2}", ""), "-o=f.o", *flags)
            self.execute(CLANG, f"--target={triple}", "-fuse-ld=lld", "main.c", "f.o")
            qemu = ["prlimit", "--core=0", f"qemu-{machine}", "-L", f"/usr/{triple}", "-cpu"]
            message = self.execute(*qemu, old, "./a.out", status=-6)
            self.assertIn(f"compiled for {cpu}, and this CPU lacks {feature}\n", message)
            self.assertEqual(self.execute(*qemu, old, "./a.out", "no call"), "0 0")
            if new:
                self.assertEqual(self.execute(*qemu, new, "./a.out"), "64 64")

    def test_an_x86_cpu_that_lacks_a_feature(self):
        self.check_cpu("x86_64", "haswell", "Nehalem", "avx", "Haswell")
        self.check_cpu("x86_64", "x86-64-v3", "Haswell,-fma", "fma", None)
        self.check_cpu("x86_64", "x86-64-v3", "Haswell,-xsave", "avx", None)
        self.check_cpu("x86_64", "znver4", "Haswell", "avx512f", None)

    def test_an_arm_cpu_that_lacks_a_feature(self):
        self.check_cpu("aarch64", "neoverse-n1", "cortex-a53", "dotprod", "max")

    def test_host_llvm_ir_needs_no_flags(self):
        self.tool("compile", matmul(32, 32, 32, "i8"), "-o=f.ll")
        cpu = self.execute(TOOL, "--version").split()[-1]
        self.assertIn(f'"target-cpu"="{cpu}"', Path("f.ll").read_text())
        self.execute(CLANG, "-Werror", "-c", "f.ll")

    def test_symbols_named_after_library_functions(self):
        x, w = np.full((3, 8), 0.1), np.eye(8)
        np.save("x.npy", x)
        np.save("w.npy", w)
        inputs = ["--input=x.npy", "--input=w.npy", "--input=4", "--threads=2"]
        for names in [
            ("tanh", "malloc", "memcpy"),
            ("abort", "tanh", "free"),
            ("omp_get_thread_num", "GOMP_parallel", "tanh"),
            ("malloc", "dprintf", "puts"),
        ]:
            with self.subTest(names):
                text = self.tool("run", named(*names), *inputs, "--check", "--output=y.npy")
                np.testing.assert_allclose(np.load("y.npy"), np.tanh(x + x @ w))
                self.assertIn("f64 = 8\n", text)
                self.tool("compile", named(*names), "-o=f.o", "--name=f", "--threads=2")
                self.assertEqual(self.execute(LLVM_BIN / "llvm-nm", "-gUj", "f.o"), "f\n")
                needed = self.execute(LLVM_BIN / "llvm-nm", "-uj", "f.o").split()
                self.assertLessEqual({"tanh", "abort", "GOMP_parallel"}, set(needed))
