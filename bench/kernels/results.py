"""The tables and the chart."""

import io
import statistics
from dataclasses import dataclass

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bench.report import markdown_table

from .job import OURS
from .peers import PEERS

# These show that no form or type falls off a cliff, and stay out of the overall mean.
COVERAGE_FAMILIES = {"forms", "types"}
FASTEST = "fastest peer"
COLOURS = dict(zip(PEERS, ["#0072b2", "#e69f00", "#009e73"], strict=False))


@dataclass(frozen=True)
class Result:
    """One workload at one thread count."""

    family: str
    label: str
    threads: int
    rates: dict[str, float]  # Each contender's best, in 10⁹ operations per second.
    peak_share: float | None  # The peak for the workload's type, over that for f32.
    saturated: set[str]  # The peers whose result was wrong.

    def ratio(self, peer: str) -> float:
        return self.rates[OURS] / self.peer_rates()[peer]

    def peer_rates(self) -> dict[str, float]:
        rates = {peer: self.rates[peer] for peer in PEERS if peer in self.rates}
        return rates | ({FASTEST: max(rates.values())} if rates else {})


def ratios_by_family(results: list[Result], threads: int, peer: str) -> dict[str, list[float]]:
    ratios: dict[str, list[float]] = {}
    for result in results:
        if result.threads == threads and peer in result.peer_rates():
            ratios.setdefault(result.family, []).append(result.ratio(peer))
    return ratios


def thread_counts(results: list[Result]) -> list[int]:
    return sorted({result.threads for result in results})


def families(results: list[Result]) -> list[str]:
    return list(dict.fromkeys(result.family for result in results))


def plural(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


def family_table(results: list[Result], threads: int) -> str:
    summaries = ["mean of the families", "median workload", "slowest workload"]
    rows = {name: {"Family": name} for name in [*families(results), *summaries]}
    for peer in [*PEERS, FASTEST]:
        ratios = ratios_by_family(results, threads, peer)
        figures = {family: statistics.geometric_mean(each) for family, each in ratios.items()}
        if counted := ratios.keys() - COVERAGE_FAMILIES:
            every = [ratio for family in counted for ratio in ratios[family]]
            mean = statistics.geometric_mean(figures[family] for family in counted)
            figures |= zip(summaries, [mean, statistics.median(every), min(every)], strict=True)
        for name, row in rows.items():
            row[peer] = f"{figures[name]:.2f}" if name in figures else ""
    return markdown_table(list(rows.values()))


def workload_row(result: Result, peak: float) -> dict[str, str]:
    rate = result.rates[OURS]
    row = {"Workload": f"{result.family} `{result.label}`", "GOP/s": f"{rate:.1f}"}
    row["Of peak"] = f"{rate / peak / result.peak_share:.0%}" if result.peak_share else ""
    for peer in PEERS:
        mark = "†" * (peer in result.saturated)
        row[peer] = f"{mark}{result.ratio(peer):.2f}" if peer in result.rates else ""
    return row


def tables(results: list[Result], peaks: dict[int, float]) -> str:
    parts = []
    for threads in thread_counts(results):
        parts += [f"## By family, {plural(threads)}\n", family_table(results, threads)]
    for threads in thread_counts(results):
        rows = [workload_row(each, peaks[threads]) for each in results if each.threads == threads]
        parts += [
            f"## Each workload, {plural(threads)}\n",
            f"The f32 multiply-add peak is {peaks[threads]:.1f} GFLOP/s.\n",
            markdown_table(rows),
        ]
    if any(result.saturated for result in results):
        parts.append("† The peer's result is wrong: its sums saturate.\n")
    return "\n".join(parts)


def chart(results: list[Result]) -> str:
    """An SVG with a panel for each thread count: a bar for each family and peer."""
    names, counts = families(results), thread_counts(results)
    figure = Figure(figsize=(4.5 * len(counts) + 1, 0.45 * len(names) + 1.5), layout="constrained")
    panels = figure.subplots(1, len(counts), sharex=True, sharey=True, squeeze=False)[0]
    height = 0.8 / len(PEERS)
    for panel, threads in zip(panels, counts, strict=False):
        for slot, peer in enumerate(PEERS):
            for family, ratios in ratios_by_family(results, threads, peer).items():
                y = names.index(family) + (slot - (len(PEERS) - 1) / 2) * height
                mean = statistics.geometric_mean(ratios)
                panel.barh(y, mean - 1, height, left=1, color=COLOURS[peer])
                panel.plot(ratios, [y] * len(ratios), "k.", markersize=3)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.axvline(1, color="black", linewidth=0.8)
        panel.grid(axis="x", alpha=0.3)
        panel.set_title(plural(threads))
        panel.set_yticks(range(len(names)), names)
    panels[0].invert_yaxis()
    figure.supxlabel("DeepTile's speed over the peer's. Bar: geometric mean. Dot: one workload.")
    keys = [Patch(color=colour, label=peer) for peer, colour in COLOURS.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
