"""Runs the built program as a user would. TORCC and MPIEXEC name it and its launcher."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLE = Path(os.environ.get("TORCC", ROOT / "build/bin/torcc")).resolve()
MPIEXEC = os.environ.get("MPIEXEC", "mpiexec.mpich")


def write_job(folder: Path, integrals: Path | str, name: str = "job", **settings: object) -> Path:
    """Keys are spelt with underscores: `frozen_core=1`."""
    job = folder / f"{name}.ini"
    keys = {"integrals": integrals, **settings}
    job.write_text("".join(f"{key.replace('_', '-')} = {value}\n" for key, value in keys.items()))
    return job


@dataclass
class Outcome:
    status: int
    output: str  # standard output and error together
    results: dict  # the results file; empty if there is none

    @property
    def extras(self) -> dict:
        return self.results["extras"]

    @property
    def properties(self) -> dict:
        return self.results["properties"]

    @property
    def message(self) -> str:
        return self.results["error"]["error_message"] if self.results else self.output

    @property
    def energies(self) -> dict[str, float]:
        """Those of `reference`, `mp2`, `ccsd` and `triples` that were reported, as in `Case.energies`."""
        found = self.properties
        names = {"reference": "scf_total_energy", "mp2": "mp2_correlation_energy", "ccsd": "ccsd_correlation_energy"}
        energies = {name: found[key] for name, key in names.items() if key in found}
        if "ccsd_prt_pr_correlation_energy" in found:
            energies["triples"] = found["ccsd_prt_pr_correlation_energy"] - energies["ccsd"]
        return energies

    def expect_status(self, status: int, *naming: str) -> "Outcome":
        """`naming`: what the error message must contain."""
        assert self.status == status, f"exit status {self.status}, not {status}:\n{self.output[-3000:]}"
        for words in naming:
            assert words in self.message, f"{words!r} is not in {self.message!r}"
        return self

    def expect_energies(self, expected: dict[str, float], tolerance: float = 1e-7) -> "Outcome":
        """It finished, and each energy that its method gives is right."""
        self.expect_status(0)
        count = {"mp2": 2, "ccsd": 3, "ccsd(t)": 4}[self.results["model"]["method"]]
        wanted = {name: expected[name] for name in ("reference", "mp2", "ccsd", "triples")[:count]}
        assert self.energies == pytest.approx(wanted, abs=tolerance), f"{self.energies} is not {wanted}"
        return self


class Process:
    """`torcc WORDS...`, running in `folder`. Leaving a `with` block kills whatever is left of it.

    `ranks=None` starts it without a launcher. `results` is the results file that the Outcome should hold.
    """

    def __init__(
        self,
        *words: object,
        folder: Path | None = None,
        results: Path | None = None,
        ranks: int | None = None,
        threads: int = 1,
        separate_nodes: bool = False,
        env: dict[str, str | None] | None = None,  # None unsets a variable
        limit: float = 120,
    ):
        self._results, self._deadline = results, time.monotonic() + limit
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        settings = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"}
        if separate_nodes:
            settings["MPIR_CVAR_NOLOCAL"] = "1"
        self.launcher = psutil.Popen(
            [*([MPIEXEC, "-n", str(ranks)] if ranks else []), EXECUTABLE, *map(str, words)],
            cwd=folder,
            env={key: value for key, value in {**os.environ, **settings, **(env or {})}.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
        )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_) -> None:
        self.kill()
        self._log.close()

    @property
    def output(self) -> str:
        """So far."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def _family(self) -> list[psutil.Process]:
        return [] if self.launcher.poll() is not None else [*self.launcher.children(recursive=True), self.launcher]

    def ranks(self) -> list[psutil.Process]:
        return [process for process in self._family() if process.name() == EXECUTABLE.name]

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Fails if the program ends first, or the time limit passes."""
        while True:
            ended = self.launcher.poll() is not None
            if condition():
                return
            assert not ended, f"it ended too early:\n{self.output[-3000:]}"
            assert time.monotonic() < self._deadline, f"time limit passed:\n{self.output[-3000:]}"
            time.sleep(0.005)

    def wait_for_output(self, text: str) -> None:
        self.wait_until(lambda: text in self.output)

    def kill(self) -> None:
        """SIGKILL to the ranks and the launcher."""
        family = self._family()
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.launcher.wait()

    def finish(self) -> Outcome:
        self.wait_until(lambda: self.launcher.returncode is not None)
        written = self._results is not None and self._results.exists()
        return Outcome(self.launcher.returncode, self.output, json.loads(self._results.read_text()) if written else {})


def start(job: Path, *flags: object, command: str = "run", **layout) -> Process:
    """`with start(job, ranks=2) as running: ...`. The keywords are those of Process."""
    return Process(command, job.name, *flags, folder=job.parent, **{"results": job.with_suffix(".json"), **layout})


def launch(job: Path, *flags: object, **layout) -> Outcome:
    """Runs a job to its end: `launch(job, "--precision", "double", ranks=3, threads=2, separate_nodes=True)`."""
    with start(job, *flags, **layout) as running:
        return running.finish()


def torcc(*words: object, **layout) -> Outcome:
    """Any other command line: `torcc("inspect", path)`."""
    with Process(*words, **layout) as running:
        return running.finish()
