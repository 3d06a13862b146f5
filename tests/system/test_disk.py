"""Tensors on disk, from outside."""

import contextlib
import os
import re
import resource
import shutil
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pytest
from test_plan import MIB, with_peak, write_model

from calibration import write_rates
from molecules import AMINO_ROHF, NITROGEN
from program import launch, start, write_job

LEAST_QUOTA = 5 * MIB  # MPI makes files of nearly that size
ENDLESS = {"precision": "double", "level_shift": 10, "max_iterations": 10000, "checkpoint_interval": "1h"}


@pytest.fixture(scope="module")
def model(tmp_path_factory) -> Path:
    return write_model(tmp_path_factory.mktemp("model") / "model.h5", 8, 70, 200)


@pytest.fixture
def scratch(tmp_path) -> Path:
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def least_memory(job: Path, *flags: object, **layout) -> int:
    """In MiB. Nearly every tensor is then on disk."""
    refused = launch(job, "--memory", "5MiB", "--checkpoint", "off", *flags, **layout).expect_status(4)
    return int(re.search(r"at least (\d+)MiB", refused.message)[1])


def too_large_for(scratch: Path, folder: Path) -> Path:
    occupied = int((shutil.disk_usage(scratch).free / 50) ** 0.25) // 3
    huge = write_model(folder / "h.h5", occupied, 9 * occupied, 10, factors=False)
    return write_job(folder, huge, scratch=scratch, storage="disk", diis_size=8, memory="4GiB")


def fast_disk(folder: Path) -> Path:
    """A calibration by which the ladder integrals are worth storing on disk."""
    return write_rates(folder / "site.json", disk_read_bytes_per_second=5e10)


def disk_bytes_read(outcome, program: str) -> float:
    return sum(line["disk_read_bytes"] for line in outcome.extras["profile"] if line["program"] == program)


def test_a_job_goes_from_disk_to_memory_and_back(case, tmp_path, scratch):
    job = write_job(tmp_path, case(AMINO_ROHF).path, scratch=scratch, storage="disk", diis_size=6)
    first = launch(job, "--max-iterations", 3, ranks=2, separate_nodes=True).expect_status(3)
    assert disk_bytes_read(first, "DIIS") > 0
    launch(job, "--max-iterations", 6, "--storage", "memory").expect_status(3)
    last = launch(job, "--method", "ccsd(t)", ranks=2).expect_energies(case(AMINO_ROHF).energies())
    assert (last.extras["storage"], last.extras["resumed_iterations"]) == ("disk", 6)


def test_the_least_memory_holds_in_ccsd_and_triples(model, tmp_path, scratch):
    job = write_job(tmp_path, model, scratch=scratch, storage="disk", diis_size=8)
    roomy = launch(job, "--method", "ccsd(t)", "--storage", "memory", "--checkpoint", "off").expect_status(0)
    for method, ranks, reader in (("ccsd", 1, "residual"), ("ccsd(t)", 2, "loading, checkpoints and (T)")):
        floor = least_memory(job, "--method", method, ranks=ranks)
        tight, peak = with_peak(job, "--method", method, "--memory", f"{floor}MiB", ranks=ranks)
        tight.expect_energies(roomy.energies)
        assert peak <= tight.extras["memory_planned_bytes"] <= floor * MIB
        assert disk_bytes_read(tight, reader) > 0


def test_a_killed_job_leaves_no_file(model, tmp_path, scratch):
    job = write_job(tmp_path, model, scratch=scratch, storage="disk", **ENDLESS)
    with start(job, ranks=2) as running:
        running.wait_for_output("residual  bits")
        for rank in running.ranks():
            assert any(str(scratch) in str(link.readlink()) for link in Path(f"/proc/{rank.pid}/fd").iterdir())
    assert not list(scratch.iterdir())


def test_a_disk_that_fills_up_fails_the_job_and_spares_its_checkpoint(model, tmp_path, scratch):
    job = write_job(tmp_path, model, scratch=scratch, storage="disk", **ENDLESS)
    launch(job, "--max-iterations", 1).expect_status(3)
    saved = (tmp_path / "job.chk.h5").read_bytes()
    with start(job, ranks=2, separate_nodes=True) as running:
        running.wait_for_output("residual  bits")
        running.ranks()[-1].rlimit(resource.RLIMIT_FSIZE, (MIB // 8, MIB // 8))
        outcome = running.finish().expect_status(1, str(scratch), "full")
    assert outcome.output.count("error:") == 1
    assert (tmp_path / "job.chk.h5").read_bytes() == saved


def test_a_disk_that_is_too_small_is_refused_at_once(tmp_path, scratch):
    launch(too_large_for(scratch, tmp_path), "--ranks", 1, command="plan").expect_status(4, str(scratch), "disk")


@contextlib.contextmanager
def quota(limit: int) -> Iterator[None]:
    """Like a real one, it refuses the reservation and does not show in the free space."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        # Open MPI's file of shared memory must fit too.
        with mock.patch.dict(os.environ, OMPI_MCA_btl_sm_segment_size=str(4 * MIB)):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_quota_costs_stored_integrals_before_it_refuses_the_job(model, tmp_path, scratch):
    job = write_job(tmp_path, model, scratch=scratch, storage="disk", diis_size=2, checkpoint="off")
    flags = ("--memory", f"{least_memory(job) + 20}MiB", "--calibration", fast_disk(tmp_path))
    free = launch(job, *flags).expect_status(0)
    limit = int(0.7 * free.extras["disk_planned_bytes"])
    with quota(limit):
        assert launch(job, *flags).expect_energies(free.energies).extras["disk_planned_bytes"] <= limit
    with quota(LEAST_QUOTA):
        launch(job, *flags).expect_status(4, str(scratch), "room")


def test_the_disk_of_a_resumed_triples_stage_is_checked_first(model, tmp_path, scratch):
    job = write_job(tmp_path, model, scratch=scratch, storage="disk", method="ccsd(t)")
    launch(job, "--method", "ccsd", "--storage", "memory").expect_status(0)
    floor = least_memory(job)
    with quota(LEAST_QUOTA):
        launch(job, "--memory", f"{floor}MiB").expect_status(4, str(scratch), "room")


def test_nodes_that_see_one_folder_share_its_space(tmp_path, scratch):
    job = too_large_for(scratch, tmp_path)
    rooms = [
        re.search(r"room for ([\d.]+) (\w+)", launch(job, **layout).expect_status(4).message)
        for layout in ({}, {"ranks": 2, "separate_nodes": True})
    ]
    alone, shared = (float(room[1]) * 1024 ** "BKMGTP".index(room[2][0]) for room in rooms)
    assert shared == pytest.approx(alone / 2, rel=0.1)
    assert not list(scratch.iterdir())


def test_a_scratch_that_is_missing_or_is_memory_is_named(case, tmp_path):
    job = write_job(tmp_path, case(NITROGEN).path, storage="disk", method="mp2")
    launch(job, "--scratch", "nowhere").expect_status(2, "nowhere", "writable")
    assert re.search(r"/dev/shm.*memory", launch(job, "--scratch", "/dev/shm").expect_status(0).output)
