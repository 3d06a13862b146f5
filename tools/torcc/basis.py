"""Basis sets and effective core potentials, by name, from PySCF or the Basis Set Exchange's library."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from pyscf import gto, scf

from torcc.errors import InputError

# PySCF raises all of these for a name it lacks, depending on how far the name gets.
_NOT_FOUND = (RuntimeError, KeyError, OSError, ValueError, TypeError, AssertionError, IndexError)


def _exists(loader: Any, name: str, element: str) -> bool:
    try:
        return bool(loader(name, element))
    except _NOT_FOUND:
        return False


def find_basis(name: str, element: str) -> str | None:
    """The name as PySCF can load it. Its own RI sets lack heavy elements, which the Exchange has under RIFIT."""
    spellings = [name, f"{name}fit"] if name.lower().endswith("-ri") else [name]
    return next((own for own in spellings if _exists(gto.basis.load, own, element)), None)


def require_basis(name: str, element: str, flag: str) -> str:
    if found := find_basis(name, element):
        return found
    raise InputError(
        f"there is no basis set {name!r} for {element}; check the spelling, or name another with {flag} {element}=NAME"
    )


def find_ecp(name: str, element: str) -> str | None:
    """The potential of that name, or the one that the basis set of that name was made for."""
    if re.fullmatch(r"(aug)?ccp\w+pp", re.sub(r"[-_ ]", "", name.lower())):
        name = "cc-pvdz-pp"  # the whole family shares its potentials
    return name if _exists(gto.basis.load_ecp, name, element) else None


def holds_core(basis: str, element: str) -> bool:
    """Whether the set can describe a 1s electron. One made for a core potential cannot, and fails silently."""
    charge = gto.charge(element)
    atom = gto.M(atom=[(element, (0, 0, 0))], basis=basis, spin=charge % 2, verbose=0)
    orthonormal = scf.addons.canonical_orth_(atom.intor("int1e_ovlp"))
    lowest = np.linalg.eigvalsh(orthonormal.T @ scf.hf.get_hcore(atom) @ orthonormal)[0]
    return bool(lowest < -0.9 * charge**2 / 2)


def describe(sets: Any, unnamed: str = "custom") -> str:
    """One name if all atoms share it, else each atom's."""
    if not isinstance(sets, Mapping):
        return sets if isinstance(sets, str) else unnamed
    names = {label: describe(own, unnamed) for label, own in sets.items()}
    if len(set(names.values())) == 1:
        return next(iter(names.values()))
    return ", ".join(f"{label}={name}" for label, name in names.items())
