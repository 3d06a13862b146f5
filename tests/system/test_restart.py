"""Checkpoints, stops and restarts, from outside."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from molecules import AMINO_ROHF, AMINO_UHF, NITROGEN, WATER, WATER_DIMER
from program import ROOT, launch, start, torcc, write_job

TIGHT = {"precision": "double", "energy_tolerance": 1e-11, "amplitude_tolerance": 1e-9}
ENDLESS = {"diis_size": 0, "level_shift": 10, "max_iterations": 10000, **TIGHT}  # hundreds of iterations
FIXTURES = ROOT / "tests/fixtures"


def iterations(outcome) -> int:
    return outcome.properties["ccsd_iterations"]


def kept(folder: Path, content: bytes) -> bool:
    return any(path.read_bytes() == content for path in folder.iterdir())


@pytest.mark.parametrize("molecule", [NITROGEN, AMINO_UHF, AMINO_ROHF], ids=["rhf", "uhf", "rohf"])
def test_a_restart_on_another_layout_costs_at_most_one_iteration(case, tmp_path, molecule):
    whole = launch(write_job(tmp_path, case(molecule).path, "whole", checkpoint="off", diis_size=7))
    job = write_job(tmp_path, case(molecule).path, method="ccsd(t)")
    launch(job, "--max-iterations", 6, "--precision", "double", ranks=2).expect_status(3)
    resumed = launch(job, "--diis-size", 7, ranks=3, separate_nodes=True).expect_energies(case(molecule).energies())
    assert resumed.extras["resumed_iterations"] == 6
    assert iterations(resumed) <= iterations(whole) + 1


def test_finished_stages_are_not_redone(case, tmp_path):
    job, expected = write_job(tmp_path, case(WATER).path), case(WATER).energies()
    checkpoint = tmp_path / "job.chk.h5"

    def stages(outcome) -> list[str]:
        return [stage["name"].lower() for stage in outcome.extras["stages"][1:]]

    launch(job, "--method", "mp2").expect_energies(expected)
    assert stages(launch(job, "--method", "mp2").expect_energies(expected)) == []
    first = launch(job).expect_energies(expected)
    again, amplitudes = launch(job, ranks=2), checkpoint.stat()
    assert (stages(again), again.properties) == ([], first.properties)
    assert again.extras["diagnostics"] == first.extras["diagnostics"]

    assert len(stages(launch(job, "--method", "ccsd(t)").expect_energies(expected))) == 1
    assert checkpoint.stat().st_mtime_ns == amplitudes.st_mtime_ns, "(T) rewrote the amplitudes"
    assert stages(launch(job, "--method", "ccsd(t)").expect_energies(expected)) == []

    tighter = launch(write_job(tmp_path, case(WATER).path, method="ccsd(t)", **TIGHT)).expect_energies(expected, 2e-9)
    assert iterations(tighter) > tighter.extras["resumed_iterations"] == iterations(first)
    assert tighter.extras["resumed_triples_fraction"] == 0
    assert {path.name for path in tmp_path.iterdir()} == {"job.ini", "job.json", "job.chk.h5", "job.chk.h5.triples"}


def test_natural_orbitals_are_reused(case, tmp_path):
    job = write_job(tmp_path, case(NITROGEN).path, method="ccsd(t)", fno_threshold=1e-3, symmetry="off")
    whole = launch(job, "--checkpoint", "off")
    launch(job, "--max-iterations", 4, ranks=2).expect_status(3)
    assert launch(job, ranks=3).expect_energies(whole.energies).extras["resumed_iterations"] == 4


@pytest.mark.parametrize("change", [("--symmetry", "off"), ("--frozen-core", 1), ("--fno-threshold", 1e-3), ()])
def test_another_problems_checkpoint_is_kept_and_not_used(case, tmp_path, change):
    launch(write_job(tmp_path, case(NITROGEN).path)).expect_status(0)
    before = (tmp_path / "job.chk.h5").read_bytes()
    (tmp_path / "job.chk.h5.foreign").write_text("an earlier one")
    molecule = NITROGEN if change else replace(NITROGEN, atoms="N 0 0 0; N 0 0 1.11")
    outcome = launch(write_job(tmp_path, case(molecule).path), *change).expect_status(0)
    assert outcome.extras["resumed_iterations"] == 0
    assert "another problem" in outcome.output
    assert kept(tmp_path, before)
    assert kept(tmp_path, b"an earlier one")


def flip_last_byte(content: bytes) -> bytes:
    return content[:-1] + bytes([content[-1] ^ 1])


@pytest.mark.parametrize(
    "damage",
    [flip_last_byte, lambda content: content[:5000], lambda content: content[:60] + content[70:], lambda _: b""],
    ids=["one bit", "cut", "header", "empty"],
)
def test_a_damaged_checkpoint_is_kept_and_not_used(case, tmp_path, damage):
    job, checkpoint = write_job(tmp_path, case(WATER).path), tmp_path / "job.chk.h5"
    launch(job, "--max-iterations", 3).expect_status(3)
    damaged = damage(checkpoint.read_bytes())
    checkpoint.write_bytes(damaged)
    torcc("inspect", checkpoint).expect_status(2, "job.chk.h5")
    outcome = launch(job, ranks=2).expect_energies(case(WATER).energies())
    assert outcome.extras["resumed_iterations"] == 0
    assert "damaged" in outcome.output
    assert kept(tmp_path, damaged)


def test_damaged_progress_costs_only_the_triples(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, method="ccsd(t)")
    launch(job).expect_status(0)
    with h5py.File(tmp_path / "job.chk.h5.triples", "r+") as file:
        file["triples/progress"][-1] += 1
    extras = launch(job).expect_energies(case(WATER).energies()).extras
    assert (extras["resumed_iterations"] > 0, extras["resumed_triples_fraction"]) == (True, 0)
    assert (tmp_path / "job.chk.h5.triples.damaged").exists()


def test_a_newer_format_is_an_error(case, tmp_path):
    job, checkpoint = write_job(tmp_path, case(WATER).path), tmp_path / "job.chk.h5"
    launch(job).expect_status(0)
    with h5py.File(checkpoint, "r+") as file:
        file.attrs["version"] = 2
    before = checkpoint.read_bytes()
    launch(job, ranks=2).expect_status(2, "version 2")
    assert checkpoint.read_bytes() == before


def test_the_path_is_tried_at_start_up(case, tmp_path):
    outcome = launch(write_job(tmp_path, case(WATER).path, checkpoint="absent/x.h5"), ranks=2)
    assert outcome.expect_status(2, "absent/x.h5").extras["stages"] == []


def test_a_link_leads_to_the_checkpoint(case, tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "job.chk.h5").symlink_to("scratch/real.h5")
    launch(write_job(tmp_path, case(WATER).path)).expect_status(0)
    assert (tmp_path / "job.chk.h5").is_symlink()
    assert "converged" in torcc("inspect", tmp_path / "scratch/real.h5").expect_status(0).output


def test_a_path_with_a_colon_gets_its_checkpoints(case, tmp_path):
    (tmp_path / "at 12:30").mkdir()
    job = write_job(tmp_path, case(WATER).path, checkpoint="at 12:30/job.chk.h5")
    launch(job, "--max-iterations", 3, ranks=2).expect_status(3)
    assert launch(job).expect_energies(case(WATER).energies()).extras["resumed_iterations"] == 3


def test_a_live_job_is_refused_and_a_dead_one_is_not(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, **ENDLESS)
    with start(job) as first:
        first.wait_for_output("Checkpoint: saved")
        first.launcher.suspend()
        results = (tmp_path / "job.json").read_bytes()
        second = launch(job, ranks=2)
        assert (second.status, "in use by a running job" in second.output) == (2, True)
        assert (tmp_path / "job.json").read_bytes() == results
    assert (tmp_path / "job.chk.h5.owner").exists()
    launch(write_job(tmp_path, case(WATER).path)).expect_energies(case(WATER).energies())


def test_a_job_stopped_while_it_waits_for_another_host_leaves_the_results_alone(case, tmp_path):
    theirs = {
        tmp_path / "job.chk.h5.owner": "host elsewhere\npid 1\nstarted 1\nnamespace x\nheartbeat 1\n",
        tmp_path / "job.json": '{"extras": {"status": "theirs"}}',
    }
    for path, text in theirs.items():
        path.write_text(text)
    with start(write_job(tmp_path, case(WATER).path)) as waiting:
        waiting.wait_for_output("for its heartbeat")
        waiting.launcher.send_signal(signal.SIGTERM)
        stopped = waiting.finish()
    assert (stopped.status, "stopped while waiting" in stopped.output) == (75, True)
    assert {path: path.read_text() for path in theirs} == theirs


@pytest.mark.parametrize("sent", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_one_rank_stops_the_job_with_a_checkpoint(case, tmp_path, sent):
    with start(write_job(tmp_path, case(WATER).path, checkpoint_interval="0s", **ENDLESS), ranks=2) as running:
        running.wait_for_output("saved iteration 2")
        running.ranks()[-1].send_signal(sent)
        stopped = running.finish()
    assert (stopped.extras["status"], sent.name in stopped.message) == ("stopped", True)
    resumed = launch(write_job(tmp_path, case(WATER).path, max_iterations=10000))
    assert resumed.expect_energies(case(WATER).energies()).extras["resumed_iterations"] == iterations(stopped)


def test_the_wall_time_stops_a_job_with_all_its_iterations_saved(case, tmp_path):
    job = write_job(tmp_path, case(WATER_DIMER).path, **ENDLESS)
    stopped = launch(job, "--walltime", "3s", ranks=2).expect_status(75, "walltime")
    assert stopped.results["provenance"]["wall_time"] < 3
    assert f"after {iterations(stopped)} iterations" in torcc("inspect", tmp_path / "job.chk.h5").output


def test_a_wall_time_that_allows_no_progress_is_not_a_stop(case, tmp_path):
    launch(write_job(tmp_path, case(WATER).path, walltime="0.1s"), ranks=2).expect_status(2, "walltime", "too short")


@pytest.mark.parametrize("ranks", [None, 2])
def test_the_wall_time_holds_in_a_set_up_that_hangs(case, tmp_path, ranks):
    job = write_job(tmp_path, case(WATER).path, walltime="1.5s", guess="never")
    os.mkfifo(tmp_path / "never")  # opening it waits for a writer
    outcome = launch(job, ranks=ranks, limit=20).expect_status(75, "walltime")
    assert outcome.extras["status"] == "stopped"
    assert not (tmp_path / "job.chk.h5.owner").exists()


def test_the_wall_time_is_slurms_by_default(case, tmp_path):
    (tmp_path / "squeue").write_text("#!/bin/sh\necho '41 9:00:00'; echo '42 0:01'\n")
    (tmp_path / "squeue").chmod(0o755)
    slurm = {"SLURM_JOB_ID": "42", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    job = write_job(tmp_path, case(WATER).path)
    launch(job, env=slurm).expect_status(2, "walltime")
    launch(job, "--walltime", "1h", env=slurm).expect_status(0)


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 8 MiB, in a mount namespace of its own."""
    (tmp_path / "disk").mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", "mount -t tmpfs -o size=8m x disk && echo && cat"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("no file system may be mounted here")
        yield Path(f"/proc/{holder.pid}/cwd/disk")


