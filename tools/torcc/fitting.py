"""Density-fitted factors."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pyscf import df, gto

from torcc.arrays import Reals, block_elements
from torcc.basis import describe, find_basis, require_basis

Fitting = str | Mapping[str, str]


def fitting_sets(molecule: Any, fitting: Fitting) -> dict[str, Any]:
    """By atom label: a name, or generated functions where `auto` finds no set made for correlation."""
    names = {"default": fitting} if isinstance(fitting, str) else dict(fitting)
    automatic = df.make_auxbasis(molecule, mp2fit=True)
    chosen = {}
    for label in dict.fromkeys(map(molecule.atom_symbol, range(molecule.natm))):
        element = gto.elements._std_symbol_without_ghost(label)
        name = names.get(element, names.get("default", "auto"))
        basis = molecule.basis.get(label) if isinstance(molecule.basis, dict) else molecule.basis
        if name.lower() == "auto":
            chosen[label] = find_basis(f"{describe(basis)}-ri", element) or automatic[label]
        else:
            chosen[label] = require_basis(name, element, "--fitting")
    return chosen


class FittedFactors:
    def __init__(self, molecule: Any, fitting: Fitting, scratch: Path) -> None:
        sets = fitting_sets(molecule, fitting)
        self._fit = df.DF(molecule, sets)
        self._fit.max_memory = 0  # keeps them on disk
        self._fit.auxmol = df.make_auxmol(molecule, sets)
        self._fit._cderi = str(scratch / "fitted.h5")
        megabytes = 4 * 8e-6 * block_elements(molecule.nao)
        df.outcore.cholesky_eri_b(molecule, self._fit._cderi, auxmol=self._fit.auxmol, max_memory=megabytes)
        self.count = int(self._fit.get_naoaux())
        self.description = f"density fitting, {describe(sets, 'even-tempered functions')}"

    def blocks(self, rows: int) -> Iterator[Reals]:
        yield from self._fit.loop(rows)
