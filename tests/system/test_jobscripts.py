"""The job scripts around the real program, with stand-ins for the queue's commands.

tests/slurm/loopback.sh runs the Slurm one under a real Slurm.
"""

import os
import subprocess

import pytest

from molecules import WATER
from program import EXECUTABLE, ROOT, write_job

STAND_INS = {
    "srun": 'shift 3; exec launcher "$@"',
    "mpiexec": 'shift 4; exec launcher "$@"',
    # Real launchers, too, can lose the exit status.
    "launcher": 'if [ -n "$STOP" ]; then echo \' "status": "stopped",\' >"my job.json"; else "$@"; fi; exit 0',
    "squeue": "echo 7 UNLIMITED",
    "qstat": "echo '    Resource_List.walltime = 08:09:00'",
    "scontrol": "touch resubmitted",
    "qsub": "touch resubmitted",
}


@pytest.fixture(params=["slurm.sh", "pbs.sh"])
def submit(request, tmp_path):
    """Returns the script's exit status, and whether it has put itself back in the queue."""
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "nodes").write_text("here\n")
    queue = {"SLURM_JOB_ID": "7", "PBS_JOBID": "7", "PBS_O_WORKDIR": str(tmp_path), "PBS_NODEFILE": "nodes"}

    def run(**variables: str) -> tuple[int, bool]:
        program = {"TORCC": str(EXECUTABLE), "MPIEXEC": "mpiexec", "JOB": "my job.ini"}
        env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", **queue, **program, **variables}
        (tmp_path / "resubmitted").unlink(missing_ok=True)
        ended = subprocess.run([ROOT / "jobscripts" / request.param, "my job.ini"], cwd=tmp_path, env=env, check=False)
        return ended.returncode, (tmp_path / "resubmitted").exists()

    return run


def test_only_a_stopped_job_is_resubmitted(case, tmp_path, submit):
    write_job(tmp_path, case(WATER).path, "my job", max_iterations=2)
    assert submit(STOP="yes") == (0, True)
    assert submit(TORCC="missing-program") == (1, False)
    assert submit() == (1, False)
    write_job(tmp_path, case(WATER).path, "my job")
    assert submit() == (0, False)


def test_a_job_that_stopped_before_it_had_results_is_resubmitted(tmp_path, submit):
    (tmp_path / "launcher").write_text("#!/bin/sh\nexit 75\n")
    assert submit() == (0, True)


def test_restarts_are_counted(submit):
    assert submit(STOP="yes", SLURM_RESTART_COUNT="100", TORCC_RESTARTS="100") == (75, False)
