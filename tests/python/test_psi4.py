"""The Psi4 export against Psi4's own energies. Psi4 is not on PyPI, so these run only where it is installed."""

import h5py
import numpy as np
import pytest
from pyscf import lib

from torcc import InputError, export_psi4

psi4 = pytest.importorskip("psi4")
WATER = "O\nH 1 0.96\nH 1 0.96 2 104"
AMINO = "0 2\nN\nH 1 1.02\nH 1 1.02 2 103"


@pytest.fixture(autouse=True)
def quiet_psi4(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    psi4.core.be_quiet()
    psi4.core.clean_options()
    psi4.set_options({"scf_type": "pk", "mp2_type": "conv", "d_convergence": 1e-10})
    yield
    psi4.core.clean()


def semicanonical(spin):
    """One spin's factors B[Q,i,a], gaps e_i - e_a and Fock elements f[i,a]."""
    fock, occupied, unit = spin["fock"][()], spin["occupation"][()] == 1, np.eye(len(spin["fock"]))
    (e_i, c_i), (e_a, c_a) = (np.linalg.eigh(fock[np.ix_(own, own)]) for own in (occupied, ~occupied))
    c_i, c_a = unit[:, occupied] @ c_i, unit[:, ~occupied] @ c_a
    return c_i.T @ lib.unpack_tril(spin["factors"][()]) @ c_a, e_i[:, None] - e_a, c_i.T @ fock @ c_a


def mp2_energy(file):
    spins = [semicanonical(file.get(name, file["alpha"])) for name in ("alpha", "beta")]
    energy = float(file.attrs["reference_energy"])
    for left in spins:
        energy += np.sum(left[2] ** 2 / left[1])
        for right in spins:
            direct = np.tensordot(left[0], right[0], (0, 0))
            exchange = direct.transpose(0, 3, 2, 1) if left is right else 0
            energy += np.sum(direct * (direct - exchange) / np.add.outer(left[1], right[1])) / 2
    return energy


@pytest.mark.parametrize(
    ("geometry", "basis", "reference", "core"),
    [
        (WATER, "cc-pvtz", "rhf", 1),
        (WATER, "6-31g*", "rhf", 1),  # Cartesian, with its shells out of PySCF's order
        (AMINO, "cc-pvdz", "uhf", 1),
        (AMINO, "cc-pvdz", "rohf", 1),
        ("N\nN 1 1.1", "cc-pvdz", "rhf", 2),
        ("I\nH 1 1.61", "def2-svp", "rhf", 4),
        ("Ne 0 0 0\n@Ne 0 0 3", "cc-pvdz", "rhf", 1),
    ],
)
def test_mp2_from_the_file_is_psi4s(geometry, basis, reference, core):
    molecule = psi4.geometry(geometry)
    psi4.set_options({"basis": basis, "reference": reference})
    _, wavefunction = psi4.energy("scf", molecule=molecule, return_wfn=True)
    export_psi4(wavefunction, "h.h5", cholesky_tolerance=1e-10)
    with h5py.File("h.h5") as file:
        assert (file.attrs["reference"], file.attrs["core_orbitals"]) == (reference, core)
        assert len(set(file["alpha/irrep"])) >= 3
        assert mp2_energy(file) == pytest.approx(psi4.energy("mp2", molecule=molecule), abs=1e-8)


def test_fitted_factors_give_psi4s_fitted_mp2():
    psi4.set_options({"basis": "cc-pvdz", "mp2_type": "df", "scf_type": "df"})
    energy, correlated = psi4.energy("mp2", molecule=psi4.geometry(WATER), return_wfn=True)
    export_psi4(correlated.reference_wavefunction(), "h.h5", fitting="auto")
    with h5py.File("h.h5") as file:
        assert mp2_energy(file) == pytest.approx(energy, abs=1e-8)


@pytest.mark.parametrize("method", ["b3lyp", "mp2"])
def test_other_wavefunctions_are_refused(method):
    _, wavefunction = psi4.energy(f"{method}/sto-3g", molecule=psi4.geometry(WATER), return_wfn=True)
    with pytest.raises(InputError, match="RHF, UHF or ROHF"):
        export_psi4(wavefunction, "h.h5")