def fill(disk: Path, leaving: int) -> None:
    with (disk / "filler").open("ab") as filler:
        filler.write(bytes(max(0, shutil.disk_usage(disk).free - leaving)))


@pytest.mark.parametrize("free_pages", [1, 3, 30], ids=["at creation", "in the tables", "in the amplitudes"])
def test_a_full_disk_loses_neither_the_job_nor_the_last_checkpoint(case, tmp_path, small_disk, free_pages):
    checkpoint = small_disk / "job.chk.h5"
    job = write_job(tmp_path, case(WATER_DIMER).path, checkpoint=checkpoint, checkpoint_interval="0s")
    launch(job, "--max-iterations", 3).expect_status(3)
    before = checkpoint.read_bytes()
    fill(small_disk, leaving=4096 * free_pages)
    outcome = launch(job, "--method", "ccsd(t)", ranks=2).expect_energies(case(WATER_DIMER).energies())
    assert "Warning: no checkpoint" in outcome.output
    assert checkpoint.read_bytes() == before
    assert {path.name for path in small_disk.iterdir()} == {"job.chk.h5", "filler"}


def test_a_disk_too_small_for_the_amplitudes_is_refused_before_ccsd(case, tmp_path, small_disk):
    fill(small_disk, leaving=200_000)
    job = write_job(tmp_path, case(WATER_DIMER).path, checkpoint=small_disk / "job.chk.h5")
    assert "ccsd_iterations" not in launch(job).expect_status(4, "disk", "free").properties


