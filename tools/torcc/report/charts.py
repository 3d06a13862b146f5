"""The report's charts, as data URLs. No text from a results file is drawn in them."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from torcc.report.run import Run
from torcc.report.scaling import Point

BLUE, ORANGE, GREY = "#2563a8", "#c8611a", "#777777"


def _axes(x_label: str, y_label: str) -> Any:
    axes = Figure(figsize=(5.4, 3.1), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y", color="#e6e6e6")
    axes.set_axisbelow(True)
    return axes


def _url(axes: Any) -> str:
    axes.figure.legend(loc="outside upper right", ncols=3, frameon=False)
    image = io.BytesIO()
    axes.figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def convergence(run: Run) -> str:
    axes = _axes("CCSD iteration", "")
    axes.set_yscale("log")
    numbers = range(1, len(run.iterations) + 1)
    for label, colour, values in (
        ("residual", BLUE, [step.residual for step in run.iterations]),
        ("energy change, Eh", ORANGE, [step.energy_change for step in run.iterations]),
    ):
        # A logarithmic axis has no place for zero, and overflows on the last steps of a divergence.
        sizes = [abs(value) if 1e-30 < abs(value) < 1e30 else math.nan for value in values]
        axes.plot(numbers, sizes, "o-", color=colour, markersize=4, label=label)
    return _url(axes)


def iteration_times(run: Run) -> str:
    axes = _axes("CCSD iteration", "seconds")
    for label, colour, single in (("fp32", BLUE, True), ("fp64", ORANGE, False)):
        steps = {n: step.seconds for n, step in enumerate(run.iterations, 1) if step.single_precision == single}
        if steps:
            axes.bar(list(steps), list(steps.values()), color=colour, label=label)
    return _url(axes)


def balance(run: Run) -> str:
    axes = _axes("rank", "seconds")
    ranks = len(run.busy_seconds)
    # One outline, since thousands of bars would make a slow page.
    axes.stairs(run.busy_seconds, [rank - 0.5 for rank in range(ranks + 1)], fill=True, color=BLUE, label="busy")
    axes.axhline(sum(run.busy_seconds) / ranks, color=ORANGE, linestyle="--", label="mean")
    return _url(axes)


def scaling(points: Sequence[Point]) -> str:
    axes = _axes("cores", "speed-up")
    cores = [point.run.cores for point in points]
    ideal = [count / cores[0] for count in cores]
    axes.loglog(cores, ideal, "--", color=GREY, label="ideal")
    axes.loglog(cores, [point.speed_up for point in points], "o", color=BLUE, label="whole job")
    slowest = min(point.speed_up for point in points)
    ticks = [slowest, *ideal] if slowest < 0.7 else ideal
    axes.set_xticks(cores, map(str, cores))
    axes.set_yticks(ticks, [f"{round(tick, 2):g}" for tick in ticks])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    return _url(axes)
