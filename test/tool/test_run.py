"""deep-tile run, against NumPy."""

import os
import re
import unittest
from pathlib import Path

import numpy as np
from support import LAYER, LLVM_BIN, SANITIZED, TOOL, ToolTest, identity, matmul, repeat

RESHAPED_BATCH = """
memref.global "private" constant @shape : memref<3xi64> = dense<[2, 6, 20]>
func.func @f(%flat: memref<12x20xf32>, %b: memref<2x20x9xf32>, %c: memref<2x6x9xf32>) {
  %shape = memref.get_global @shape : memref<3xi64>
  %a = memref.reshape %flat(%shape)
      : (memref<12x20xf32>, memref<3xi64>) -> memref<2x6x20xf32>
  linalg.batch_matmul ins(%a, %b : memref<2x6x20xf32>, memref<2x20x9xf32>)
                      outs(%c : memref<2x6x9xf32>)
  return
}
"""


def save_random(*shapes):
    """Saves small whole numbers, whose sums are exact, and returns the flags."""
    random = np.random.default_rng(1)
    arrays = [random.integers(-9, 9, shape).astype(np.float32) for shape in shapes]
    for index, array in enumerate(arrays):
        np.save(f"{index}.npy", array)
    return arrays, repeat("--input", *(f"{i}.npy" for i in range(len(arrays))))


