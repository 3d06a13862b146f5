"""Checks torcc's cost model on this machine: its predicted iteration times, and the choices that it makes.

For each layout it runs `torcc calibrate`, and then `torcc bench` on seeded random sizes: once with the choices left
to the model, and once with each fixed back end, size of tile and storage. Keep the machine idle.
"""

import argparse
import itertools
import json
import math
import random
import re
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from torcc import __version__
from torcc.benchmark.options import add_program_options, check_json_output, check_scratch, locate_programs
from torcc.benchmark.timing import run_logged
from torcc.errors import exit_on_error
from torcc.files import staged
from torcc.options import positive

PREDICTION_TOLERANCE, CHOICE_TOLERANCE = 0.2, 0.1
ITERATIONS = 4
CHOICES = ("backend", "tiles", "storage")


@dataclass(frozen=True)
class Layout:
    ranks: int
    threads: int
    separate_nodes: bool

    @classmethod
    def parse(cls, text: str) -> "Layout":
        if not (found := re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})(n?)", text.lower(), re.ASCII)):
            raise argparse.ArgumentTypeError(f"{text} is not of the form RANKSxTHREADS, as in 2x1, 1x4 or 2x1n")
        return cls(int(found[1]), int(found[2]), bool(found[3]))

    def __str__(self) -> str:
        return f"{self.ranks}x{self.threads}{'n' * self.separate_nodes}"

    def fixed_choices(self) -> list[dict[str, str]]:
        backends = ["rma", *["scalapack"] * (self.ranks > 1), *["threads"] * (self.ranks == 1 and self.threads > 1)]
        in_memory = itertools.product(backends, ("small", "medium", "large"), ["memory"])
        return [dict(zip(CHOICES, choice, strict=True)) for choice in (*in_memory, ("rma", "medium", "disk"))]


@dataclass(frozen=True)
class Problem:
    occupied: int
    virtual: int
    auxiliary: int
    precision: str

    def __str__(self) -> str:
        return f"{self.occupied:3} {self.virtual:4} {self.auxiliary:5} {self.precision:6}"


@dataclass(frozen=True)
class Run:
    choice: str
    predicted: float
    measured: float

    @property
    def error(self) -> float:
        return self.predicted / self.measured - 1


@dataclass(frozen=True)
class Trial:
    layout: Layout
    problem: Problem
    auto: Run
    fixed: list[Run]

    @property
    def best(self) -> Run:
        return min(self.fixed, key=lambda run: run.measured)

    @property
    def loss(self) -> float:
        return self.auto.measured / self.best.measured - 1

    @property
    def loss_of_choice(self) -> float:
        """By the fixed run with the same choice, so that two runs of the best choice cannot count as a loss."""
        same = next((run for run in self.fixed if run.choice == self.auto.choice), self.auto)
        return same.measured / self.best.measured - 1


def problems(seed: int, most_flops: float) -> Iterator[Problem]:
    """From small basis sets to large ones. An iteration takes roughly from a tenth of `most_flops` to all of it."""
    draw = random.Random(seed)
    while True:
        ratio, flops = math.exp(draw.uniform(math.log(3), math.log(16))), most_flops * 10 ** draw.uniform(-1, 0)
        scale = (flops / (8 * ratio**3 + ratio**4 / 2)) ** (1 / 6)  # the rings, and the ladder
        sizes = scale, scale * ratio, scale * (1 + ratio) * draw.uniform(2, 4)
        occupied, virtual, auxiliary = (max(1, round(size)) for size in sizes)
        yield Problem(occupied, virtual, auxiliary, draw.choice(("mixed", "double")))


def run_of(extras: Mapping[str, Any]) -> Run:
    """The first iteration is left out: it also assembles the stored integrals, and is the first to touch memory.

    So is the one in fp64 that ends a mixed run.
    """
    usual = extras["iterations"][0]["precision"]
    measured = [iteration["seconds"] for iteration in extras["iterations"] if iteration["precision"] == usual]
    predicted = extras["plan"]["seconds_by_iteration"][: len(measured)]
    choice = " ".join(extras[key] for key in CHOICES)
    return Run(choice, statistics.median(predicted[1:]), statistics.median(measured[1:]))


