"""Checks real models against PyTorch, and times DeepTile beside PyTorch, ONNX Runtime and IREE."""

import itertools
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench.report import (
    ROOT,
    describe_machine,
    make_parser,
    markdown_table,
    parse_arguments,
    publish,
)

from . import contenders
from .cases import CASES
from .compilation import Step, compile_model
from .contenders import CONTENDERS, OURS, Job

TOLERANCE = 1e-4  # Of the largest output.
ROUNDS = 3
PLUGIN = ROOT / "build/lib/libDeepTile.so"


@dataclass(frozen=True)
class Result:
    job: Job
    steps: list[Step]
    error: float
    seconds: dict[str, float]

    def speedup(self) -> float:
        """Over the fastest peer."""
        return min(s for name, s in self.seconds.items() if name != OURS) / self.seconds[OURS]


def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def measure(job: Job, names: list[str]) -> Result:
    if not (job.folder / "sample.npz").exists():
        job.folder.mkdir(parents=True, exist_ok=True)
        with worker() as exporter:
            exporter.submit(contenders.prepare, job).result()
    steps = compile_model(job.folder / "model.mlirbc", PLUGIN, job.threads, job.library)
    for step in steps:
        print(f"  {step.tool}: {step.seconds:.1f} s, {step.megabytes:.0f} MB", flush=True)
    os.environ["OMP_NUM_THREADS"] = str(job.threads)
    with ExitStack() as stack:
        workers = {name: stack.enter_context(worker()) for name in names}
        errors = {n: w.submit(contenders.start, n, job).result() for n, w in workers.items()}
        for name, error in errors.items():
            if not error <= TOLERANCE:
                sys.exit(f"error: {name} is off by {error:.2g} of PyTorch's largest output")
        rounds = [
            {name: w.submit(contenders.take_turn).result() for name, w in workers.items()}
            for _ in range(ROUNDS)
        ]
    return Result(job, steps, errors[OURS], {n: min(r[n] for r in rounds) for n in names})


def row(result: Result) -> dict[str, str]:
    cells = {"Case": result.job.case.name, "Threads": str(result.job.threads)}
    cells |= {f"{name}, ms": f"{1e3 * s:.2f}" for name, s in result.seconds.items()}
    if len(result.seconds) > 1:
        cells["Over the fastest peer"] = f"{result.speedup():.2f}x"
    return cells | {
        "Error": f"{result.error:.1e}",
        "Compile, s": f"{sum(step.seconds for step in result.steps):.1f}",
        "Compile, MB": f"{max(step.megabytes for step in result.steps):.0f}",
    }


def summary(results: list[Result]) -> str:
    text = f"{describe_machine()}\n\n{markdown_table([row(result) for result in results])}"
    if len(results[0].seconds) > 1:
        ratios = [result.speedup() for result in results]
        text += (
            f"\nOver the fastest peer of each row: {statistics.geometric_mean(ratios):.2f}x on "
            f"geometric mean, and {statistics.median(ratios):.2f}x in the median row.\n"
        )
    return text


def main() -> None:
    parser = make_parser("bench/run models", __doc__)
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--keep", type=Path, help="a folder for the libraries and their IR")
    arguments = parse_arguments(parser)
    cases = [case for case in CASES if arguments.filter.search(case.name)]
    if not cases:
        sys.exit(f"error: the filter matches none of {', '.join(case.name for case in CASES)}")
    names = [OURS] if arguments.alone else list(CONTENDERS)
    exports = Path(os.environ["DEEP_TILE_CACHE"], "exports")
    results = []
    for threads, case in itertools.product(arguments.threads, cases):
        print(f"{case.name}, threads={threads}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            library = Path(arguments.keep or scratch).resolve() / f"{case.name}-t{threads}.so"
            library.parent.mkdir(parents=True, exist_ok=True)
            job = Job(case, threads, exports / case.name, library)
            results.append(measure(job, names))
    text = summary(results)
    print(f"\n{text}", end="")
    if arguments.publish:
        publish("models", "models.md", text)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {error}")