def test_the_first_save_leaves_room_for_the_next(case, tmp_path, small_disk):
    integrals = case(WATER_DIMER).path
    launch(write_job(tmp_path, integrals, "weighed")).expect_status(0)
    fill(small_disk, leaving=int(5.4 * (tmp_path / "weighed.chk.h5").stat().st_size))
    job = write_job(tmp_path, integrals, checkpoint=small_disk / "job.chk.h5", checkpoint_interval="1h")
    launch(job, "--max-iterations", 8).expect_status(3)
    assert "saved converged CCSD" in launch(job).expect_status(0).output


def test_converged_amplitudes_whose_save_failed_are_saved_during_the_triples(case, tmp_path):
    """Each save first reads the owner file. With a pipe in its place, the job waits for the test to fail it or not."""
    job = write_job(tmp_path, case(WATER).path, method="ccsd(t)", checkpoint_interval="1h", **ENDLESS)
    owner, real = tmp_path / "job.chk.h5.owner", tmp_path / "real"

    def answer_until_a_save_has_failed() -> bool:
        with contextlib.suppress(OSError), os.fdopen(os.open(owner, os.O_WRONLY | os.O_NONBLOCK), "wb") as pipe:
            if "no checkpoint of converged CCSD" in running.output:
                pipe.write(real.replace(owner).read_bytes())
        return not real.exists()

    with start(job) as running:
        running.wait_for_output("saved the orbitals")
        owner.rename(real)
        os.mkfifo(owner)
        running.wait_until(answer_until_a_save_has_failed)
        first = running.finish().expect_energies(case(WATER).energies())
    assert "saved converged CCSD" in first.output
    extras = launch(job).expect_energies(case(WATER).energies()).extras
    assert (extras["resumed_iterations"], extras["resumed_triples_fraction"]) == (iterations(first), 1)


