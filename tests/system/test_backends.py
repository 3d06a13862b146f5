"""The back ends and the reductions among threads, from outside."""

import shutil

import pytest

from molecules import AMINO_UHF, NITROGEN, WATER_DIMER
from program import launch, write_job

# The back end, the storage and the layout.
WAYS = {
    "threads": ("threads", "memory", {"threads": 3}),
    "rma": ("rma", "memory", {"ranks": 2, "separate_nodes": True}),
    "scalapack": ("scalapack", "memory", {"ranks": 2}),
    "disk": ("threads", "disk", {"threads": 2}),
}


def run(job, way: str, *flags: object):
    backend, storage, layout = WAYS[way]
    outcome = launch(job, "--backend", backend, "--storage", storage, *flags, **layout)
    assert (outcome.extras["backend"], outcome.extras["storage"]) == (backend, storage), outcome.output
    return outcome


@pytest.mark.parametrize("writer", WAYS)
def test_a_checkpoint_resumes_on_every_other_back_end(case, tmp_path, writer):
    molecule = case(AMINO_UHF if writer in ("threads", "scalapack") else NITROGEN)
    run(write_job(tmp_path, molecule.path), writer, "--max-iterations", 5).expect_status(3)
    iterations = []
    for reader in WAYS:
        shutil.copy(tmp_path / "job.chk.h5", tmp_path / f"{reader}.chk.h5")
        resumed = run(write_job(tmp_path, molecule.path, reader), reader).expect_energies(molecule.energies())
        assert resumed.extras["resumed_iterations"] == 5
        iterations.append(resumed.properties["ccsd_iterations"])
    assert max(iterations) - min(iterations) <= 1


def test_tasks_give_the_same_bits_in_every_run(case, tmp_path):
    job = write_job(tmp_path, case(WATER_DIMER).path, backend="threads", checkpoint="off")
    first, second = (launch(job, threads=4).expect_energies(case(WATER_DIMER).energies()) for _ in range(2))
    assert first.extras["tasks"]["reductions"].keys() == {"replication"}
    assert first.properties == second.properties
    assert "products run as tasks" in first.output


@pytest.mark.parametrize("technique", ["full-locking", "cache-sensitive-locking", "tile-locking"])
def test_locks_can_be_asked_for_and_are_reported(case, tmp_path, technique):
    job = write_job(tmp_path, case(WATER_DIMER).path, backend="threads", reduction=technique, checkpoint="off")
    outcome = launch(job, threads=4).expect_energies(case(WATER_DIMER).energies())
    assert outcome.extras["tasks"]["reductions"].keys() == {technique}
    assert "last digits may vary" in outcome.output
