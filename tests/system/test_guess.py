"""Starting from another job's checkpoint."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from molecules import AMINO_ROHF, AMINO_UHF, NITROGEN, WATER
from program import launch, write_job

PLAIN_NITROGEN = replace(NITROGEN, symmetry=False)
BENT_AMINO = "N 0 0 0; H 0 0.81 0.63; H 0 -0.81 0.63"
NEIGHBOURS = {
    "lowered symmetry": (replace(WATER, symmetry=True), replace(WATER, atoms="O 0 0 0; H 0 0.76 0.59; H 0 -0.75 0.58")),
    "symmetry": (NITROGEN, replace(NITROGEN, atoms="N 0 0 0; N 0 0 1.11")),
    "degenerate orbitals": (PLAIN_NITROGEN, replace(PLAIN_NITROGEN, atoms="N 0 0 0; N 0.64 0.64 0.64")),
    "uhf": (AMINO_UHF, replace(AMINO_UHF, atoms=BENT_AMINO)),
    "rohf": (AMINO_ROHF, replace(AMINO_ROHF, atoms=BENT_AMINO)),
}


def scrambled(source, target):
    """The same Hamiltonian over orbitals of other signs, in another order."""
    dice = np.random.default_rng(5)
    with h5py.File(shutil.copy(source, target), "r+") as file:
        for spin in [file[name] for name in ("alpha", "beta") if name in file]:
            count = len(spin["fock"])
            order, signs = dice.permutation(count), dice.choice([-1, 1], count)
            rows, columns = np.tril_indices(count)
            high, low = np.maximum(order[rows], order[columns]), np.minimum(order[rows], order[columns])
            spin["factors"][:] = spin["factors"][()][:, high * (high + 1) // 2 + low] * signs[rows] * signs[columns]
            spin["fock"][:] = spin["fock"][()][np.ix_(order, order)] * np.outer(signs, signs)
            for name in spin.keys() & {"occupation", "irrep"}:
                spin[name][:] = spin[name][()][order]
    return target


def first_step(outcome) -> float:
    return outcome.extras["iterations"][0]["residual"]


@pytest.mark.parametrize(("before", "after"), NEIGHBOURS.values(), ids=NEIGHBOURS)
def test_a_neighbours_amplitudes_beat_mp2(case, tmp_path, before, after):
    fresh = launch(write_job(tmp_path, case(before).path, "before"))
    job = write_job(tmp_path, scrambled(case(after).path, tmp_path / "after.h5"), guess="before.chk.h5")
    guessed = launch(job, ranks=2).expect_energies(case(after).energies())
    assert first_step(guessed) < 0.3 * first_step(fresh), guessed.output
    assert guessed.properties["ccsd_iterations"] <= fresh.properties["ccsd_iterations"]
    assert guessed.extras["resumed_iterations"] == 0


@pytest.mark.parametrize(
    ("other", "keys", "reason"),
    [(NITROGEN, {}, "numbers of correlated orbitals"), (WATER, {"method": "mp2"}, "no CCSD amplitudes")],
)
def test_an_unusable_guess_is_explained(case, tmp_path, other, keys, reason):
    launch(write_job(tmp_path, case(other).path, "other", **keys)).expect_status(0)
    before = (tmp_path / "other.chk.h5").read_bytes()
    outcome = launch(write_job(tmp_path, case(WATER).path, guess="other.chk.h5"), ranks=2)
    assert reason in outcome.expect_energies(case(WATER).energies()).output
    assert "Starting from MP2" in outcome.output
    assert (tmp_path / "other.chk.h5").read_bytes() == before


def test_a_guess_far_worse_than_mp2_is_dropped(case, tmp_path):
    stretched = replace(WATER, atoms="O 0 0 0; H 0 1.2 0.9; H 0 -1.2 0.9")
    launch(write_job(tmp_path, case(stretched).path, "far")).expect_status(0)
    outcome = launch(write_job(tmp_path, case(WATER).path, guess="far.chk.h5")).expect_energies(case(WATER).energies())
    assert "Guess: dropped" in outcome.output or "Starting from MP2" in outcome.output


def test_a_missing_guess_is_bad_input(case, tmp_path):
    launch(write_job(tmp_path, case(WATER).path, guess="typo.chk.h5")).expect_status(2, "guess", "typo.chk.h5")