def test_triples_progress_that_cannot_be_used_is_kept(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, method="ccsd(t)")
    launch(job).expect_status(0)
    in_fp32 = (tmp_path / "job.chk.h5.triples").read_bytes()
    outcome = launch(job, "--precision", "double").expect_energies(case(WATER).energies())
    assert outcome.extras["resumed_triples_fraction"] == 0
    assert kept(tmp_path, in_fp32)


def test_a_stop_that_cannot_be_saved_is_a_failure(case, tmp_path, small_disk):
    job = write_job(tmp_path, case(WATER_DIMER).path, checkpoint=small_disk / "job.chk.h5", **ENDLESS)
    launch(job, "--max-iterations", 1).expect_status(3)
    fill(small_disk, leaving=4096)
    with start(job, "--checkpoint-interval", "0s") as running:
        running.wait_for_output("Warning: no checkpoint")
        running.launcher.send_signal(signal.SIGUSR1)
        running.finish().expect_status(1, "not saved")


@pytest.mark.parametrize("name", ["water", "amino"])
def test_checkpoints_of_format_1_still_resume(tmp_path, name):
    shutil.copytree(FIXTURES / "format-1", tmp_path, dirs_exist_ok=True)
    expected = json.loads((tmp_path / "expected.json").read_text())[name]
    outcome = launch(tmp_path / f"{name}.ini", ranks=2).expect_energies(expected["energies"])
    assert outcome.extras["resumed_iterations"] == expected["resumed_iterations"]
    assert outcome.extras["resumed_triples_fraction"] == expected["resumed_triples_fraction"]
    assert iterations(outcome) <= expected["iterations"] + 1


