"""Writes a determinant and its factors as a Hamiltonian file, version 1."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyscf
from pyscf import lib
from pyscf.data import elements

from torcc import __version__
from torcc.arrays import Reals, block_elements, pair_count
from torcc.cholesky import CholeskyFactors
from torcc.errors import InputError
from torcc.files import check_output, staged
from torcc.fitting import FittedFactors, Fitting
from torcc.symmetry import PointGroup

FORMAT = "torcc-hamiltonian"
DEFAULT_TOLERANCE = 1e-6
log = logging.getLogger(__name__)


@dataclass
class SpinOrbitals:
    coefficients: Reals  # [basis function, orbital]
    occupation: Reals
    fock: Reals  # over basis functions


@dataclass
class Determinant:
    molecule: Any  # PySCF's, which gives the integrals
    reference: str
    energy: float
    spins: list[SpinOrbitals]
    group: PointGroup
    provenance: Mapping[str, object]


def check_request(path: Path, fitting: Fitting | None, tolerance: float | None) -> None:
    check_output(path)
    if path.exists() and path.stat().st_size and not _is_hamiltonian(path):
        raise InputError(f"{path} exists and is not a Hamiltonian file, so it is left alone; choose another name")
    if tolerance is not None and fitting is not None:
        raise InputError("give a fitting set or a Cholesky tolerance, not both")
    if tolerance is not None and not 1e-12 <= tolerance <= 1e-2:
        raise InputError(f"the Cholesky tolerance must lie between 1e-12 and 1e-2, not {tolerance:g}")


def _is_hamiltonian(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as file:
        return file.attrs.get("format") in (FORMAT, FORMAT.encode())


def write_hamiltonian(determinant: Determinant, path: Path, fitting: Fitting | None, tolerance: float | None) -> None:
    check_request(path, fitting, tolerance)
    molecule = determinant.molecule
    overlap = molecule.intor("int1e_ovlp")
    _check_orbitals(determinant.spins, overlap)
    group = _usable_group(determinant, overlap)
    with staged(path) as draft, h5py.File(draft, "w") as file:
        factors = (
            CholeskyFactors(molecule, group, tolerance or DEFAULT_TOLERANCE, draft.parent)
            if fitting is None
            else FittedFactors(molecule, fitting, draft.parent)
        )
        log.info("Factors: %d (%s)", factors.count, factors.description)
        file.attrs.update(_attributes(determinant), approximation=factors.description)
        datasets = []
        for name, spin in zip(("alpha", "beta"), determinant.spins, strict=False):
            fock = spin.coefficients.T @ spin.fock @ spin.coefficients
            file[f"{name}/fock"] = (fock + fock.T) / 2
            file[f"{name}/occupation"] = spin.occupation.astype(np.int32)
            if group.order > 1:
                file[f"{name}/irrep"] = np.asarray(group.label(spin.coefficients, overlap), np.int32)
            datasets.append(file.create_dataset(f"{name}/factors", (factors.count, pair_count(len(fock))), "f8"))
        done = 0
        for block in factors.blocks(block_elements(molecule.nao) // (2 * molecule.nao**2)):
            squares = lib.unpack_tril(block)
            for dataset, spin in zip(datasets, determinant.spins, strict=True):
                dataset[done : done + len(block)] = lib.pack_tril(spin.coefficients.T @ squares @ spin.coefficients)
            done += len(block)


def _check_orbitals(spins: list[SpinOrbitals], overlap: Reals) -> None:
    for spin in spins:
        if np.iscomplexobj(spin.coefficients):
            raise InputError("the orbitals are complex; torcc needs real ones")
        if not np.isin(spin.occupation, (0, 1)).all():
            raise InputError("the occupations are fractional; torcc needs one determinant, so turn smearing off")
        error = abs(spin.coefficients.T @ overlap @ spin.coefficients - np.eye(spin.occupation.size)).max()
        if not error < 1e-4:  # symmetry imposed on a nearly symmetric geometry leaves up to 1e-5
            raise InputError(f"the orbitals are not orthonormal (off by {error:.0e}); rerun the SCF on this molecule")


def _usable_group(determinant: Determinant, overlap: Reals) -> PointGroup:
    group = determinant.group
    if not (group.preserves(overlap) and group.preserves(determinant.molecule.intor("int1e_nuc"))):
        log.warning("The geometry is only nearly symmetric, so no irreps are recorded. Symmetrise it for speed.")
    elif any(group.label(spin.coefficients, overlap) is None for spin in determinant.spins):
        log.warning("The orbitals mix irreps, so none are recorded.")
    else:
        return group
    return PointGroup.trivial(len(overlap))


def _attributes(determinant: Determinant) -> dict[str, object]:
    molecule = determinant.molecule
    electrons = [int(spin.occupation.sum()) for spin in determinant.spins]
    provenance = {
        "creator": f"torcc Python package {__version__}",
        "integrals": f"PySCF {pyscf.__version__}",
        "created": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "symbols": molecule.elements,
        "geometry_bohr": molecule.atom_coords().tolist(),
        "multiplicity": abs(electrons[0] - electrons[-1]) + 1,
        **determinant.provenance,
    }
    return {
        "format": FORMAT,
        "version": 1,
        "reference": determinant.reference,
        "reference_energy": determinant.energy,
        "core_orbitals": min(int(elements.chemcore(molecule)), *electrons),  # a high ion may have lost part of it
        "provenance": json.dumps(provenance),
    }
