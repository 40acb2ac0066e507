"""Checks contractions, then times DeepTile beside oneDNN, OpenBLAS, libxsmm and the peak."""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from bench.report import (
    ROOT,
    describe_machine,
    make_parser,
    page_of,
    parse_arguments,
    positive,
    publish,
    write_whole,
)

from .contraction import Contraction
from .layers import Attention, Perceptron
from .peers import PEERS
from .results import Result, chart, tables

Workload = Contraction | Perceptron | Attention

HARNESS = ROOT / "build/bin/deep-tile-bench"
TURN_SECONDS = 0.01  # Short, so that some turns escape whatever else the machine is doing.
PEAK_TURNS = 40


def read_workloads(path: Path) -> list[tuple[str, Workload]]:
    def workload(keys: dict[str, Any]) -> Workload:
        if "einsum" in keys:
            return Contraction(**keys)
        return Attention(**keys) if "heads" in keys else Perceptron(**keys)

    try:
        families = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return [(family, workload(keys)) for family, rows in families.items() for keys in rows]
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"error: {path}: {error}")


def race(threads: int, turns: int, *job: Path) -> tuple[dict[str, float], set[str]]:
    """Each contender's best rate in 10⁹ operations per second, and those that saturate."""
    flags = [
        "--benchmark_format=json",
        "--benchmark_enable_random_interleaving",
        f"--benchmark_min_time={TURN_SECONDS}",
        f"--benchmark_repetitions={turns}",
    ]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    report = json.loads(subprocess.check_output([HARNESS, *flags, *job], env=environment))
    rates: dict[str, float] = {}
    saturated = set()
    for turn in report["benchmarks"]:
        if turn["run_type"] == "iteration":
            name = turn["name"].removesuffix("/real_time")
            rates[name] = max(rates.get(name, 0), turn["operations"] / 1e9)
            saturated |= {name} if turn["saturates"] else set()
    return rates, saturated


def measure(family: str, workload: Workload, counts: list[int], turns: int) -> list[Result]:
    results, share = [], workload.peak_share()
    with tempfile.TemporaryDirectory() as folder:
        workload.build().write(Path(folder))
        for threads in counts:
            rates, saturated = race(threads, turns, Path(folder))
            results.append(Result(family, workload.label(), threads, rates, share, saturated))
    return results


def measure_peak(threads: int) -> float:
    return race(threads, PEAK_TURNS)[0]["peak"]


def describe_peers() -> str:
    listing = Path(sys.prefix, "conda-meta").glob("*.json")
    versions = {(p := json.loads(path.read_bytes()))["name"]: p["version"] for path in listing}
    return f"Peers: {', '.join(f'{peer} {versions[peer.lower()]}' for peer in PEERS)}."


def main() -> None:
    parser = make_parser("bench/run", __doc__)
    parser.add_argument("--workloads", type=Path, default=ROOT / "bench/workloads.toml")
    parser.add_argument("--turns", type=positive, default=7, help="per contender (default: 7)")
    arguments = parse_arguments(parser)
    workloads = [
        (family, workload)
        for family, workload in read_workloads(arguments.workloads)
        if arguments.filter.search(f"{family} {workload.label()}")
    ]
    if not workloads:
        sys.exit("error: the filter matches no workload")

    peaks = {threads: measure_peak(threads) for threads in arguments.threads}
    results, failures = [], 0
    for number, (family, workload) in enumerate(workloads, 1):
        print(f"[{number}/{len(workloads)}] {family} {workload.label()}", file=sys.stderr)
        try:
            results += measure(family, workload, arguments.threads, arguments.turns)
        except subprocess.CalledProcessError as error:
            print(f"error: the harness ended with status {error.returncode}", file=sys.stderr)
            failures += 1

    if results:
        peaks = {threads: max(peak, measure_peak(threads)) for threads, peak in peaks.items()}
        text = f"{describe_machine()} {describe_peers()}\n\n{tables(results, peaks)}"
        published = arguments.publish and not failures
        picture = (
            page_of("kernels").with_suffix(".svg") if published else ROOT / "build/kernels.svg"
        )
        write_whole(picture, chart(results))
        print(f"\n{text}\nThe chart is in {picture}")
        if published:
            figure = f"![Speed over each peer, by family]({picture.name})"
            publish("kernels", "performance.md", f"{figure}\n\n{text}")
    if failures:
        sys.exit(f"error: {failures} of {len(workloads)} workloads failed")


if __name__ == "__main__":
    main()
