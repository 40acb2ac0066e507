"""What both benchmarks share: their command line, and the way results reach the docs."""

import argparse
import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def thread_counts(text: str) -> list[int]:
    return sorted({positive(count) for count in text.split(",")})


def regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def make_parser(program: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument(
        "filter", nargs="?", type=regex, default=regex(""), help="a regular expression for names"
    )
    parser.add_argument("--publish", action="store_true", help="write this CPU's page of results")
    parser.add_argument(
        "--threads",
        type=thread_counts,
        default=sorted({1, len(os.sched_getaffinity(0))}),
        help="thread counts, such as 1,8 (default: one, then all)",
    )
    return parser


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Only a whole run, with every setting at its default, may be published."""
    arguments = parser.parse_args()
    changed = [
        name
        for name, value in vars(arguments).items()
        if name not in ("publish", "keep") and value != parser.get_default(name)
    ]
    if arguments.publish and changed:
        parser.error(f"--publish needs a whole run, so leave out: {', '.join(changed)}")
    return arguments


def host_cpu() -> str:
    """LLVM's name for it, such as znver5."""
    return (
        subprocess.check_output(["llc-22", "--version"], text=True).split("Host CPU:")[1].split()[0]
    )


def describe_machine() -> str:
    listing = subprocess.check_output(["lscpu", "--json"], env=os.environ | {"LC_ALL": "C"})
    cpu = {entry["field"].rstrip(":"): entry["data"] for entry in json.loads(listing)["lscpu"]}
    fields = ["CPU family", "Model", "CPU(s)", "L1d cache", "L2 cache", "L3 cache"]
    details = "; ".join(f"{field} {cpu[field]}" for field in fields if field in cpu)
    return f"Measured on {cpu['Model name']}: {details}."


def markdown_table(rows: Sequence[Mapping[str, str]]) -> str:
    """Aligned, so that it reads in a terminal too. The first column is text, the rest figures."""
    widths = {name: max(len(name), 3, *(len(row[name]) for row in rows)) for name in rows[0]}
    rule = {name: ":".rjust(width, "-") for name, width in widths.items()}
    first, *rest = widths
    rule[first] = "-" * widths[first]
    lines = (
        [row[first].ljust(widths[first]), *(row[name].rjust(widths[name]) for name in rest)]
        for row in ({name: name for name in widths}, rule, *rows)
    )
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def write_whole(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def page_of(benchmark: str) -> Path:
    return ROOT / f"docs/results/{benchmark}-{host_cpu()}.md"


def publish(benchmark: str, method: str, results: str) -> None:
    """Writes this CPU's page of results, which links to the page `method`."""
    heading = f"# {benchmark.capitalize()} on {host_cpu()}"
    source = f"The benchmark writes this page. [{method}](../{method}) says how to read it."
    write_whole(page_of(benchmark), f"{heading}\n\n{source}\n\n{results}")
