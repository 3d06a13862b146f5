"""Checks a torcc program on a GPU: its unit tests, its energies against the CPU's, and its speed."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MOLECULES = {"water": ROOT / "input/water.h5", "amino radical": ROOT / "tests/fixtures/format-1/amino.h5"}
TOLERANCES = {"double": 1e-9, "mixed": 2e-8}
LEAST_SHARE_OF_GEMM = 0.6
DATA_OVER_CAP = 2
SECONDS_FOR_A_RUN = 540
TEST_DEVICE = "host memory, for tests"

Results = dict[str, Any]
Verdict = tuple[bool, str]


class RunError(Exception):
    pass


class Torcc:
    """Runs each command line once, and keeps its log and its results in a folder."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program.resolve(), folder.resolve()
        self.results = cache(self._results)
        self._count = 0

    def _results(self, *words: str) -> Results:
        self._count += 1
        log, results = (self.folder / f"{self._count:02}.{suffix}" for suffix in ("log", "json"))
        results.unlink(missing_ok=True)
        with log.open("w") as output:
            print(*words, file=output, flush=True)
            command = [str(self.program), *words, "--results", str(results)]
            status = subprocess.run(
                command, stdout=output, stderr=output, timeout=SECONDS_FOR_A_RUN, check=False
            ).returncode
        if status != 0:
            raise RunError(f"status {status}: {log.read_text().splitlines()[-1]} ({log})")
        found: Results = json.loads(results.read_text())
        return found


def energies(results: Results) -> tuple[float, float]:
    """Of CCSD and of (T)."""
    if "bench" in results["extras"]:
        triples = results["extras"]["bench"]["triples"]
        if triples["fraction"] < 1:
            raise RunError("(T) did not finish in its time")
        return results["extras"]["iterations"][-1]["energy"], triples["energy"]
    ccsd = results["properties"]["ccsd_correlation_energy"]
    return ccsd, results["properties"]["ccsd_prt_pr_correlation_energy"] - ccsd


def on_gpu(torcc: Torcc, job: tuple[str, ...], cap: int | None = None) -> Results:
    return torcc.results(*job, "--device", "cuda", *(["--device-memory", f"{cap}KiB"] if cap else []))


def compare(torcc: Torcc, job: tuple[str, ...], precision: str, is_capped: bool) -> Verdict:
    job = (*job, "--method", "ccsd(t)", "--precision", precision)
    found, note = on_gpu(torcc, job), ""
    if is_capped:
        stages = found["extras"]["plan"]["stages"]
        data = next(stage["gpu_memory_bytes"] for stage in stages if stage["name"] == "CCSD") >> 10
        found, note = on_gpu(torcc, job, data // DATA_OVER_CAP), f", in {data // DATA_OVER_CAP} of {data} KiB"
    expected = torcc.results(*job, "--device", "cpu")
    errors = [abs(one - other) for one, other in zip(energies(found), energies(expected), strict=True)]
    passed = all(error <= TOLERANCES[precision] for error in errors)
    return passed, f"CCSD differs by {errors[0]:.1e} Eh and (T) by {errors[1]:.1e}{note}"


def is_real(torcc: Torcc, job: tuple[str, ...]) -> Verdict:
    name = on_gpu(torcc, job)["extras"]["gpu"]["name"]
    return name != TEST_DEVICE, name


def unit_tests(torcc: Torcc) -> Verdict:
    log = torcc.folder / "unit-tests.log"
    command = [str(torcc.program.with_name("test_device")), "--gtest_filter=Gpu/*"]
    ended = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=SECONDS_FOR_A_RUN, check=False
    )
    log.write_text(ended.stdout)
    return ended.returncode == 0 and "SKIPPED" not in ended.stdout, str(log)


def speed(torcc: Torcc, job: tuple[str, ...], part: str) -> Verdict:
    figures = on_gpu(torcc, job)["extras"]["bench"][part]
    text = f"{figures['useful_gflops']:.0f} of {figures['gemm_gflops']:.0f} GFlop/s, {figures['share_of_gemm']:.1%}"
    return figures["share_of_gemm"] >= LEAST_SHARE_OF_GEMM, text


