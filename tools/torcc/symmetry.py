"""How D2h or one of its subgroups acts on a basis set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyscf import lib
from scipy import sparse

from torcc.arrays import Indices, Reals


class PointGroup:
    """Irreps are numbered so that their product is XOR. Operation g then has character -1 in irrep h if g AND h has
    an odd number of bits."""

    def __init__(self, adapted: Sequence[tuple[int, Reals]]) -> None:
        """`adapted` holds each irrep's number and its symmetry-adapted functions, as columns."""
        self._irreps = np.concatenate([np.full(columns.shape[1], irrep) for irrep, columns in adapted])
        self.order = 1 << int(self._irreps.max()).bit_length()
        self._characters = np.array(
            [[(-1.0) ** (g & h).bit_count() for g in range(self.order)] for h in range(self.order)]
        )
        functions = np.hstack([columns for _, columns in adapted])
        inverse = np.linalg.inv(functions)
        self._operations = [
            _without_noise((functions * signs[self._irreps]) @ inverse) for signs in self._characters[1:]
        ]
        self._transposes = [turn.T for turn in self._operations]

    @classmethod
    def trivial(cls, functions: int) -> PointGroup:
        return cls([(0, np.eye(functions))])

    def preserves(self, matrix: Reals) -> bool:
        """To rounding, and not just within a program's tolerance on the geometry."""
        return all(abs(turn.T @ matrix @ turn - matrix).max() < 1e-12 * abs(matrix).max() for turn in self._operations)

    def label(self, orbitals: Reals, overlap: Reals) -> Indices | None:
        """Each orbital's irrep; None if one of them mixes irreps."""
        duals = overlap @ orbitals
        images = [orbitals, *(turn @ orbitals for turn in self._operations)]
        weights = self._characters @ np.array([np.einsum("mp,mp->p", duals, image) for image in images]) / self.order
        return np.asarray(weights.argmax(axis=0)) if weights.max(axis=0).min() > 1 - 1e-8 else None

    def split(self, packed: Reals, pairs: Indices | slice) -> Reals:
        """[irrep, pair]: the parts of a symmetric matrix, given as its packed lower triangle."""
        if not self._operations:
            return packed[np.newaxis, pairs]
        square = lib.unpack_tril(packed)
        images = [packed[pairs], *(lib.pack_tril(turn @ (turn @ square).T)[pairs] for turn in self._transposes)]
        return np.asarray(self._characters @ np.array(images) / self.order)


def _without_noise(matrix: Reals) -> Any:
    return sparse.csc_array(np.where(abs(matrix) > 1e-14, matrix, 0))
