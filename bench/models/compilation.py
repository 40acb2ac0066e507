"""Compiles an exported model to a shared library with stock tools and the plugin."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Step:
    """What one tool of a compilation cost."""

    tool: str
    seconds: float
    megabytes: float  # Peak resident memory.


def measure(tool: str, *arguments: str | Path) -> Step:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(tool, (tool, *arguments), os.environ), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), tool)
    return Step(tool, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def compile_model(model: Path, plugin: Path, threads: int, library: Path) -> list[Step]:
    """Writes `library`, with the intermediate files beside it."""
    lowered, ir = library.with_suffix(".mlirbc"), library.with_suffix(".ll")
    passes = [f"--load-pass-plugin={plugin}", f"--deep-tile-pipeline=threads={threads}"]
    flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC", "-w"]
    return [
        measure("mlir-opt-22", *passes, model, "--emit-bytecode", "-o", lowered),
        measure("mlir-translate-22", "--mlir-to-llvmir", lowered, "-o", ir),
        measure("clang-22", *flags, ir, "-lm", "-o", library),
    ]
