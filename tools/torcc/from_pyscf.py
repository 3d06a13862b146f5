"""Exports a PySCF mean field."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyscf
from pyscf import scf

from torcc.basis import describe
from torcc.errors import InputError, NotConvergedError
from torcc.fitting import Fitting
from torcc.hamiltonian import Determinant, SpinOrbitals, write_hamiltonian
from torcc.symmetry import PointGroup


def export_pyscf(
    mean_field: Any,
    path: str | os.PathLike[str],
    *,
    fitting: Fitting | None = None,
    cholesky_tolerance: float | None = None,
    provenance: Mapping[str, object] | None = None,
) -> None:
    """Writes the Hamiltonian file of a converged RHF, UHF or ROHF calculation.

    The factors are Cholesky vectors, unless `fitting` names a fitting set: one name, a name for each element, or
    "auto". The Fock matrix is the mean field's own; Kohn-Sham orbitals get their Hartree-Fock energy and Fock matrix.
    `provenance` is added to the file's record of how it was made. Raises InputError for what torcc cannot use.
    """
    write_hamiltonian(_determinant(mean_field, provenance or {}), Path(path), fitting, cholesky_tolerance)


def _determinant(solver: Any, provenance: Mapping[str, object]) -> Determinant:
    reference = _reference(solver)
    if not solver.converged:
        raise NotConvergedError("the SCF has not converged; run it to convergence first, for instance with newton()")
    if isinstance(solver, scf.hf.KohnShamDFT):
        solver = solver.remove_soscf().to_hf()
    molecule, density, core = solver.mol, solver.make_rdm1(), solver.get_hcore()
    potential = solver.get_veff(molecule, density)
    fock = solver.get_fock(h1e=core, vhf=potential, dm=density)
    orbitals, occupation = np.asarray(solver.mo_coeff), np.asarray(solver.mo_occ, float)
    if reference == "rhf":
        spins = [SpinOrbitals(orbitals, occupation / 2, fock)]
    elif reference == "uhf":
        spins = [SpinOrbitals(*parts) for parts in zip(orbitals, occupation, fock, strict=True)]
    else:
        alpha = np.minimum(occupation, 1)
        spins = [SpinOrbitals(orbitals, alpha, fock.focka), SpinOrbitals(orbitals, occupation - alpha, fock.fockb)]
    record = {
        "scf": f"PySCF {pyscf.__version__}",
        "basis": describe(molecule.basis),
        "ecp": describe(molecule.ecp),
        "charge": molecule.charge,
        **provenance,
    }
    energy = float(solver.energy_tot(density, core, potential))
    return Determinant(molecule, reference, energy, spins, _point_group(molecule), record)


def _reference(solver: Any) -> str:
    if isinstance(solver, scf.hf.SCF) and not hasattr(solver.mol, "lattice_vectors"):
        if solver.mol.nao == 0 or solver.mol.omega or solver.mol.nelec[0] < solver.mol.nelec[1]:
            raise InputError("a model Hamiltonian, a screened interaction or a negative spin cannot be exported")
        for name, kind in (("rohf", scf.rohf.ROHF), ("rhf", scf.hf.RHF), ("uhf", scf.uhf.UHF)):
            if isinstance(solver, kind):
                return name
    raise InputError(f"cannot export a {type(solver).__name__}; give a molecule's RHF, UHF or ROHF object")


def _point_group(molecule: Any) -> PointGroup:
    if not molecule.symmetry:
        return PointGroup.trivial(molecule.nao)
    # For atoms and linear molecules, the last digit is the irrep of D2h or C2v.
    return PointGroup([(int(h) % 10, own) for h, own in zip(molecule.irrep_id, molecule.symm_orb, strict=True)])
