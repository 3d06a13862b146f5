"""Draws the conclusions from a benchmark's timings."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from torcc.benchmark.peers import SAME_INTEGRALS
from torcc.benchmark.timing import Timing

HEADING = f"{'':<38}{'CCSD, s':>9}{'(T), s':>9}{'CCSD correlation':>18}{'(T)':>15}"


def row(name: str, timing: Timing) -> str:
    seconds = "" if timing.triples_seconds is None else f"{timing.triples_seconds:.2f}"
    energy = "" if timing.triples_energy is None else f"{timing.triples_energy:.9f}"
    return f"{name:<38}{timing.ccsd_seconds:>9.2f}{seconds:>9}{timing.ccsd_energy:>18.9f}{energy:>15}".rstrip()


def median(timings: Sequence[Timing]) -> Timing:
    triples = [timing.triples_seconds for timing in timings if timing.triples_seconds is not None]
    return replace(
        timings[0],
        ccsd_seconds=statistics.median(timing.ccsd_seconds for timing in timings),
        triples_seconds=statistics.median(triples) if triples else None,
    )


def speed_ups(ours: Sequence[Timing], theirs: Sequence[Timing]) -> dict[str, float]:
    """By stage, the fastest of theirs over the slowest of ours. A stage with no time gives no figure."""
    ratios = {}
    for stage in ("ccsd", "triples"):
        own, other = ([getattr(timing, f"{stage}_seconds") or 0 for timing in side] for side in (ours, theirs))
        if other and min(own) > 0:
            ratios[stage] = min(other) / max(own)
    return ratios


def disagreements(timings: Mapping[str, Sequence[Timing]]) -> list[str]:
    """Every energy against the first. Peers with other integrals can only confirm that the problem is the same."""
    (first, (expected, *_)), *_ = timings.items()
    found = []
    for name, repeats in timings.items():
        for key in ("ccsd_energy", "triples_energy"):
            wanted = getattr(expected, key)
            for value in {getattr(timing, key) for timing in repeats} - {None}:
                if not abs(value - wanted) <= _tolerance(name, wanted):
                    found.append(f"{name} has {key} {value:.9f}, but {first} has {wanted:.9f}")
    return found


def _tolerance(name: str, energy: float) -> float:
    if name.startswith("torcc"):
        return 1e-7
    return 3e-7 + (0 if name == SAME_INTEGRALS else 5e-3 * abs(energy))  # a peer stops by its own measures
