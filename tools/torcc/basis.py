"""Basis sets and effective core potentials, by name."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from pyscf import gto, scf

from torcc.errors import InputError

# PySCF raises all of these for a name it lacks, depending on how far the name gets.
_NOT_FOUND = (RuntimeError, KeyError, OSError, ValueError, TypeError, AssertionError, IndexError)


def _look_up(loader: Any, name: str, element: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # advice to install another package
        try:
            return loader(name, element)
        except _NOT_FOUND:
            return None


def load_basis(name: str, element: str, flag: str) -> Any:
    if shells := _look_up(gto.basis.load, name, element):
        return shells
    raise InputError(
        f"PySCF has no basis set {name!r} for {element}; check the spelling, or name another with {flag} {element}=NAME"
    )


def load_ecp(name: str, element: str) -> Any:
    """The potential of that name, or the one that the basis set of that name was made for; None if there is none."""
    if re.fullmatch(r"(aug)?ccp\w+pp", re.sub(r"[-_ ]", "", name.lower())):
        name = "cc-pvdz-pp"  # the whole family shares its potentials
    return _look_up(gto.basis.load_ecp, name, element) or None


def holds_core(shells: Any, element: str) -> bool:
    """Whether the set can describe a 1s electron. One made for a core potential cannot, and fails silently."""
    charge = gto.charge(element)
    atom = gto.M(atom=[(element, (0, 0, 0))], basis={element: shells}, spin=charge % 2, verbose=0)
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