def summary(trials: Sequence[Trial]) -> list[str]:
    def predictions(name: str, runs: Sequence[Run]) -> str:
        errors = [abs(run.error) for run in runs]
        close = sum(error <= PREDICTION_TOLERANCE for error in errors)
        return (
            f"{name}: {close} of {len(runs)} predicted within {PREDICTION_TOLERANCE:.0%}; "
            f"median error {statistics.median(errors):.0%}, worst {max(errors):.0%}"
        )

    losses = [trial.loss for trial in trials]
    return [
        predictions("Automatic choices", [trial.auto for trial in trials]),
        predictions("Fixed choices", [run for trial in trials for run in trial.fixed]),
        f"auto is within {CHOICE_TOLERANCE:.0%} of the best fixed choice in "
        f"{sum(loss <= CHOICE_TOLERANCE for loss in losses)} of {len(trials)}; "
        f"median loss {statistics.median(losses):.0%}, worst {max(losses):.0%}",
        f"Judged by the fixed run of its choice: {sum(trial.loss_of_choice <= CHOICE_TOLERANCE for trial in trials)}",
    ]


class Runner:
    def __init__(self, options: argparse.Namespace, layout: Layout, folder: Path):
        self._launch = [options.mpiexec, "-n", layout.ranks, options.torcc]
        self._layout, self._folder = layout, folder
        self._calibration = "off" if options.typical else f"{layout}.json"
        if not options.typical:
            self._torcc("calibrate", {"output": self._calibration})

    def _torcc(self, command: str, keys: Mapping[str, object]) -> None:
        flags = [f"--{key}={value}" for key, value in {**keys, "scratch": self._folder}.items()]
        apart = {"MPIR_CVAR_NOLOCAL": "1"} if self._layout.separate_nodes else {}
        run_logged([*self._launch, command, *flags], self._folder, self._layout.threads, apart)

    def _bench(self, problem: Problem, choice: Mapping[str, str]) -> Run:
        keys = {"iterations": ITERATIONS, "calibration": self._calibration, "results": "bench.json"}
        self._torcc("bench", {**asdict(problem), **choice, **keys})
        return run_of(json.loads((self._folder / "bench.json").read_text())["extras"])

    def trial(self, problem: Problem) -> Trial:
        fixed = [self._bench(problem, choice) for choice in self._layout.fixed_choices()]
        return Trial(self._layout, problem, self._bench(problem, {}), fixed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="torcc-check-model", description=__doc__)
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {__version__}")
    add("layouts", nargs="+", type=Layout.parse, metavar="RANKSxTHREADS", help="with n, MPICH makes each rank a node")
    add("--sizes", type=positive(int), default=5, metavar="N", help="for each layout (default: 5)")
    add("--seed", type=int, default=1, help="default: 1")
    add("--flops", type=positive(float), default=5e10, help="of the largest iteration, roughly (default: 5e10)")
    add("--typical", action="store_true", help="check the built-in rates, without calibrating")
    add("--scratch", type=Path, default=Path(), help="a folder on disk (default: this one)")
    add_program_options(add)
    add("-o", "--output", type=Path, metavar="FILE.json", help="for every run's figures")
    return parser


def _trials(options: argparse.Namespace, folder: Path) -> Iterator[Trial]:
    print("layout   o    v     N        auto                     predicted  measured   best fixed choice")
    sizes = problems(options.seed, options.flops)
    for layout in options.layouts:
        runner = Runner(options, layout, folder)
        for trial in map(runner.trial, itertools.islice(sizes, options.sizes)):
            auto, best = trial.auto, trial.best
            print(
                f"{layout!s:6} {trial.problem} {auto.choice:24} {auto.predicted:7.3f} s {auto.measured:7.3f} s "
                f"{best.measured:7.3f} s {best.choice}",
                flush=True,
            )
            yield trial


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    with exit_on_error("torcc-check-model"):
        if options.output:
            check_json_output(options.output)
        check_scratch(options.scratch)
        locate_programs(options, "torcc", "mpiexec")
        with tempfile.TemporaryDirectory(dir=options.scratch.resolve(), prefix="torcc-check-model-") as folder:
            trials = list(_trials(options, Path(folder)))
        print(*summary(trials), sep="\n")
        if options.output:
            with staged(options.output) as draft:
                draft.write_text(json.dumps([asdict(trial) for trial in trials], indent=1))