class Run(ToolTest):
    def test_every_optimization_level(self):
        (a, b, c), inputs = save_random((12, 20), (2, 20, 9), (2, 6, 9))
        for level in range(4):
            flags = [f"-O{level}", "--check", "--output", "c.npy"]
            self.tool("run", RESHAPED_BATCH, *inputs, *flags)
            np.testing.assert_equal(np.load("c.npy"), c + a.reshape(2, 6, 20) @ b)

    def test_npy_in_every_type_order_and_version(self):
        types = {"?": "i1", "i1": "i8", "u2": "i16", "i4": "i32", "i8": "index"}
        types |= {"f2": "f16", "f4": "f32", "f8": "f64"}
        types |= {"c8": "complex<f32>", "c16": "complex<f64>"}
        for index, (dtype, element) in enumerate(types.items()):
            values = np.arange(24).reshape(2, 3, 4).astype(dtype)
            values = values * (1 + 2j) if dtype[0] == "c" else values
            for byte_order, order in ("<F", ">C"):
                stored = values.astype(np.dtype(dtype).newbyteorder(byte_order), order)
                with open("in.npy", "wb") as file:
                    np.lib.format.write_array(file, stored, (1 + index % 3, 0))
                source = identity(f"tensor<2x?x4x{element}>")
                self.tool("run", source, "--input=in.npy", "--output=out.npy")
                np.testing.assert_equal(np.load("out.npy"), values)

    def test_types_that_numpy_lacks(self):
        np.save("in.npy", np.array([0x3FC0, 0xC000], "<u2").view("V2"))
        text = self.tool("run", identity("tensor<2xbf16>"), "--input=in.npy")
        self.assertIn("2xbf16 = 1.5, -2", text)
        np.save("in.npy", np.array([-8, 7], np.int8))
        self.tool("run", identity("tensor<2xi4>"), "--input=in.npy", "--output=o.npy")
        np.testing.assert_equal(np.load("o.npy"), [-8, 7])
        self.assert_refused("fit in i3", "run", identity("tensor<2xi3>"), "--input=in.npy")

    def test_scalars_and_strided_arguments(self):
        self.assertIn("f32 = -2.5", self.tool("run", identity("f32"), "--input=-2.5"))
        (values,), inputs = save_random((3, 4))
        source = """!t = memref<3x4xf32, strided<[-2, ?], offset: 9>>
          func.func @f(%m: !t, %i: index) -> f32 {
            %x = memref.load %m[%i, %i] : !t
            return %x : f32
          }"""
        self.tool("run", source, *inputs, "--input=2", "--output=x.npy")
        self.assertEqual(np.load("x.npy"), values[2, 2])

    def test_an_index_has_64_bits_whatever_the_data_layout_says(self):
        source = """!t = memref<99xindex>
          module attributes {dlti.dl_spec = #dlti.dl_spec<index = 32 : i64>} {
            func.func @f(%x: !t, %y: !t) {
              %a = memref.alloc() : !t
              %b = memref.alloc() : !t
              memref.copy %x, %a : !t to !t
              memref.copy %y, %b : !t to !t
              memref.copy %a, %y : !t to !t
              memref.copy %b, %x : !t to !t
              memref.dealloc %a : !t
              memref.dealloc %b : !t
              return
            }
          }"""
        np.save("x.npy", np.arange(99) << 40)
        self.tool("run", source, "--input=x.npy", "--output=a.npy", "--output=b.npy", "-O0")
        np.testing.assert_equal(np.load("b.npy"), np.arange(99) << 40)

    def test_random_data_follows_the_seed(self):
        first, again, other = (self.tool("run", matmul(), f"--seed={s}") for s in "112")
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_check_passes_for_every_type(self):
        floats = ["f16", "bf16", "f32", "f64", "complex<f32>", "complex<f64>"]
        for element in [*floats, "i1", "i5", "i8", "i64"]:
            text = self.tool("run", matmul(9, 17, 300, element), "--check")
            self.assertIn("tolerance" if element in floats else "exactly", text)

    def test_check_allows_for_subtracted_products_and_for_any_math(self):
        for element in ["f32", "bf16"]:
            source = f"""!t = tensor<40x40x{element}>
              func.func @f(%a: !t, %c: !t) -> !t {{
                %r = linalg.generic {{iterator_types = ["parallel", "parallel", "reduction"],
                    indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                      affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]}}
                    ins(%a, %a : !t, !t) outs(%c : !t) {{
                ^bb0(%x: {element}, %y: {element}, %z: {element}):
                  %p = arith.mulf %x, %y : {element}
                  %s = arith.subf %z, %p : {element}
                  linalg.yield %s : {element}
                }} -> !t
                return %r : !t
              }}"""
            self.assertIn("tolerance", self.tool("run", source, "--check"))
        source = """func.func @f(%m: memref<8xf32>, %z: complex<f32>) -> complex<f32> {
            %zero = arith.constant 0 : index
            %x = vector.load %m[%zero] : memref<8xf32>, vector<8xf32>
            %y = math.exp %x : vector<8xf32>
            vector.store %y, %m[%zero] : memref<8xf32>, vector<8xf32>
            %w = complex.exp %z : complex<f32>
            return %w : complex<f32>
          }"""
        self.assertEqual(self.tool("run", source, "--check").count("tolerance"), 2)

    def test_tolerance_is_far_below_one_term(self):
        text = self.tool("run", LAYER.read_text(), "--input=33x128", "--check")
        self.assertLess(float(re.search(r"tolerance (.*)\)", text)[1]), 1e-3)

    def test_check_fails_on_a_mismatch(self):
        # The two runs see different values, through the C library's generator.
        source = """func.func private @rand() -> i32
          func.func @f() -> i32 {
            %x = call @rand() : () -> i32
            return %x : i32
          }"""
        cause = "result 0 differs from the untiled run: at []"
        self.assert_refused(cause, "run", source, "--check", "--output=x.npy")

    def test_bench_counts_the_operations_of_the_given_shapes(self):
        text = self.tool("run", LAYER.read_text(), "--input=100x128", "--bench")
        pattern = r"time: (\S+) (\w+) .*\nrate: (\S+) GFLOP/s, \d+% of peak"
        time, unit, rate = re.search(pattern, text).groups()
        nanoseconds = float(time) * 1000 ** ["ns", "us", "ms", "s"].index(unit)
        expected = 2 * 100 * 128 * 256 / nanoseconds
        self.assertAlmostEqual(float(rate), expected, delta=0.06 + expected / 1000)

    def test_source_as_people_save_it(self):
        expected = self.tool("run", matmul())
        Path("a b.mlir").write_text("\ufeff" + matmul(), "utf-8", newline="\r\n")
        self.assertEqual(self.execute(TOOL, "run", "a b.mlir"), expected)
        self.execute(LLVM_BIN / "mlir-opt", "--emit-bytecode", "-o=f.bc", source=matmul())
        self.assertEqual(self.tool("run", Path("f.bc").read_bytes()), expected)

    def test_help_lists_every_flag_of_the_manual(self):
        manual = (LAYER.parents[1] / "docs/tool.md").read_text()
        commands = ["run", "compile", "explain", "tune"]
        text = "".join(self.execute(TOOL, name, "--help") for name in commands)
        listed = set(re.findall(r"^ +(--[\w-]+)", text, re.MULTILINE)) - {"--help-list"}
        self.assertEqual(set(re.findall(r"`(--[\w-]+)", manual)), listed)
        self.assertRegex(self.execute(TOOL, "--version"), r"deep-tile \d.*\nLLVM.* 22")


