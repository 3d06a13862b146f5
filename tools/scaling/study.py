#!/usr/bin/env python3
"""Runs the simulated scaling study, prints its tables as Markdown, and draws its plot."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from torcc.report.charts import BLUE, GREY, ORANGE

Result = dict[str, Any]
STAGES = {"ccsd": "CCSD iteration", "triples": "(T)"}
PARTS = {"ladder": BLUE, "rings": ORANGE, "other lines": GREY}


def simulate(options: argparse.Namespace, torus: str, kind: str, *flags: str) -> Result:
    path = options.folder / f"{torus}-{kind}.json"
    if not (options.reuse and path.exists()):
        print(f"{torus}, {kind}", file=sys.stderr)
        run = subprocess.run([options.program, "--torus", torus, *flags, *options.flags], stdout=subprocess.PIPE)
        if run.returncode != 0:
            sys.exit(run.returncode)
        path.write_bytes(run.stdout)
    result: Result = json.loads(path.read_bytes())
    if kind != "planned" and not all(result[stage]["simulated"] for stage in STAGES):
        sys.exit(f"The nodes of {torus} have too little memory for a replay; give more with -- --memory SIZE")
    return result


def node_seconds(result: Result, stage: str) -> float:
    return float(result["nodes"] * result[stage]["simulated"]["seconds"])


def efficiency(result: Result, first: Result, stage: str) -> float:
    return node_seconds(first, stage) / node_seconds(result, stage)


def print_table(results: Sequence[Result], rows: dict[str, Callable[[Result], str]]) -> None:
    print("| | " + " | ".join(f"{result['nodes']} nodes" for result in results) + " |")
    print("|---" * (len(results) + 1) + "|")
    for label, cell in rows.items():
        print(f"| {label} | " + " | ".join(map(cell, results)) + " |")
    print()


def print_simulated(stage: str, embedded: Sequence[Result], shuffled: Sequence[Result]) -> None:
    at_random = {result["torus"]: result for result in shuffled}

    def both(result: Result, key: str, unit: float) -> str:
        ours, theirs = (run[stage]["simulated"][key] / unit for run in (result, at_random[result["torus"]]))
        return f"{ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}" if theirs > 0 else "0"

    print(f"{STAGES[stage]}, simulated:\n")
    rows: dict[str, Callable[[Result], str]] = {
        "Time, s": lambda result: f"{result[stage]['simulated']['seconds']:.2f}",
        "Parallel efficiency": lambda result: f"{efficiency(result, embedded[0], stage):.1%}",
        "Busiest link, GB: embedded / random": lambda result: both(result, "busiest_link_bytes", 1e9),
        "Hop-bytes, TB: embedded / random": lambda result: both(result, "hop_bytes", 1e12),
    }
    print_table(embedded, rows)


def print_planned(stage: str, results: Sequence[Result]) -> None:
    def row(key: str, unit: float) -> Callable[[Result], str]:
        return lambda result: f"{result[stage]['plan'][key] / unit:.2f}"

    print(f"{STAGES[stage]}, planned:\n")
    rows = {
        "Least memory of a node, GB": row("least_node_bytes", 1e9),
        "Memory that a node uses, GB": row("node_bytes", 1e9),
        "Operations, PFlop": row("flops", 1e15),
        "Between nodes, TB": row("remote_bytes", 1e12),
    }
    if stage == "ccsd":
        rows["Time by the cost model, s"] = row("seconds", 1)
    print_table(results, rows)


def part_of(line: Result) -> str:
    return "ladder" if " V[" in line["text"] else "rings" if "A[" in line["text"] else "other lines"


def draw(results: Sequence[Result], path: Path) -> None:
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    figure.suptitle("Simulated in SimGrid")
    scaling, parts = figure.subplots(1, 2)
    nodes = [result["nodes"] for result in results]
    for (stage, label), colour in zip(STAGES.items(), (BLUE, ORANGE), strict=True):
        percent = [100 * efficiency(result, results[0], stage) for result in results]
        scaling.semilogx(nodes, percent, "o-", color=colour, label=label)
    scaling.set(xlabel="nodes", ylabel=f"parallel efficiency from {nodes[0]} nodes, %", ylim=(0, 105))
    scaling.set_xticks(nodes, map(str, nodes))
    scaling.xaxis.set_minor_locator(NullLocator())
    scaling.legend(frameon=False, loc="lower left")

    below = [0.0] * len(results)
    for part, colour in PARTS.items():
        heights = [
            result["nodes"] * sum(line["seconds"] for line in result["ccsd"]["lines"] if part_of(line) == part)
            for result in results
        ]
        parts.bar(list(map(str, nodes)), heights, bottom=below, color=colour, label=part)
        below = [bottom + height for bottom, height in zip(below, heights, strict=True)]
    parts.set(xlabel="nodes", ylabel="node-seconds of a CCSD iteration")
    parts.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    for axes in (scaling, parts):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for each run's JSON, and for scaling.svg")
    parser.add_argument("flags", nargs="*", help="for torcc-simulate, after --")
    parser.add_argument(
        "--program", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin/torcc-simulate"
    )
    parser.add_argument("--tori", default="4x4x4,6x6x6,8x8x8", help="those to simulate (default: %(default)s)")
    parser.add_argument("--largest", default="16x16x16", help="one that is only planned (default: %(default)s)")
    parser.add_argument("--reuse", action="store_true", help="skip the runs whose JSON is in the folder")
    options = parser.parse_intermixed_args()
    if not options.program.is_file():
        parser.error(f"{options.program} is missing: install SimGrid, and build the target torcc-simulate")
    options.program = options.program.resolve()
    options.folder.mkdir(parents=True, exist_ok=True)

    tori = options.tori.split(",")
    embedded = [simulate(options, torus, "embedded") for torus in tori]
    shuffled = [simulate(options, torus, "random", "--shuffle", "1", "--samples", "0") for torus in tori]
    largest = simulate(options, options.largest, "planned", "--plan-only")
    for stage in STAGES:
        print_simulated(stage, embedded, shuffled)
        print_planned(stage, [*embedded, largest])
    draw(embedded, options.folder / "scaling.svg")


if __name__ == "__main__":
    main()