@pytest.mark.parametrize("molecule", [NITROGEN, AMINO_ROHF], ids=["rhf", "rohf"])
def test_the_documented_reader_gives_amplitudes_of_the_reported_energy(case, tmp_path, molecule):
    outcome = launch(write_job(tmp_path, case(molecule).path, frozen_core=1, **TIGHT), ranks=3)
    example = {}
    exec((ROOT / "docs/checkpoint.md").read_text().split("```python")[1].split("```")[0], example)
    orbitals, spins, t1, t2 = example["read_amplitudes"](tmp_path / "job.chk.h5")
    occupied = len(t1)
    with h5py.File(case(molecule).path) as file:
        fock, factors = 0, 0
        for spin, name in enumerate(["alpha", "beta"][: 1 + spins.max()]):
            mine = orbitals * (spins == spin)[:, None]
            index = np.zeros((orbitals.shape[1],) * 2, int)
            index[np.tril_indices_from(index)] = np.arange(file[name]["factors"].shape[1])
            square = file[name]["factors"][()][:, np.maximum(index, index.T)]
            factors = factors + mine[:occupied] @ square @ mine[occupied:].T
            fock = fock + mine[:occupied] @ file[name]["fock"][()] @ mine[occupied:].T
    coulomb = np.einsum("Qia,Qjb->ijab", factors, factors)
    exchange, tau = coulomb.swapaxes(2, 3), np.einsum("ia,jb->ijab", t1, t1)
    if spins.max() == 0:
        energy = 2 * np.vdot(fock, t1) + np.vdot(2 * coulomb - exchange, t2 + tau)
    else:
        energy = np.vdot(fock, t1) + np.vdot(coulomb - exchange, t2 / 4 + tau / 2)
    assert energy == pytest.approx(outcome.energies["ccsd"], abs=1e-8)


def strike(running, folder: Path, dice: random.Random, seconds: float) -> bool:
    """Kills the job at a random moment, or in a write. Returns whether it was still running."""
    end = time.monotonic() + dice.uniform(0, seconds)
    in_a_write = dice.random() < 0.5
    while running.launcher.poll() is None:
        if time.monotonic() > end and (not in_a_write or any(folder.glob("*.partial"))):
            running.kill()
            return True
        time.sleep(0.0005)
    return False


@pytest.mark.parametrize("tight", [False, True], ids=["defaults", "tight"])
def test_kills_at_random_moments_leave_the_energies_right(case, tmp_path, tight):
    """TORCC_KILLS (for each of the two tolerances) and TORCC_SEED make a long run of it."""
    dice = random.Random(int(os.environ.get("TORCC_SEED", "1")) * 2 + tight)
    wanted, kills, torn, worst = int(os.environ.get("TORCC_KILLS", "3")), 0, 0, 0.0
    keys = {"method": "ccsd(t)", "checkpoint_interval": "0s", **(TIGHT if tight else {})}
    path = case(WATER_DIMER).path
    exact = launch(write_job(tmp_path, path, "exact", method="ccsd(t)", checkpoint="off", **TIGHT))
    exact.expect_energies(case(WATER_DIMER).energies(), 2e-9)
    whole = launch(write_job(tmp_path, path, "whole", **keys), ranks=2)
    seconds = whole.results["provenance"]["wall_time"]
    while kills < wanted:
        folder = tmp_path / f"after{kills}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        job, kills_before = write_job(folder, path, **keys), kills
        while True:
            ranks = dice.randint(1, 3)
            with start(
                job, ranks=ranks, threads=dice.randint(1, 3 - ranks // 2), separate_nodes=dice.random() < 0.3
            ) as running:
                if kills == wanted or not strike(running, folder, dice, seconds):
                    outcome = running.finish().expect_energies(exact.energies, 1e-9 if tight else 1e-7)
                    break
            kills += 1
            torn += any(folder.glob("*.partial"))
        assert not list(folder.glob("*.damaged")), "a kill damaged the checkpoint"
        assert iterations(outcome) <= iterations(whole) + kills - kills_before
        worst = max(worst, *(abs(outcome.energies[name] - exact.energies[name]) for name in exact.energies))
    print(f"{kills} kills, {torn} with a write torn; largest error {worst:.1e} Eh")
