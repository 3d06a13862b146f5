"""PySCF's CCSD on the Hamiltonian that `export_pyscf` writes.

As a script it times the case in the current folder. It imports nothing of torcc, so any Python with PySCF can run it.
"""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from pyscf import cc, df, gto, scf
from pyscf.cc import dfccsd, dfuccsd


def pyscf_ccsd(mean_field: Any, frozen: int, auxiliary_basis: Any) -> Any:
    """A solver, not yet run, on the mean field's own Fock matrix. Without an auxiliary basis, integrals are exact."""
    if isinstance(mean_field, scf.rohf.ROHF):  # semicanonical orbitals first, then the frozen core
        mean_field = mean_field.to_uhf()
        mean_field.mo_energy, mean_field.mo_coeff = mean_field.canonicalize(mean_field.mo_coeff, mean_field.mo_occ)
    if auxiliary_basis is None:
        return cc.CCSD(mean_field, frozen=frozen)
    solver = (dfuccsd.UCCSD if isinstance(mean_field, scf.uhf.UHF) else dfccsd.RCCSD)(mean_field, frozen=frozen)
    solver.with_df = df.DF(mean_field.mol, auxiliary_basis).build()
    return solver


def _time_case(case: dict[str, Any]) -> dict[str, float]:
    mean_field = getattr(scf, case["reference"])(gto.M(**case["molecule"]))
    mean_field.run(np.load("density.npy"), conv_tol=1e-10, conv_tol_grad=1e-6)
    solver = pyscf_ccsd(mean_field, case["frozen"], case["auxiliary_basis"])
    solver.set(conv_tol=1e-8, conv_tol_normt=1e-6, max_cycle=100, incore_complete=True)
    start = time.perf_counter()
    integrals = solver.ao2mo()
    solver.kernel(eris=integrals)
    converged = time.perf_counter()
    if not solver.converged:
        raise SystemExit("CCSD did not converge")
    figures = {"ccsd_energy": solver.e_corr, "ccsd_seconds": converged - start}
    if case["triples"]:
        figures["triples_energy"] = solver.ccsd_t(eris=integrals)
        figures["triples_seconds"] = time.perf_counter() - converged
    return figures


if __name__ == "__main__":
    Path("figures.json").write_text(json.dumps(_time_case(json.loads(Path("case.json").read_text()))))
