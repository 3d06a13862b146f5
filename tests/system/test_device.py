"""Whole jobs with `device = cuda`, on the device of host memory. tools/gpu-check runs such jobs on a GPU."""

import os
import re
import subprocess

import pytest

from molecules import AMINO_ROHF, AMINO_UHF, WATER
from program import EXECUTABLE, ROOT, launch, torcc, write_job

STAND_IN = {"TORCC_TEST_DEVICE": "1"}
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}
TIGHT = {"method": "ccsd(t)", "energy_tolerance": 1e-10, "amplitude_tolerance": 1e-8, "checkpoint": "off"}


@pytest.mark.parametrize(
    ("molecule", "precision", "ranks", "apart"),
    [
        (WATER, "double", None, False),
        (WATER, "mixed", 2, True),
        (AMINO_UHF, "double", 2, False),
        (AMINO_ROHF, "mixed", None, False),
    ],
)
def test_energies_are_the_cpus(case, tmp_path, molecule, precision, ranks, apart):
    job = write_job(tmp_path, case(molecule).path, precision=precision, **TIGHT)
    on_cpu = launch(job).expect_status(0)
    outcome = launch(job, "--device", "cuda", ranks=ranks, separate_nodes=apart, env=STAND_IN)
    outcome.expect_energies(on_cpu.energies, {"double": 1e-9, "mixed": 2e-8}[precision])
    assert (on_cpu.extras["device"], outcome.extras["device"]) == ("cpu", "cuda")
    assert outcome.extras["traffic"]["device_bytes"] > 0


def test_memory_below_the_data_streams_it(tmp_path):
    job = write_job(tmp_path, ROOT / "input/water.h5", precision="double", **TIGHT | {"method": "ccsd"})
    on_cpu = launch(job).expect_status(0)
    roomy = launch(job, "--device", "cuda", env=STAND_IN).expect_energies(on_cpu.energies, 1e-9)
    capped = launch(job, "--device", "cuda", "--device-memory", "1MiB", env=STAND_IN)
    capped.expect_energies(on_cpu.energies, 1e-9)
    assert capped.extras["traffic"]["device_bytes"] > 1.5 * roomy.extras["traffic"]["device_bytes"]


def test_too_little_memory_is_refused_with_what_will_do(tmp_path):
    job = write_job(tmp_path, ROOT / "input/water.h5", method="ccsd(t)", device="cuda", checkpoint="off")
    refused = launch(job, "--device-memory", "300KiB", ranks=2, env=STAND_IN).expect_status(4, "device-memory")
    assert "MP2\n" not in refused.output
    torcc("plan", job, "--device-memory", "300KiB").expect_status(4, "device-memory")
    launch(job, "--device-memory", re.search(r"needs (\d+MiB)", refused.message)[1], env=STAND_IN).expect_status(0)


def test_a_checkpoint_passes_between_devices(case, tmp_path):
    water = case(WATER)
    job = write_job(tmp_path, water.path, method="ccsd(t)")
    launch(job, "--device", "cuda", "--max-iterations", "3", env=STAND_IN).expect_status(3)
    launch(job, "--max-iterations", "5").expect_status(3)
    outcome = launch(job, "--device", "cuda", ranks=2, env=STAND_IN).expect_energies(water.energies())
    assert outcome.extras["resumed_iterations"] == 5


def test_without_a_gpu_cuda_is_refused_and_auto_is_the_cpu(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, method="mp2", checkpoint="off")
    launch(job, "--device", "cuda", ranks=2, env=NO_GPU).expect_status(2, "device = cuda, but", "device = cpu")
    assert launch(job, "--device", "auto", env=STAND_IN).expect_status(0).extras["device"] == "cpu"


def test_the_gpu_check_passes_only_on_a_gpu(tmp_path):
    def check(env: dict[str, str], *words: str) -> subprocess.CompletedProcess:
        command = [ROOT / "tools/gpu-check", "--folder", tmp_path, *words]
        env = {**os.environ, "TORCC": str(EXECUTABLE), **env}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    assert "FAIL  a real GPU: status 2" in check(NO_GPU).stderr
    ended = check(STAND_IN, "--parts", "molecules", "speed", "--timed", "3", "8", "10")
    assert ended.returncode == 1
    assert re.findall(r"FAIL  ([^:]+)", ended.stdout) == ["a real GPU", "speed of CCSD", "speed of (T)"]
    assert ended.stdout.count("pass  ") == 4


def test_the_job_script_asks_for_a_rank_on_each_gpu(tmp_path):
    (tmp_path / "sbatch").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "sbatch").chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "TORCC_GPUS": "2"}
    command = [ROOT / "jobscripts/slurm-gpu.sh", "--nodes=3", "my job.ini", "--seed", "5"]
    words = subprocess.check_output(command, env=env, text=True).splitlines()
    assert {"--gpus-per-node=2", "--ntasks-per-node=2", "--nodes=3"} <= set(words[:-6])
    assert words[-6:] == [str(ROOT / "jobscripts/slurm.sh"), "my job.ini", "--device", "cuda", "--seed", "5"]
