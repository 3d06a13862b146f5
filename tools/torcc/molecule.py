"""Builds PySCF's molecule from a geometry, and refuses what would give a meaningless energy."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from pyscf import gto, symm
from pyscf.lib import param
from scipy.spatial import KDTree

from torcc.basis import find_ecp, holds_core, require_basis
from torcc.errors import InputError
from torcc.xyz import Atom, Geometry

MAX_FUNCTIONS = 5000
CLOSEST_ANGSTROM = 0.2
log = logging.getLogger(__name__)

Names = Mapping[str, str]  # by element, or under "default"


def build_molecule(
    geometry: Geometry, basis: Names, ecp: Names, *, unit: str = "angstrom", cartesian: bool = False
) -> Any:
    """Without symmetry; `symmetrised` adds it."""
    elements = {_label(atom): atom.element for atom in geometry.atoms}
    sets = {label: _basis_name(element, basis) for label, element in elements.items()}
    real = dict.fromkeys(atom.element for atom in geometry.atoms if not atom.ghost)
    potentials = {element: name for element in real if (name := _ecp_name(element, sets[element], ecp))}
    if "default" in ecp and not any(find_ecp(ecp["default"], element) for element in real):
        raise InputError(f"there is no core potential {ecp['default']!r} for any of these atoms; check the spelling")
    molecule = gto.M(
        atom=[(_label(atom), atom.position) for atom in geometry.atoms],
        unit=unit,
        basis=sets,
        ecp=potentials,
        cart=cartesian,
        spin=None,
        verbose=0,
    )
    if molecule.nao > MAX_FUNCTIONS:
        raise InputError(f"{molecule.nao} basis functions exceed the limit of {MAX_FUNCTIONS}; take a smaller basis")
    if close := KDTree(molecule.atom_coords()).query_pairs(CLOSEST_ANGSTROM / param.BOHR):
        first, second = min(close)
        raise InputError(
            f"atoms {first + 1} and {second + 1} are within {CLOSEST_ANGSTROM} angstrom; remove one, or check the unit"
        )
    molecule.charge = geometry.charge or 0
    molecule.spin = _unpaired_electrons(molecule, geometry.multiplicity)
    return molecule


def _label(atom: Atom) -> str:
    return f"GHOST-{atom.element}" if atom.ghost else atom.element


def _basis_name(element: str, basis: Names) -> str:
    name = basis.get(element, basis.get("default"))
    if name is None:
        raise InputError(f"{element} has no basis set; add --basis NAME, or --basis {element}=NAME")
    return require_basis(name, element, "--basis")


def _ecp_name(element: str, basis: str, ecp: Names) -> str | None:
    if element in ecp and not find_ecp(ecp[element], element):
        raise InputError(f"there is no core potential {ecp[element]!r} for {element}; check the spelling")
    for name in (ecp.get(element), ecp.get("default"), basis):
        if name and (found := find_ecp(name, element)):
            return found
    if not holds_core(basis, element):
        raise InputError(f"{basis} has no core functions for {element}; name the potential it was made for with --ecp")
    return None


def _unpaired_electrons(molecule: Any, multiplicity: int | None) -> int:
    electrons = molecule.nelectron
    if electrons < 1:
        raise InputError(f"a charge of {molecule.charge} leaves no electrons; check --charge and the ghost atoms")
    if multiplicity is None and electrons % 2:
        raise InputError(
            f"{electrons} electrons cannot pair up; give --multiplicity for a radical, --charge for an ion"
        )
    unpaired = 0 if multiplicity is None else multiplicity - 1
    if not 0 <= unpaired <= electrons or (electrons - unpaired) % 2:
        raise InputError(f"{electrons} electrons cannot have multiplicity {multiplicity}; check it and --charge")
    if (electrons + unpaired) // 2 > molecule.nao:
        raise InputError(f"{molecule.nao} basis functions cannot hold {electrons} electrons; check --charge")
    return unpaired


def symmetrised(molecule: Any) -> Any:
    """A copy on the axes of its largest subgroup of D2h, with the rounding of its coordinates averaged out."""
    try:
        found = molecule.copy().build(symmetry=True)
        group = {"SO3": "D2h", "Dooh": "D2h", "Coov": "C2v"}.get(found.groupname, found.groupname)
        positions = (molecule.atom_coords() - found._symm_orig) @ found._symm_axes.T
        operations = symm.geom.symm_ops(group)
        images = [np.dot(positions, operations[name]) for name in symm.param.OPERATOR_TABLE[group]]
        average = np.mean([image[KDTree(image).query(positions)[1]] for image in images], axis=0)
        atoms = [(molecule.atom_symbol(i), position) for i, position in enumerate(average.tolist())]
        return _on_own_axes(molecule.copy().build(atom=atoms, unit="bohr"), group)
    except (symm.PointGroupSymmetryError, IndexError):
        log.warning("The geometry is on the edge of a point group, so no symmetry is used. More digits would help.")
        return molecule


def _on_own_axes(molecule: Any, group: str) -> Any:
    """Building with symmetry would find the axes again, and rounding can tilt them."""
    molecule.symmetry = molecule.groupname = molecule.topgroup = group
    molecule._symm_orig, molecule._symm_axes = np.zeros(3), np.eye(3)
    molecule.symm_orb, molecule.irrep_id = symm.symm_adapted_basis(molecule, group, np.zeros(3), np.eye(3))
    molecule.irrep_name = [symm.irrep_id2name(group, irrep) for irrep in molecule.irrep_id]
    return molecule
