"""Closed-shell energies from the whole program, against PySCF and published values."""

import dataclasses
import shutil

import h5py
import numpy as np
import pytest
from scipy.linalg import block_diag, expm

from molecules import NITROGEN, WATER, WATER_DIMER, Molecule, pyscf_energies
from program import launch, write_job
from torcc import export_pyscf

TIGHT = {"precision": "double", "energy_tolerance": 1e-11, "amplitude_tolerance": 1e-9}


@pytest.mark.parametrize(
    ("ranks", "threads", "apart"),
    [(None, 2, False), (2, 1, False), (2, 2, True), (3, 1, True), (4, 1, False), (5, 1, True)],
)
@pytest.mark.parametrize("precision", ["mixed", "double"])
def test_any_layout_gives_pyscf_energies(case, tmp_path, ranks, threads, apart, precision):
    dimer = case(WATER_DIMER)
    job = write_job(tmp_path, dimer.path, frozen_core=2, precision=precision, checkpoint="off")
    outcome = launch(job, ranks=ranks, threads=threads, separate_nodes=apart).expect_energies(dimer.energies(2))
    extras = outcome.extras
    assert (extras["ranks"], extras["threads"], extras["nodes"]) == (ranks or 1, threads, ranks if apart else 1)
    assert extras["precision"] == precision
    assert extras["iterations"][0]["precision"] == {"mixed": "fp32", "double": "fp64"}[precision]
    assert extras["iterations"][-1]["precision"] == "fp64"
    assert extras["flops"] == pytest.approx(extras["flops_predicted"], rel=1e-12)


@pytest.mark.parametrize("precision", ["mixed", "double"])
def test_tight_tolerances_are_met(case, tmp_path, precision):
    nitrogen = case(NITROGEN)
    job = write_job(tmp_path, nitrogen.path, frozen_core="auto", **TIGHT | {"precision": precision})
    launch(job, ranks=2).expect_energies(nitrogen.energies(2), 2e-9)


def test_published_hydrogen_fluoride(case, tmp_path):
    """All electrons in cc-pVDZ, from QCEngine's standard suite."""
    fluoride = case(Molecule("H 0 0 0; F 0 0 0.917", basis="cc-pvdz", symmetry=True))
    outcome = launch(write_job(tmp_path, fluoride.path, method="ccsd(t)"), ranks=2).expect_status(0)
    assert outcome.energies["ccsd"] == pytest.approx(-0.208743643, abs=1e-7)
    assert outcome.energies["triples"] == pytest.approx(-0.0019363896542, abs=1e-7)
    assert outcome.results["return_result"] == outcome.properties["ccsd_prt_pr_total_energy"]


def test_mp2_and_its_spin_components(case, tmp_path):
    water = case(WATER)
    outcome = launch(write_job(tmp_path, water.path, method="mp2"), ranks=2).expect_energies(water.energies(), 1e-9)
    expected = water.mean_field.MP2().run()
    assert outcome.properties["mp2_same_spin_correlation_energy"] == pytest.approx(expected.e_corr_ss, abs=1e-9)
    assert outcome.properties["mp2_opposite_spin_correlation_energy"] == pytest.approx(expected.e_corr_os, abs=1e-9)
    assert outcome.results["return_result"] == pytest.approx(expected.e_tot, abs=1e-9)


def test_diagnostics_and_largest_amplitudes(case, tmp_path):
    water = case(WATER)
    found = launch(write_job(tmp_path, water.path), ranks=2).expect_status(0).extras["diagnostics"]
    solver = water.mean_field.CCSD().run(conv_tol=1e-10)
    assert found["t1"] == pytest.approx(solver.get_t1_diagnostic(), abs=1e-6)
    assert found["d1"] == pytest.approx(solver.get_d1_diagnostic(), abs=1e-6)
    for amplitude in found["largest_doubles"]:
        i, j = (int(label) - 1 for label in amplitude["occupied"])
        a, b = (int(label) - 1 - solver.nocc for label in amplitude["virtual"])
        assert abs(amplitude["value"]) == pytest.approx(abs(solver.t2[i, j, a, b]), abs=1e-5)
    assert abs(found["largest_doubles"][0]["value"]) == pytest.approx(abs(solver.t2).max(), abs=1e-5)


