"""Compares runs that did the same work."""

from collections.abc import Sequence
from dataclasses import dataclass

from torcc.report.run import Run


@dataclass(frozen=True)
class Point:
    run: Run
    speed_up: float  # over the first point
    efficiency: float


def scaling_series(runs: Sequence[Run]) -> list[list[Point]]:
    """One series, in order of cores, for each calculation that was run whole more than once."""
    groups: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: (run.cores, run.ranks)):
        if run.status != "finished" or run.planned_only or run.resumed or not (run.seconds > 0 and run.cores > 0):
            continue
        if group := next((group for group in groups if _same_work(group[0], run)), None):
            group.append(run)
        else:
            groups.append([run])
    return [[_point(run, group[0]) for run in group] for group in groups if len(group) > 1]


def _same_work(first: Run, second: Run) -> bool:
    def settings(run: Run) -> tuple[object, ...]:
        return run.method, run.precision, run.orbitals, run.triples_error > 0

    same_molecule = abs(first.energies.get("Reference", 0) - second.energies.get("Reference", 0)) < 1e-8
    return same_molecule and settings(first) == settings(second)


def _point(run: Run, base: Run) -> Point:
    speed_up = base.seconds / run.seconds
    return Point(run, speed_up, speed_up * base.cores / run.cores)
