"""A benchmark's case, and how a program is run and timed on it."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torcc.errors import InputError

Log = list[tuple[float, str]]  # each line of output, with the seconds until it appeared


class ProgramFailedError(InputError):
    status = 1


@dataclass(frozen=True)
class Timing:
    ccsd_seconds: float
    ccsd_energy: float  # correlation
    triples_seconds: float | None = None
    triples_energy: float | None = None
    iterations: int | None = None
    planned_bytes: int | None = None
    blas: str | None = None


@dataclass(frozen=True)
class Case:
    mean_field: Any
    reference: str
    frozen: int
    triples: bool
    hamiltonian: Path
    cores: int
    megabytes: int  # for each peer

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.hamiltonian.parent) as name:
            yield Path(name)


def run_logged(words: Sequence[object], folder: Path, threads: int, settings: Mapping[str, str]) -> Log:
    """The last entry is empty, and marks the program's end."""
    presets = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they would keep OpenBLAS from its best kernel
    environment = {key: value for key, value in os.environ.items() if key not in presets}
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, words)),
        cwd=folder,
        env={**environment, "OMP_NUM_THREADS": str(threads), **settings},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        log = [(time.perf_counter() - start, line) for line in process.stdout or ()]
    if process.returncode:
        ending = "".join(line for _, line in log[-15:])
        raise ProgramFailedError(f"{words[0]} ended with status {process.returncode}:\n{ending}")
    return [*log, (time.perf_counter() - start, "")]