class Refusals(ToolTest):
    def test_bad_programs(self):
        two = matmul(name="f") + matmul(name="g")
        for cause, source, *flags in [
            ("<stdin>:2:", matmul().replace("ins", "inns")),
            ("no entry point", ""),
            ("choose an entry point: f, g", two),
            ("no entry point 'h'; there is: f, g", two, "--entry=h"),
            ("tensor<*xf32> is not supported", identity("tensor<*xf32>")),
            ("nest more than 256", "module {" * 100000),
            ("nests too deeply", "#m = affine_map<(d) -> (" + "-" * 10**6 + "d)>"),
            ("bytecode", b"ML\xefR\x0d"),
            ("too large", matmul(1 << 40, 1 << 40)),
            ("KBlock", matmul(attributes="{KBlock = 0}")),
            ("--threads must be positive", matmul(), "--threads=0"),
            ("-O must be", matmul(), "-O4"),
            ("pentium9", matmul(), "--cpu=pentium9"),
            ("can't run", matmul(), "--triple=riscv64-linux-gnu"),
        ]:
            with self.subTest(cause):
                self.assert_refused(cause, "run", source, "--output=x.npy", *flags)

    def test_result_too_large_for_memory(self):
        source = """!t = tensor<1000000x1000000xf64>
          func.func @f(%x: f64) -> !t {
            %t = tensor.splat %x : !t
            return %t : !t
          }"""
        self.assert_refused("too large", "run", source)

    def test_arguments_that_only_together_are_too_large(self):
        half = f"memref<{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') // 2}xi8>"
        source = f"func.func @f(%a: {half}, %b: {half}, %c: {half}) {{ return }}"
        self.assert_refused("too large", "run", source)

    @unittest.skipIf(SANITIZED, "a sanitizer maps terabytes")
    def test_a_lack_of_memory_is_called_that(self):
        Path("f.mlir").write_text("#a = [" + "0," * 20_000_000 + "0]")
        message = self.execute("prlimit", f"--data={100 << 20}", TOOL, "run", "f.mlir", status=1)
        self.assertIn("out of memory", message)

    def test_program_that_faults(self):
        source = """func.func @f(%m: memref<4xf32>, %i: index) -> f32 {
            %x = memref.load %m[%i] : memref<4xf32>
            return %x : f32
          }"""
        self.assert_refused("out of bounds", "run", source, "--output=x.npy")

    def test_bad_inputs(self):
        np.save("f64.npy", np.zeros((5, 3)))
        np.save("text.npy", np.array(["a"]))
        Path("cut.npy").write_bytes(Path("f64.npy").read_bytes()[:-1])
        Path("head.npy").write_bytes(Path("f64.npy").read_bytes()[:30])
        for cause, *inputs in [
            ("expected ?x?xf32, not 5x3xf64", "f64.npy"),
            ("expected ?x?xf32, not 5xf32", "5"),
            ("'<U1' is not supported", "text.npy"),
            ("truncated: 5x3xf64 takes 120 bytes", "cut.npy"),
            ("truncated, in its header", "head.npy"),
            ("not a .npy file", LAYER),
            ("can't read none.npy", "none.npy"),
            ("not a shape", "5xx3"),
            ("too large", "4000000000x4000000000"),
            ("argument 1 (random): ?x?xf32 is dynamic", "5x3"),
            ("<stdin>:2:12: the inputs' shapes disagree", "5x3", "4x7", "5x7"),
            ("takes 3 arguments", *["1x1"] * 4),
        ]:
            with self.subTest(cause):
                flags = repeat("--input", *inputs)
                self.assert_refused(cause, "run", matmul("?", "?", "?"), *flags)

    def test_bad_outputs(self):
        os.mkdir("folder")
        self.assert_refused("can't write no/x.npy", "run", matmul(), "--output=no/x.npy")
        self.assert_refused("not a regular file", "run", matmul(), "--output=folder")
        self.assert_refused("1 outputs", "run", matmul(), "--output=a", "--output=b")

    @unittest.skipUnless(os.environ["NPY_FUZZER"], "libFuzzer needs clang")
    def test_fuzzed_npy_files(self):
        os.mkdir("corpus")
        for index, dtype in enumerate(["?", ">i2", "<f4", ">c16", "V2"]):
            shape = (2, 3, 0)[: index % 4]
            np.save(f"corpus/{index}.npy", np.zeros(shape, dtype, "CF"[index // 2 % 2]))
        self.execute(os.environ["NPY_FUZZER"], "-seed=1", "-runs=100000", "corpus")
