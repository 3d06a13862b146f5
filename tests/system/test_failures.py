"""Each failure gives one message and its status, on any rank count, and destroys nothing."""

import os
import shutil

import h5py
import numpy as np
import pytest

from molecules import WATER
from program import launch, start, torcc, write_job


@pytest.fixture
def water(case, tmp_path):
    return shutil.copy(case(WATER).path, tmp_path / "water.h5")


def fails(job, status, *naming, ranks=2, **layout):
    outcome = launch(job, ranks=ranks, limit=30, **layout).expect_status(status, *naming)
    assert outcome.output.count("torcc: error:") == 1, outcome.output
    assert outcome.results.get("success") is not True
    assert "return_result" not in outcome.results
    return outcome


def change(path, name, function):
    with h5py.File(path, "r+") as file:
        values = function(file[name][()])
        del file[name]
        file[name] = values


def with_last(value):
    return lambda values: np.append(values.flat[:-1], value).reshape(values.shape)


@pytest.mark.parametrize(
    ("damage", "naming"),
    [
        (lambda path: path.unlink(), "water.h5"),
        (lambda path: os.truncate(path, 9000), "water.h5"),
        (lambda path: change(path, "alpha/factors", with_last(np.nan)), "factors"),
        (lambda path: change(path, "alpha/factors", lambda values: values[:, 1:]), "factors"),
        (lambda path: change(path, "alpha/fock", lambda values: values + np.tri(len(values), k=-1)), "fock"),
        (lambda path: change(path, "alpha/occupation", with_last(2)), "occupation"),
    ],
    ids=["missing", "cut", "nan", "shape", "asymmetric", "occupation"],
)
def test_bad_integrals(water, tmp_path, damage, naming):
    damage(water)
    assert fails(write_job(tmp_path, water), 2, naming, ranks=3, separate_nodes=True).extras["status"] == "bad-input"


@pytest.mark.parametrize(
    ("settings", "naming"),
    [({"max_iteratons": 5}, "max-iterations"), ({"frozen_core": 6}, "frozen-core"), ({"guess": "gone.h5"}, "gone.h5")],
)
def test_a_bad_key_replaces_an_earlier_success(water, tmp_path, settings, naming):
    launch(write_job(tmp_path, water, checkpoint="off")).expect_status(0)
    assert fails(write_job(tmp_path, water, **settings), 2, naming).results["success"] is False


def test_a_killed_job_leaves_no_earlier_success(water, tmp_path):
    job = write_job(tmp_path, water, checkpoint="off")
    launch(job).expect_status(0)
    with start(job, "--level-shift", 10, "--diis-size", 0, "--max-iterations", 100000) as running:
        running.wait_for_output("Set-up")
        running.kill()
        outcome = running.finish()
    assert (outcome.results["success"], outcome.extras["status"]) == (False, "failed")


@pytest.mark.parametrize(
    "settings",
    [
        {"results": "water.h5"},
        {"results": "./job.ini"},
        {"results": "link"},
        {"results": "notes.txt"},
        {"results": "."},
        {"results": "same", "checkpoint": "same"},
        {"checkpoint": "link"},
        {"checkpoint": "job.ini"},
        {"checkpoint": "notes.txt", "guess": "notes.txt"},
        {"results": "gone/job.json"},
    ],
    ids=str,
)
def test_outputs_never_replace_inputs(water, tmp_path, settings):
    (tmp_path / "link").symlink_to(water)
    (tmp_path / "notes.txt").write_text("mine")
    job = write_job(tmp_path, water, **settings)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    fails(job, 2, next(iter(settings)), ranks=None)
    assert {path: path.read_bytes() for path in before} == before


def test_a_missing_job_file_leaves_nothing_behind(tmp_path):
    fails(tmp_path / "job.ini", 2, "cannot read the job file job.ini")
    assert not list(tmp_path.iterdir())


def test_results_are_valid_json_whatever_the_bytes(tmp_path):
    job = tmp_path / "job.ini"
    job.write_bytes(b'integrals = caf\xe9\\"\x01.h5\n')
    assert fails(job, 2, "caf").extras["integrals"] == 'caf\ufffd\\"\x01.h5'


def test_another_mpi_launcher_is_refused(water, tmp_path):
    job = write_job(tmp_path, water)
    fails(job, 2, "mpiexec.mpich", ranks=None, env={"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "0"})
    other = launch(job, env={"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "1"})
    assert (other.status, other.output) == (2, "")
    launch(job, ranks=1, env={"SLURM_STEP_NUM_TASKS": "4"}).expect_status(0)


def test_running_out_of_iterations_presents_no_energy(water, tmp_path):
    outcome = fails(write_job(tmp_path, water, max_iterations=2), 3, "max-iterations")
    assert outcome.properties["ccsd_iterations"] == len(outcome.extras["iterations"]) == 2
    assert "ccsd" not in outcome.energies


def test_divergence_stops_early(water, tmp_path):
    change(water, "alpha/factors", lambda values: 4 * values)
    outcome = fails(write_job(tmp_path, water, diis_size=0), 3, "diverged", "level-shift")
    assert outcome.properties["ccsd_iterations"] < 20
    assert "ccsd" not in outcome.energies


def test_help_and_version():
    assert torcc("--help", ranks=2).expect_status(0).output.count("--frozen-core") == 1
    assert torcc("--version").expect_status(0).output.startswith("torcc ")
    torcc().expect_status(2, "--help")
