"""Pieces of the matrix (mn|ls) of repulsion integrals, whose rows and columns are packed pairs m >= n."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf.gto import moleintor

from torcc.arrays import Indices, Reals, pair_count


class Repulsion:
    def __init__(self, molecule: Any) -> None:
        self.functions: int = molecule.nao
        self._kernel = ("int2e_cart" if molecule.cart else "int2e_sph", molecule._atm, molecule._bas, molecule._env)
        self._optimizer = moleintor.make_cintopt(*self._kernel[1:], self._kernel[0])
        self._starts = molecule.ao_loc_nr()
        self._shells: int = molecule.nbas
        self._first, self._second = np.tril_indices(self.functions)
        shell = np.repeat(np.arange(self._shells), np.diff(self._starts))
        #: For each pair, a number shared by the pairs whose integrals are computed together.
        self.shell_pair: Indices = shell[self._first] * self._shells + shell[self._second]

    def diagonal(self) -> Reals:
        values = np.empty(pair_count(self.functions))
        for shells, members, m, n in self._by_shells(np.arange(values.size)):
            values[members] = self._compute(shells + shells, "s1")[m, n, m, n]
        return values

    def columns(self, pairs: Indices) -> Iterator[tuple[int, Reals]]:
        """Each column with its position in `pairs`, in the order that costs least."""
        for shells, members, first, second in self._by_shells(pairs):
            block = self._compute((0, self._shells, 0, self._shells, *shells), "s2ij")
            for position, m, n in zip(members, first, second, strict=True):
                yield int(position), block[:, m, n].copy()
            del block  # before the next is made

    def _by_shells(self, pairs: Indices) -> Iterator[tuple[tuple[int, ...], Indices, Indices, Indices]]:
        """For each shell pair: its shell ranges, its positions in `pairs`, and their functions within the shells."""
        order = np.argsort(self.shell_pair[pairs], kind="stable")
        keys, starts = np.unique(self.shell_pair[pairs[order]], return_index=True)
        for key, members in zip(keys, np.split(order, starts[1:]), strict=True):
            i, j = divmod(int(key), self._shells)
            own = pairs[members]
            yield (i, i + 1, j, j + 1), members, self._first[own] - self._starts[i], self._second[own] - self._starts[j]

    def _compute(self, shells: tuple[int, ...], packing: str) -> Reals:
        return np.asarray(moleintor.getints4c(*self._kernel, shells, aosym=packing, cintopt=self._optimizer))
