"""bf16 and f16: exact conversions that need no library, and that LLVM can compile."""

import numpy as np
from support import BASELINE, LLVM_BIN, ToolTest, matmul, repeat

EVERY_HALF = np.arange(1 << 16, dtype=np.uint16)
TARGETS = [
    *(("x86_64-linux-gnu", cpu) for cpu in ["x86-64", "x86-64-v3", "znver4", "arrowlake"]),
    ("x86_64-linux-gnu", "sapphirerapids"),
    *(("aarch64-linux-gnu", cpu) for cpu in ["cortex-a53", "neoverse-v1"]),
    ("riscv64-linux-gnu", "sifive-u74"),
]


def elementwise(op, sources, result, size="?", name="f"):
    """A function that applies `op`, which reads %x0, %x1 and so on, to arrays."""
    types = [f"tensor<{size}x{source}>" for source in sources]
    arguments = ", ".join(f"%a{i}: {t}" for i, t in enumerate(types))
    elements = ", ".join(f"%x{i}: {source}" for i, source in enumerate(sources))
    out = f"tensor<{size}x{result}>"
    return f"""func.func @{name}({arguments}) -> {out} {{
      %zero = arith.constant 0 : index
      %n = tensor.dim %a0, %zero : {types[0]}
      %empty = tensor.empty({"%n" if size == "?" else ""}) : {out}
      %r = linalg.map ins({", ".join(f"%a{i}" for i in range(len(types)))} : {", ".join(types)})
          outs(%empty : {out}) ({elements}, %unused: {result}) {{
        %y = {op}
        linalg.yield %y : {result}
      }}
      return %r : {out}
    }}
    """


def value_of(bits, half):
    with np.errstate(invalid="ignore"):
        if half == "f16":
            return bits.view(np.float16).astype(np.float64)
        return (bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)


def stored(bits, half):
    return bits.view(np.float16 if half == "f16" else "V2")


