"""Times whole torcc jobs from outside: launch, reading, checkpoints and all."""

import json
from dataclasses import dataclass, replace
from typing import Any

from torcc.benchmark.timing import Case, Timing, run_logged


@dataclass(frozen=True)
class Job:
    program: str
    launcher: str
    precision: str
    ranks: int
    threads: int
    separate_nodes: bool = False

    def __str__(self) -> str:
        return f"torcc {self.precision}, {self.ranks} x {self.threads}{', separate nodes' * self.separate_nodes}"

    def time(self, case: Case) -> Timing:
        seconds, results = self._run(case, "ccsd")
        found, extras = results["properties"], results["extras"]
        timing = Timing(
            seconds,
            found["ccsd_correlation_energy"],
            iterations=found["ccsd_iterations"],
            planned_bytes=extras["memory_planned_bytes"],
            blas=extras["blas"]["kernel"],
        )
        if not case.triples:
            return timing
        _, results = self._run(case, "ccsd(t)")
        found = results["properties"]
        triples = found["ccsd_prt_pr_correlation_energy"] - found["ccsd_correlation_energy"]
        stages = {stage["name"]: stage["seconds"] for stage in results["extras"]["stages"]}
        return replace(timing, triples_seconds=stages["(T)"], triples_energy=triples)

    def _run(self, case: Case, method: str) -> tuple[float, Any]:
        with case.folder() as folder:
            (folder / "job.ini").write_text(
                f"integrals = ../{case.hamiltonian.name}\nmethod = {method}\n"
                f"frozen-core = {case.frozen}\nprecision = {self.precision}\n"
            )
            words = [self.launcher, "-n", self.ranks, self.program, "run", "job.ini"]
            log = run_logged(words, folder, self.threads, {"MPIR_CVAR_NOLOCAL": "1"} if self.separate_nodes else {})
            return log[-1][0], json.loads((folder / "job.json").read_text())
