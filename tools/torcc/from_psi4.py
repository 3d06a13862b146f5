"""Exports a Psi4 wavefunction.

Psi4 gives the orbitals and the Fock matrix. Its basis set is rebuilt in PySCF, whose integrals can be streamed.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
from pyscf import gto

from torcc.arrays import Reals
from torcc.errors import InputError
from torcc.fitting import Fitting
from torcc.hamiltonian import Determinant, SpinOrbitals, write_hamiltonian
from torcc.symmetry import PointGroup


def export_psi4(
    wavefunction: Any,
    path: str | os.PathLike[str],
    *,
    fitting: Fitting | None = None,
    cholesky_tolerance: float | None = None,
) -> None:
    """Writes the Hamiltonian file of the wavefunction from `psi4.energy("scf", return_wfn=True)`.

    The keywords are those of `export_pyscf`, and fitting sets go by PySCF's names.
    """
    write_hamiltonian(_determinant(wavefunction), Path(path), fitting, cholesky_tolerance)


def _determinant(wavefunction: Any) -> Determinant:
    import psi4

    kinds = {psi4.core.RHF: "rhf", psi4.core.UHF: "uhf", psi4.core.ROHF: "rohf"}
    if type(wavefunction) not in kinds or wavefunction.functional().needs_xc():
        raise InputError("give the RHF, UHF or ROHF wavefunction that psi4.energy('scf', return_wfn=True) returns")
    reference, basis = kinds[type(wavefunction)], wavefunction.basisset()
    molecule = _molecule(basis)
    turn = _basis_change(basis, np.array(psi4.core.MintsHelper(basis).ao_overlap()), molecule)
    back = np.linalg.inv(turn)
    spins = []
    for spin in "a" if reference == "rhf" else "ab":
        occupied, virtual = (getattr(wavefunction, f"C{spin}_subset")("AO", part).np for part in ("OCC", "VIR"))
        occupation = np.repeat([1.0, 0.0], [occupied.shape[1], virtual.shape[1]])
        fock = getattr(wavefunction, f"F{spin}_subset")("AO").np
        spins.append(SpinOrbitals(turn @ np.hstack([occupied, virtual]), occupation, back.T @ fock @ back))
    # Psi4's irreps are in Cotton's order, in which the product is XOR.
    group = PointGroup([(irrep, turn @ own) for irrep, own in enumerate(wavefunction.aotoso().nph)])
    provenance = {
        "scf": f"Psi4 {psi4.__version__}",
        "basis": basis.name(),
        "charge": basis.molecule().molecular_charge(),
    }
    return Determinant(molecule, reference, wavefunction.energy(), spins, group, provenance)


def _shells(basis: Any) -> list[Any]:
    """In PySCF's order: by atom, then by angular momentum."""
    return sorted(map(basis.shell, range(basis.nshell())), key=lambda shell: (shell.ncenter, shell.am))


def _molecule(basis: Any) -> Any:
    atoms = basis.molecule()
    charges = [round(atoms.Z(i)) for i in range(atoms.natom())]  # less the electrons in core potentials
    labels = [f"{'' if charge else 'GHOST-'}{atoms.symbol(i).capitalize()}{i}" for i, charge in enumerate(charges)]
    functions: dict[str, list[Any]] = {label: [] for label in labels}
    for shell in _shells(basis):
        primitives = [(shell.exp(k), shell.original_coef(k)) for k in range(shell.nprimitive)]
        functions[labels[shell.ncenter]].append([shell.am, *primitives])
    molecule = gto.M(
        atom=list(zip(labels, atoms.geometry().np.tolist(), strict=True)),
        unit="bohr",
        basis=functions,
        cart=not basis.has_puream(),
        spin=None,
        verbose=0,
    )
    molecule._atm[:, gto.CHARGE_OF] = charges
    molecule.basis = basis.name().lower()  # picks the automatic fitting set
    return molecule


def _basis_change(basis: Any, overlap: Reals, molecule: Any) -> Reals:
    """Takes coefficients from Psi4's order and normalisation to PySCF's."""
    order = [shell.function_index + k for shell in _shells(basis) for k in _components(shell)]
    own = molecule.intor("int1e_ovlp")
    turn = np.zeros_like(overlap)
    turn[range(len(order)), order] = np.sqrt(overlap.diagonal()[order] / own.diagonal())
    if abs(turn.T @ own @ turn - overlap).max() > 1e-10:
        raise InputError("this Psi4 orders or scales its basis functions in an unknown way; write an FCIDUMP instead")
    return turn


def _components(shell: Any) -> list[int]:
    """Psi4 has m = 0, +1, -1, +2, ...; PySCF has -l to l, but x, y, z for p. Cartesian orders agree."""
    if not shell.is_pure():
        return list(range(shell.nfunction))
    wanted = (1, -1, 0) if shell.am == 1 else range(-shell.am, shell.am + 1)
    return [2 * abs(m) - (m > 0) for m in wanted]