class Halves(ToolTest):
    def assert_gives(self, expected, source, *arrays):
        for index, array in enumerate(arrays):
            np.save(f"{index}.npy", array)
        inputs = repeat("--input", *(f"{i}.npy" for i in range(len(arrays))))
        for flags in [["-O0"], [], [f"--cpu={BASELINE}"]]:
            self.tool("run", source, *inputs, "--output=out.npy", *flags)
            got = np.load("out.npy")
            got = value_of(got.view(np.uint16), "bf16") if got.dtype.kind == "V" else got
            np.testing.assert_array_equal(got, expected, flags)
            numbers = ~np.isnan(expected)
            np.testing.assert_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))

    def test_every_value_widens_exactly(self):
        for half in ["f16", "bf16"]:
            source = elementwise(f"arith.extf %x0 : {half} to f64", [half], "f64")
            self.assert_gives(value_of(EVERY_HALF, half), source, stored(EVERY_HALF, half))

    def test_values_at_and_beside_every_tie_round_once(self):
        for half, infinity, beyond in [("f16", 0x7C00, 2.0**16), ("bf16", 0x7F80, 2.0**128)]:
            low, high = (value_of(EVERY_HALF[i : infinity + i], half) for i in [0, 1])
            even = np.where(np.arange(infinity) % 2 == 0, low, high)
            for wide, dtype in [("f32", np.float32), ("f64", np.float64)]:
                tie = ((low + np.minimum(high, beyond)) / 2).astype(dtype)
                below, above = (np.nextafter(tie, dtype(end)) for end in [0, np.inf])
                special = np.array([np.finfo(dtype).max, np.inf, np.nan], dtype)
                numbers = np.concatenate([low.astype(dtype), below, tie, above, special])
                rounded = np.concatenate([low, low, even, high, [np.inf, np.inf, np.nan]])
                source = elementwise(f"arith.truncf %x0 : {wide} to {half}", [wide], half)
                self.assert_gives(np.r_[rounded, -rounded], source, np.r_[numbers, -numbers])

    def test_integers_round_once(self):
        ties = [257 << shift for shift in [0, 20, 54]]
        numbers = np.array([t + 1 for t in ties] + ties + [-ties[2] - 1], np.int64)
        expected = np.array([258, 258 << 20, 258 << 54, 256, 1 << 28, 1 << 62, -258 << 54], float)
        source = elementwise("arith.sitofp %x0 : i64 to bf16", ["i64"], "bf16")
        self.assert_gives(expected, source, numbers)
        source = elementwise("arith.uitofp %x0 : i64 to f16", ["i64"], "f16")
        self.assert_gives(np.array([2048, 65504, np.inf]), source, np.array([2049, 65519, -1]))

    def test_a_fused_multiply_add_rounds_once(self):
        # The product 2049 is a tie, and f32 has no room for the term that breaks it.
        a, b, c = (np.array(x, np.float16) for x in [[3, 3], [683, 683], [2.0**-24, 0]])
        source = elementwise("math.fma %x0, %x1, %x2 : f16", ["f16"] * 3, "f16")
        self.assert_gives(np.array([2050.0, 2048.0]), source, a, b, c)

    def test_denormals_are_told_from_normal_numbers(self):
        is_normal = '"llvm.intr.is.fpclass"(%x0) <{bit = 256 : i32}> : (f16) -> i1'
        source = elementwise(is_normal, ["f16"], "i1")
        self.assert_gives(np.array([False, True]), source, np.array([6e-5, 7e-5], np.float16))

    def test_a_choice_between_scalars_keeps_denormals(self):
        source = """func.func @f(%c: i1, %a: bf16, %b: bf16) -> (bf16, bf16) {
            %x = arith.select %c, %a, %b : bf16
            return %x, %b : bf16, bf16
          }"""
        for level in ["-O0", "-O3"]:
            self.tool("run", source, *repeat("--input", "1", "1e-39", "2"), "--output=x.npy", level)
            self.assertEqual(np.load("x.npy").view(np.uint16), 11)

    def test_other_rounding_modes_are_refused(self):
        source = elementwise("arith.truncf %x0 toward_zero : f32 to f16", ["f32"], "f16", 4)
        self.assert_refused("only to the nearest", "run", source)

    def test_every_target_compiles_them_without_helpers(self):
        source = ""
        for half in ["f16", "bf16"]:
            for index, (op, sources, result) in enumerate(
                [
                    (f"arith.truncf %x0 : f64 to {half}", ["f64"], half),
                    (f"arith.extf %x0 : {half} to f64", [half], "f64"),
                    (f"arith.sitofp %x0 : i64 to {half}", ["i64"], half),
                    (f"arith.fptoui %x0 : {half} to i32", [half], "i32"),
                    (f"math.fma %x0, %x1, %x2 : {half}", [half] * 3, half),
                    (f"arith.maximumf %x0, %x1 : {half}", [half] * 2, half),
                    (f"arith.select %x0, %x1, %x2 : {half}", ["i1", half, half], half),
                ]
            ):
                source += elementwise(op, sources, result, 9, f"{half}_{index}")
            source += f"""func.func @{half}_scalars(%c: i1, %a: {half}, %b: {half}) -> {half} {{
                %x = arith.select %c, %a, %b : {half}
                return %x : {half}
              }}"""
            source += matmul(9, 17, 9, half, f"{half}_product")
            source += f"""func.func @{half}_moves(%m: memref<32x{half}>, %i: index, %j: index) {{
                %v = vector.load %m[%i] : memref<32x{half}>, vector<9x{half}>
                %w = vector.shuffle %v, %v [8, 1, 2, 3, 4, 5, 6, 7, 0]
                    : vector<9x{half}>, vector<9x{half}>
                vector.store %w, %m[%j] : memref<32x{half}>, vector<9x{half}>
                return
              }}"""
        for triple, cpu in TARGETS:
            for level in ["-O0", "-O3"]:
                with self.subTest(cpu=cpu, level=level):
                    flags = [f"--triple={triple}", f"--cpu={cpu}", "--threads=1", level]
                    self.tool("compile", source, "-o=f.o", *flags)
                    symbols = self.execute(LLVM_BIN / "llvm-nm", "-j", "f.o")
                    self.assertNotRegex(symbols, r"__\w*[hb]f")
                    code = self.execute(LLVM_BIN / "llvm-objdump", "-d", "f.o")
                    self.assertNotIn("vcvtneps2bf16", code)
