"""Pivoted Cholesky decomposition of the repulsion integrals, direct and out of core.

There are two steps. The first finds the pivots, on the ever fewer pairs that may still become one. The second makes
the whole vectors from the pivots' columns, by one triangular solve. A pivot's column is split into its irreps, each
with a vector of its own, so the approximate integrals have the full symmetry of the exact ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.linalg import lapack, solve_triangular

from torcc.arrays import Indices, Reals, block_elements, pair_count, slices
from torcc.repulsion import Repulsion
from torcc.symmetry import PointGroup

# A pivot may be this much smaller than the largest remaining diagonal. Less costs rounds, more costs vectors.
SPAN = 1e-2


@dataclass
class Panel:
    """The vectors that one round added to one irrep."""

    pivots: Indices
    first: int  # its first vector's number within the irrep
    triangle: Path  # [own pivot, vector of the irrep so far]: its rows of the pivots' Cholesky factor
    vectors: Path  # [own vector, pair], on the pairs that `kept` names
    kept: Path


class PivotSearch:
    def __init__(self, integrals: Repulsion, group: PointGroup, tolerance: float, scratch: Path, block: int) -> None:
        self._integrals, self._group, self._tolerance = integrals, group, tolerance
        self._scratch, self._block = scratch, block
        self._diagonal = integrals.diagonal()
        self._pairs = np.arange(self._diagonal.size)
        self._panels: list[list[Panel]] = [[] for _ in range(group.order)]

    def run(self) -> list[list[Panel]]:
        while (remaining := self._diagonal > self._tolerance).any():
            self._pairs, self._diagonal = self._pairs[remaining], self._diagonal[remaining]
            self._round(max(self._tolerance, SPAN * self._diagonal.max()))
        return self._panels

    def _round(self, threshold: float) -> None:
        batch = self._choose_batch(threshold)
        columns = np.empty((self._group.order, batch.size, self._pairs.size))
        for position, column in self._integrals.columns(self._pairs[batch]):
            columns[:, position] = self._group.split(column, self._pairs)
        for irrep, own in enumerate(columns):
            self._extend(irrep, own, batch, threshold / self._group.order)
        # This holds but for rounding, which must not keep the search going.
        self._diagonal[batch] = np.minimum(self._diagonal[batch], threshold)

    def _choose_batch(self, threshold: float) -> Indices:
        """Positions of large diagonals, by whole shell pairs, the largest first."""
        qualified = np.flatnonzero(self._diagonal > threshold)
        qualified = qualified[np.argsort(-self._diagonal[qualified], kind="stable")]
        shell_pairs = self._integrals.shell_pair[self._pairs[qualified]]
        _, first, inverse = np.unique(shell_pairs, return_index=True, return_inverse=True)
        found = sum(panel.pivots.size for own in self._panels for panel in own)
        room = max(self._block // (self._group.order * self._pairs.size + found), 1)
        return qualified[np.argsort(first[inverse], kind="stable")[:room]]

    def _extend(self, irrep: int, columns: Reals, batch: Indices, threshold: float) -> None:
        panels = self._panels[irrep]
        earlier = [np.empty((0, batch.size))]
        for vectors in self._stored(panels):
            earlier.append(vectors[:, batch])
            columns -= earlier[-1].T @ vectors
        chosen, factor = _pivoted_cholesky(columns[:, batch], threshold)
        if not chosen.size:
            return
        vectors = solve_triangular(factor, columns[chosen], lower=True, check_finite=False)
        self._diagonal -= np.einsum("qp,qp->p", vectors, vectors)
        coupling = np.vstack(earlier)[:, chosen].T
        files = (self._scratch / f"{name}-{irrep}-{len(panels)}.npy" for name in ("triangle", "vectors", "kept"))
        panels.append(Panel(self._pairs[batch[chosen]], coupling.shape[1], *files))
        np.save(panels[-1].triangle, np.hstack([coupling, factor]))
        self._store(panels[-1], vectors)

    def _stored(self, panels: list[Panel]) -> Iterator[Reals]:
        """The earlier vectors on today's pairs. A file is rewritten once it has shrunk by enough to pay."""
        for panel in panels:
            kept = np.load(panel.kept)
            vectors = np.load(panel.vectors).take(np.searchsorted(kept, self._pairs), axis=1)
            if self._pairs.size < 0.8 * kept.size:
                self._store(panel, vectors)
            yield vectors

    def _store(self, panel: Panel, vectors: Reals) -> None:
        np.save(panel.vectors, np.ascontiguousarray(vectors))
        np.save(panel.kept, self._pairs)


def _pivoted_cholesky(matrix: Reals, threshold: float) -> tuple[Indices, Reals]:
    if matrix.diagonal().max() <= threshold:  # LAPACK would take a first pivot of any size
        return np.empty(0, np.intp), np.empty((0, 0))
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=threshold, lower=True)
    return order[:rank] - 1, np.tril(factor[:rank, :rank])


class CholeskyFactors:
    """No integral is off by more than `tolerance`."""

    def __init__(self, molecule: Any, group: PointGroup, tolerance: float, scratch: Path) -> None:
        self._integrals, self._group, self._scratch = Repulsion(molecule), group, scratch
        self._block = block_elements(molecule.nao)
        self._panels = PivotSearch(self._integrals, group, tolerance, scratch, self._block).run()
        self._pivots = [np.array([p for panel in own for p in panel.pivots], np.intp) for own in self._panels]
        self.count = sum(own.size for own in self._pivots)
        self.description = f"Cholesky, tolerance {tolerance:g}"

    def blocks(self, rows: int) -> Iterator[Reals]:
        pairs = pair_count(self._integrals.functions)
        with h5py.File(self._scratch / "vectors.h5", "w") as file:
            irreps = [file.create_dataset(str(h), (own.size, pairs), "f8") for h, own in enumerate(self._pivots)]
            self._write_columns(irreps)
            for vectors, panels in zip(irreps, self._panels, strict=True):
                if panels:
                    self._solve(vectors, panels)
                    yield from (vectors[part] for part in slices(len(vectors), rows))

    def _write_columns(self, irreps: list[Any]) -> None:
        distinct = np.unique(np.concatenate(self._pivots))
        for position, column in self._integrals.columns(distinct):
            parts = self._group.split(column, slice(None))
            for vectors, pivots, part in zip(irreps, self._pivots, parts, strict=True):
                for row in np.flatnonzero(pivots == distinct[position]):
                    vectors[row] = part

    def _solve(self, vectors: Any, panels: list[Panel]) -> None:
        count, pairs = vectors.shape
        for part in slices(pairs, self._block // count):
            values = vectors[:, part]
            for panel in panels:
                coupling, factor = np.hsplit(np.load(panel.triangle), [panel.first])
                own = values[panel.first : panel.first + len(factor)]
                own -= coupling @ values[: panel.first]
                own[:] = solve_triangular(factor, own, lower=True, check_finite=False)
            vectors[:, part] = values
            del values, own  # before the next are read
