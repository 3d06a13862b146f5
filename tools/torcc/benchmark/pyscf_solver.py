"""PySCF's CCSD on the Hamiltonian that `export_pyscf` writes."""

from typing import Any

from pyscf import cc, df, scf
from pyscf.cc import dfccsd, dfuccsd

from torcc.fitting import Fitting, fitting_sets


def pyscf_ccsd(mean_field: Any, frozen: int, fitting: Fitting | None) -> Any:
    """A solver, not yet run: on the mean field's own Fock matrix, with fitted or exact integrals."""
    if isinstance(mean_field, scf.rohf.ROHF):  # semicanonical orbitals first, then the frozen core
        mean_field = mean_field.to_uhf()
        mean_field.mo_energy, mean_field.mo_coeff = mean_field.canonicalize(mean_field.mo_coeff, mean_field.mo_occ)
    if fitting is None:
        return cc.CCSD(mean_field, frozen=frozen)
    solver = (dfuccsd.UCCSD if isinstance(mean_field, scf.uhf.UHF) else dfccsd.RCCSD)(mean_field, frozen=frozen)
    solver.with_df = df.DF(mean_field.mol, fitting_sets(mean_field.mol, fitting)).build()
    return solver
