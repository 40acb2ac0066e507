"""deep-tile explain and deep-tile tune."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from support import LAYER, TOOL, ToolTest, matmul

PINS = """{MThreads = 2, NThreads = 1, KThreads = 1, MBlock = 32, NBlock = 64, KBlock = 16,
  innermostMBlock = 4, innermostNBlock = 8, vectorAxis = 2, outerBlockAxis = 2,
  outerTileAxis = 1, packA = 2, packB = 2, packC = 1,
  prefetchA = 1, prefetchB = 2, prefetchC = 1}"""
HASWELL = ["--triple=x86_64-linux-gnu", "--cpu=haswell"]


class Plans(ToolTest):
    def contractions(self, source, *flags):
        return json.loads(self.tool("explain", source, "--json", *flags))["contractions"]

    def test_explain_shows_the_nest_that_was_pinned(self):
        source = matmul(128, 256, 64, attributes=PINS)
        text = self.tool("explain", source, *HASWELL, "--threads=2", "--l1-cache-size=49152")
        self.assertIn("<stdin>:2: linalg.matmul, M=128 N=256 K=64, f32 x f32 -> f32", text)
        self.assertIn(
            """
    threads: M in 2 parts of 64
      for N in 256 step 64
        for K in 64 step 16
          pack B (16 x 64)
          prefetch a block of B (16 x 64)
          for M in 64 step 32
            pack A (32 x 16)
            for M in 32 step 4
              for N in 64 step 8
                kernel: 4 x 8 sums""",
            text,
        )
        self.assertRegex(text, r"L1: A 256 B \+ B 512 B .* of 48 KiB")
        self.assertRegex(text, r"predicted .* bound by \w+")

    def test_explain_shows_fusion_and_each_dynamic_plan(self):
        (layer,) = self.contractions(LAYER.read_text(), *HASWELL, "--threads=2")
        self.assertEqual(layer["line"], 13)
        self.assertEqual(layer["extents"], {"Batch": 1, "M": None, "N": 256, "K": 128})
        self.assertIn("epilogue: addf, maximumf", layer["fused"])
        self.assertGreater(len(layer["plans"]), 1)

    def test_explain_says_why_an_op_was_declined(self):
        (op,) = self.contractions("""
          func.func @f(%a: memref<8xf32>, %b: memref<8xf32>, %c: memref<f32>) {
            linalg.generic {iterator_types = ["reduction"], indexing_maps = [
                affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>]}
                ins(%a, %b : memref<8xf32>, memref<8xf32>) outs(%c : memref<f32>) {
            ^bb0(%x: f32, %y: f32, %z: f32):
              %p = arith.mulf %x, %y : f32
              %m = arith.maximumf %z, %p : f32
              linalg.yield %m : f32
            }
            return
          }""")
        self.assertEqual(op["line"], 3)
        self.assertIn("not a multiply-add", op["declined"])

    def test_picture_keeps_a_file_name_as_text(self):
        Path("<a&b>.mlir").write_text(matmul(128, 256, 64, attributes=PINS))
        self.execute(TOOL, "explain", "<a&b>.mlir", "--svg=t.svg", *HASWELL, "--threads=2")
        texts = list(ElementTree.parse("t.svg").getroot().itertext())
        self.assertIn("B: 16 x 64 of 64 x 256", texts)
        self.assertTrue(any(text.startswith("<a&b>.mlir:2") for text in texts))

    def test_tune_pins_what_it_reports_and_keeps_the_users_pins(self):
        source = matmul(40, 24, 64, attributes="{KBlock = 16}") + matmul(name="other")
        report = self.tool("tune", source, "--entry=f", "--seconds=2", "-o", "t.mlir")
        winner = {k: int(v) for k, v in re.findall(r"(\w+) = (\d+)", report)}
        self.assertEqual(winner["KBlock"], 16)
        tuned = Path("t.mlir").read_text()
        self.assertEqual(tuned.count("MThreads"), 1)
        self.assertIn("@other", tuned)
        (op,) = self.contractions(tuned, "--entry=f")
        self.assertEqual(op["plans"][0]["attributes"], winner)
        self.tool("run", tuned, "--entry=f", "--check")

    def test_tune_takes_shapes_for_dynamic_arguments(self):
        report = self.tool("tune", LAYER.read_text(), "--input=9x128", "--seconds=1", "-o=t.mlir")
        self.assertEqual("KBlock" in Path("t.mlir").read_text(), "no plan" not in report)
        self.execute(TOOL, "run", "t.mlir", "--input=31x128", "--check")

    def test_tune_keeps_the_weights(self):
        source = """!t = tensor<1x2xf32>
          func.func @f(%a: tensor<1x1xf32>, %c: !t) -> !t {
            %w = arith.constant dense_resource<w> : !t
            %r = linalg.matmul ins(%a, %w : tensor<1x1xf32>, !t) outs(%c : !t) -> !t
            return %r : !t
          }
          {-# dialect_resources: { builtin: { w: "0x040000000000C03F00000040" } } #-}"""
        self.tool("tune", source, "--seconds=0.1", "-o=t.mlir")
        self.assertEqual(self.execute(TOOL, "run", "t.mlir"), self.tool("run", source))

    def test_tune_reports_one_plan_for_a_function_with_two_callers(self):
        source = """!d = tensor<?x8xf32>
          func.func @f(%a: !d, %b: !d, %w: tensor<8x8xf32>) -> (!d, !d) {
            %x = call @g(%a, %w, %a) : (!d, tensor<8x8xf32>, !d) -> !d
            %y = call @g(%b, %w, %b) : (!d, tensor<8x8xf32>, !d) -> !d
            return %x, %y : !d, !d
          }"""
        source += matmul("?", 8, 8, name="g").replace("func @g", "func private @g")
        report = self.tool("tune", source, "--input=3x8", "--input=90x8", "--seconds=1", "-o=t")
        self.assertEqual(report.count("KThreads"), Path("t").read_text().count("KThreads"))

    def test_ctrl_c_at_the_progress_bar_keeps_the_best_so_far(self):
        Path("f.mlir").write_text(matmul(96, 96, 96))
        screen, terminal = pty.openpty()
        command = [TOOL, "tune", "f.mlir", "--seconds=999", "-o", "t.mlir"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as tune:
            os.close(terminal)
            shown = b""
            while b" 1 plans" not in shown:
                shown += os.read(screen, 100)
            tune.send_signal(signal.SIGINT)
            self.assertIn(b"until interrupted", tune.communicate()[0])
        os.close(screen)
        self.assertEqual(tune.returncode, 0)
        self.assertIn("KBlock", Path("t.mlir").read_text())

    def test_tune_refuses_before_it_searches(self):
        self.assert_refused("can't write", "tune", matmul(), "-o", "no/t.mlir")
        self.assert_refused("--seconds", "tune", matmul(), "-o=t.mlir", "--seconds=-1")
        self.assert_refused("no contraction", "tune", "func.func @f() { return }", "-o=t")
