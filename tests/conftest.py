"""Fixtures for all the Python tests."""

import functools
import os

# Before NumPy loads: on such small molecules, threads only wait for one another.
os.environ["OMP_NUM_THREADS"] = "1"

import pytest

from molecules import Case, Molecule


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    """`case(WATER)` gives a Case, made once a run. Copy its file before changing it."""

    @functools.cache
    def make(molecule: Molecule) -> Case:
        return Case(molecule, tmp_path_factory.mktemp("case") / "hamiltonian.h5")

    return make
