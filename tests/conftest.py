"""Fixtures for all the Python tests."""

import functools
import os

# Before NumPy loads: on such small molecules, threads only wait for one another.
os.environ["OMP_NUM_THREADS"] = "1"
# Debian's default. Elsewhere Open MPI can spend a second of each start, and of each wall time, looking for a fabric.
os.environ.setdefault("OMPI_MCA_btl", "^uct,openib,ofi")

import pytest

from molecules import Case, Molecule


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    """`case(WATER)` gives a Case, made once a run. Copy its file before changing it."""

    @functools.cache
    def make(molecule: Molecule) -> Case:
        return Case(molecule, tmp_path_factory.mktemp("case") / "hamiltonian.h5")

    return make
