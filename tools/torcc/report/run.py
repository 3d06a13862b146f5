"""What the report needs of a results file. Any entry may be absent, and a number may be null."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torcc.errors import InputError
from torcc.files import read_text

MAX_MEGABYTES = 64
_ENERGIES = {
    "Reference": "scf_total_energy",
    "MP2 correlation": "mp2_correlation_energy",
    "CCSD correlation": "ccsd_correlation_energy",
    "CCSD(T) correlation": "ccsd_prt_pr_correlation_energy",
}


@dataclass(frozen=True)
class Iteration:
    energy_change: float
    residual: float
    seconds: float
    single_precision: bool


@dataclass(frozen=True)
class Cost:
    """Of a stage, or of an equation line."""

    name: str
    text: str
    seconds: float
    flops: float
    remote_bytes: float

    @property
    def gflops(self) -> float:
        return self.flops / self.seconds / 1e9 if self.seconds > 0 else math.nan


class Run:
    def __init__(self, number: int, path: Path, results: Any) -> None:
        extras, properties = results["extras"], results.get("properties", {})
        self.number, self.path = number, path
        self.status = str(extras["status"])
        self.error = str((results.get("error") or {}).get("error_message", ""))
        self.method = str(results.get("model", {}).get("method", "")).upper()
        self.planned_only = results["provenance"].get("routine") == "plan"
        self.seconds = _real(results["provenance"], "wall_time")
        self.total_energy = _real(results, "return_result")
        self.energies = {name: _real(properties, key) for name, key in _ENERGIES.items() if key in properties}
        self.triples_error = _real(extras, "triples_error")
        self.ranks, self.threads, self.nodes = (int(extras.get(key, 0)) for key in ("ranks", "threads", "nodes"))
        self.precision = str(extras.get("precision", ""))
        self.orbitals = ", ".join(f"{count} {name}" for name, count in extras.get("orbitals", {}).items())
        self.integrals, self.approximation = (str(extras.get(key, "")) for key in ("integrals", "approximation"))
        self.blas = str(extras.get("blas", {}).get("kernel", ""))
        self.planned_bytes = _real(extras, "memory_planned_bytes")
        self.t1, self.d1 = (_real(extras.get("diagnostics", {}), key) for key in ("t1", "d1"))
        self.resumed = bool(extras.get("resumed_iterations") or extras.get("resumed_triples_fraction"))
        self.iterations = [_iteration(entry) for entry in extras.get("iterations", [])]
        self.stages = [_cost(entry, "name") for entry in extras.get("stages", [])]
        self.profile = [_cost(entry, "program") for entry in extras.get("profile", [])]
        self.busy_seconds = [float(seconds or 0) for seconds in extras.get("busy_seconds", [])]

    @property
    def cores(self) -> int:
        return self.ranks * self.threads

    @property
    def imbalance(self) -> float:
        """How much longer the busiest rank worked than the average one."""
        total = sum(self.busy_seconds)
        return max(self.busy_seconds) * len(self.busy_seconds) / total - 1 if total > 0 else math.nan


def _real(entry: Any, key: str, absent: float = math.nan) -> float:
    value = math.nan if entry.get(key) is None else float(entry[key])
    return value if math.isfinite(value) else absent


def _iteration(entry: Any) -> Iteration:
    change, residual, seconds = (_real(entry, key) for key in ("energy_change", "residual", "seconds"))
    return Iteration(change, residual, seconds, entry.get("precision") == "fp32")


def _cost(entry: Any, name: str) -> Cost:
    amounts = (_real(entry, key, absent=0) for key in ("seconds", "flops", "remote_bytes"))
    return Cost(str(entry[name]), str(entry.get("text", "")), *amounts)


def read_run(number: int, path: Path) -> Run:
    text = read_text(path, MAX_MEGABYTES)
    try:
        return Run(number, path, json.loads(text))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: line {error.lineno} is not JSON; give the JOB.json that torcc wrote") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{path} is not laid out as torcc's results; give the JOB.json that torcc wrote") from None
