"""Semicanonical orbitals, frozen core, point-group symmetry and natural orbitals, against PySCF."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from pyscf import lib, mp
from scipy.linalg.lapack import dpstrf

from molecules import AMINO_ROHF, AMINO_UHF, NITROGEN, WATER, Molecule, pyscf_energies
from program import launch, write_job

TIGHT = {"precision": "double", "energy_tolerance": 1e-11, "amplitude_tolerance": 1e-9, "checkpoint": "off"}
WATER_C2V = replace(WATER, symmetry=True)


def solve(folder, integrals, **settings):
    return launch(write_job(folder, integrals, method="ccsd(t)", **TIGHT, **settings), ranks=2)


def edited_copy(case, folder):
    return h5py.File(shutil.copy(case.path, folder / "edited.h5"), "r+")


def irreps(outcome):
    return outcome.extras["orbitals"]["irreps"]


def test_symmetry_saves_work_and_changes_no_energy(case, tmp_path):
    nitrogen = case(NITROGEN)
    used = solve(tmp_path, nitrogen.path, frozen_core=2).expect_energies(nitrogen.energies(2), 1e-8)
    unused = solve(tmp_path, nitrogen.path, frozen_core=2, symmetry="off").expect_energies(used.energies, 1e-9)
    assert (irreps(used), irreps(unused)) == (8, 1)
    assert used.extras["flops"] < unused.extras["flops"] / 4


def test_shuffled_non_canonical_orbitals_give_the_same_energies(case, tmp_path):
    water, random = case(WATER_C2V), np.random.default_rng(1)
    with edited_copy(water, tmp_path) as file:
        spin = file["alpha"]
        kinds = 2 * spin["irrep"][()] + spin["occupation"][()]
        order = random.permutation(len(kinds))
        rotation = np.linalg.qr(
            random.normal(size=(len(kinds),) * 2) * (kinds[:, None] == kinds) + 9 * np.eye(len(kinds))
        )[0]
        rotation = rotation[:, order]
        spin["fock"][...] = rotation.T @ spin["fock"][()] @ rotation
        spin["factors"][...] = lib.pack_tril(rotation.T @ lib.unpack_tril(spin["factors"][()]) @ rotation)
        for name in ("irrep", "occupation"):
            spin[name][...] = spin[name][()][order]
    assert irreps(solve(tmp_path, "edited.h5", frozen_core=1).expect_energies(water.energies(1), 1e-8)) > 1


def test_wrong_labels_are_reported_and_left_out(case, tmp_path):
    water = case(WATER_C2V)
    with edited_copy(water, tmp_path) as file:
        file["alpha/irrep"][-1] ^= 1
    outcome = solve(tmp_path, "edited.h5").expect_energies(water.energies(), 1e-8)
    assert irreps(outcome) == 1
    assert "integrals break the file's irrep labels" in outcome.output


@pytest.mark.parametrize(("tolerance", "symmetric"), [(1e-3, False), (1e-6, True)])
def test_a_truncated_cholesky_that_breaks_symmetry_costs_no_accuracy(case, tmp_path, tolerance, symmetric):
    water = case(WATER_C2V)
    lower, pivots, rank, _ = dpstrf(water.mean_field.mol.intor("int2e", aosym="s4"), tol=tolerance, lower=1)
    factors = lib.unpack_tril(np.tril(lower)[np.argsort(pivots), :rank].T.copy())
    orbitals = np.asarray(water.mean_field.mo_coeff)
    with edited_copy(water, tmp_path) as file:
        del file["alpha/factors"]
        file["alpha/factors"] = lib.pack_tril(orbitals.T @ factors @ orbitals)
    unused = solve(tmp_path, "edited.h5", symmetry="off").expect_status(0)
    assert (irreps(solve(tmp_path, "edited.h5").expect_energies(unused.energies, 1e-9)) > 1) == symmetric


@pytest.mark.parametrize(
    ("molecule", "frozen"),
    [
        pytest.param(AMINO_ROHF, 1, id="ROHF, frozen after it is made semicanonical"),
        pytest.param(Molecule("H 0 0 0; H 0 0 1.5", "cc-pvdz", "uhf", multiplicity=3, symmetry=True), 0, id="no beta"),
        pytest.param(replace(AMINO_UHF, basis="sto-3g", symmetry=True), 0, id="irreps without virtuals"),
    ],
)
def test_open_shells(case, tmp_path, molecule, frozen):
    radical = case(molecule)
    assert irreps(solve(tmp_path, radical.path, frozen_core=frozen).expect_energies(radical.energies(frozen), 1e-8)) > 1


@pytest.mark.parametrize(
    ("molecule", "frozen"),
    [
        pytest.param(Molecule("H 0 0 0", "cc-pvdz", "uhf", multiplicity=2, symmetry=True), 0, id="one electron"),
        pytest.param(WATER_C2V, 5, id="all frozen"),
    ],
)
def test_nothing_to_correlate(case, tmp_path, molecule, frozen):
    nothing = {"reference": case(molecule).mean_field.e_tot, "mp2": 0, "ccsd": 0, "triples": 0}
    solve(tmp_path, case(molecule).path, frozen_core=frozen, fno_threshold=1e-5).expect_energies(nothing, 1e-10)


def in_natural_orbitals(mean_field, frozen, threshold):
    """PySCF's energies in its own frozen natural orbitals."""
    natural = mean_field.copy() if mean_field.mol.spin == 0 else mean_field.to_uhf()
    natural.mo_energy, natural.mo_coeff = natural.canonicalize(natural.mo_coeff, natural.mo_occ)
    left_out, natural.mo_coeff = mp.MP2(natural, frozen=frozen).run().make_fno(threshold)
    return pyscf_energies(natural, left_out, None)


@pytest.mark.parametrize(
    ("molecule", "frozen", "threshold"), [(NITROGEN, 2, 1.5e-3), (AMINO_UHF, 1, 1e-3), (AMINO_ROHF, 1, 1e-3)]
)
def test_frozen_natural_orbitals(case, tmp_path, molecule, frozen, threshold):
    full = case(molecule)
    # PySCF's natural orbitals mix degenerate irreps, which its (T) would take for pure ones.
    truncated = in_natural_orbitals(replace(molecule, symmetry=False).mean_field(), frozen, threshold)
    correction = full.energies(frozen)["mp2"] - truncated["mp2"]
    assert correction < -1e-4
    expected = truncated | {name: truncated[name] + correction for name in ("mp2", "ccsd")}
    outcome = solve(tmp_path, full.path, frozen_core=frozen, fno_threshold=threshold).expect_energies(expected, 1e-8)
    assert outcome.extras["natural_orbital_correction"] == pytest.approx(correction, abs=1e-8)