def bench(sizes: list[str]) -> tuple[str, ...]:
    return ("bench", "--occupied", sizes[0], "--virtual", sizes[1], "--auxiliary", sizes[2])


def write_radical(path: Path) -> Path:
    """An FCIDUMP file of seeded integrals with an unpaired electron, large enough to cap a GPU's memory below it."""
    orbitals, electrons = 44, 17
    numbers = random.Random(1)
    pairs = [(p, q) for p in range(1, orbitals + 1) for q in range(1, p + 1)]
    factors = [[numbers.gauss(0, 0.02) for _ in range(8)] for _ in pairs]
    lines = [f"&FCI NORB={orbitals}, NELEC={electrons}, MS2=1, &END"]
    for number, (p, q) in enumerate(pairs):
        for (r, s), other in zip(pairs[: number + 1], factors, strict=False):
            lines.append(f"{sum(x * y for x, y in zip(factors[number], other, strict=True)):.17g} {p} {q} {r} {s}")
    for p in range(1, orbitals + 1):
        shell = (2 * p > electrons) + (2 * p > electrons + 1)
        lines.append(f"{0.02 * p + 0.7 * shell} {p} {p} 0 0")
    path.write_text("\n".join([*lines, "0 0 0 0 0", ""]))
    return path


def checks(torcc: Torcc, options: argparse.Namespace) -> Iterator[tuple[str, Callable[[], Verdict]]]:
    def run(integrals: Path) -> tuple[str, ...]:
        return ("run", str(torcc.folder / "job.ini"), "--integrals", str(integrals))

    (torcc.folder / "job.ini").write_text("checkpoint = off\nenergy-tolerance = 1e-10\namplitude-tolerance = 1e-8\n")
    yield "a real GPU", partial(is_real, torcc, (*run(MOLECULES["water"]), "--method", "mp2"))
    if "tests" in options.parts:
        yield "unit tests", partial(unit_tests, torcc)
    if "speed" in options.parts:
        job = (*bench(options.timed), "--method", "ccsd(t)", "--precision", "double", "--triples-seconds", "300")
        yield "speed of CCSD", partial(speed, torcc, job, "ccsd")
        yield "speed of (T)", partial(speed, torcc, job, "triples")
    if "molecules" in options.parts:
        for (name, path), precision in product(MOLECULES.items(), TOLERANCES):
            yield f"{name}, {precision}", partial(compare, torcc, run(path), precision, False)
    if "capped" in options.parts:
        radical = (*run(write_radical(torcc.folder / "FCIDUMP")), "--occupation", "1-9 / 1-8")
        jobs = {"closed shell": bench(options.capped), "open shell": radical}
        for (name, job), precision, is_capped in product(jobs.items(), TOLERANCES, (False, True)):
            yield f"{name}, {precision}{', capped' * is_capped}", partial(compare, torcc, job, precision, is_capped)


def main() -> int:
    parts = ["tests", "speed", "molecules", "capped"]
    sizes: dict[str, Any] = {"nargs": 3, "metavar": ("O", "V", "N")}
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--capped", default=["16", "100", "300"], help="the closed shell that is capped", **sizes)
    parser.add_argument("--timed", default=["50", "400", "1400"], help="the problem for the speed", **sizes)
    parser.add_argument("--folder", type=Path, help="for the logs and results [a new temporary one]")
    options = parser.parse_args()
    folder = options.folder or Path(tempfile.mkdtemp(prefix="gpu-check-"))
    folder.mkdir(parents=True, exist_ok=True)

    failures = 0
    for number, (name, check) in enumerate(checks(Torcc(options.program, folder), options)):
        try:
            passed, text = check()
        except (RunError, OSError, subprocess.TimeoutExpired) as error:
            passed, text = False, str(error)
            if number == 0:
                sys.exit(f"FAIL  {name}: {text}")
        print(f"{'pass' if passed else 'FAIL'}  {name}: {text}", flush=True)
        failures += not passed
    print(f"{f'FAIL: {failures} of the checks' if failures else 'pass: all checks'}. The logs are in {folder}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