def random_rotation(size: int, scale: float) -> np.ndarray:
    generator = scale * np.random.default_rng(size).normal(size=(size, size))
    return expm(generator - generator.T)


def test_orbitals_may_be_mixed_and_shuffled(case, tmp_path):
    water = case(WATER)
    rotation = block_diag(random_rotation(5, 1), random_rotation(8, 1))
    order = np.random.default_rng(1).permutation(13)
    rotation = rotation[:, order]
    with h5py.File(shutil.copy(water.path, tmp_path / "mixed.h5"), "r+") as file:
        spin, (p, q) = file["alpha"], np.tril_indices(13)
        square = np.zeros((len(spin["factors"]), 13, 13))
        square[:, p, q] = square[:, q, p] = spin["factors"][()]
        spin["factors"][...] = (rotation.T @ square @ rotation)[:, p, q]
        spin["fock"][...] = rotation.T @ spin["fock"][()] @ rotation
        spin["occupation"][...] = spin["occupation"][()][order]
    launch(write_job(tmp_path, "mixed.h5", frozen_core=1), ranks=3).expect_energies(water.energies(1))


def test_a_determinant_that_is_not_hartree_fock(case, tmp_path):
    mean_field = case(WATER).mean_field.copy()
    mean_field.mo_coeff = mean_field.mo_coeff @ random_rotation(13, 0.01)
    mean_field.e_tot = mean_field.energy_tot()
    export_pyscf(mean_field, tmp_path / "tilted.h5", cholesky_tolerance=1e-12)
    expected = pyscf_energies(mean_field, 0, None)
    outcome = launch(write_job(tmp_path, "tilted.h5"), ranks=2).expect_status(0)
    assert outcome.energies["ccsd"] == pytest.approx(expected["ccsd"], abs=1e-7)
    assert outcome.properties["ccsd_singles_energy"] < -1e-3


@pytest.mark.parametrize("settings", [{"level_shift": 0.5}, {"diis_size": 0}, {"diis_size": 32}, {"symmetry": "off"}])
def test_solver_settings_change_the_path_and_not_the_energy(case, tmp_path, settings):
    water = case(dataclasses.replace(WATER, symmetry=True))
    plain = launch(write_job(tmp_path, water.path, "plain", **TIGHT))
    changed = launch(write_job(tmp_path, water.path, **TIGHT, **settings)).expect_energies(water.energies(), 2e-9)
    paths = [[(step["residual"], step["flops"]) for step in run.extras["iterations"]] for run in (plain, changed)]
    assert paths[0] != paths[1]


def test_nothing_to_correlate(case, tmp_path):
    water = case(WATER)
    outcome = launch(write_job(tmp_path, water.path, frozen_core=5, method="ccsd(t)"), ranks=2).expect_status(0)
    assert outcome.results["return_result"] == pytest.approx(water.mean_field.e_tot, abs=1e-12)


def test_calls_are_split_below_the_limit(case, tmp_path):
    water = case(WATER)
    job = write_job(tmp_path, water.path, method="ccsd(t)")
    launch(job, ranks=2, separate_nodes=True, env={"TORCC_CALL_LIMIT": "13"}).expect_energies(water.energies())


def test_the_same_layout_gives_the_same_bits(case, tmp_path):
    job = write_job(tmp_path, case(WATER_DIMER).path, method="ccsd(t)", checkpoint="off")
    first, second = (launch(job, ranks=3, threads=2, separate_nodes=True).expect_status(0) for _ in range(2))
    assert first.properties == second.properties
