"""The simulated scaling study, on tiny tori."""

import json
import subprocess
import sys

import pytest

from program import EXECUTABLE, ROOT

SIMULATOR = EXECUTABLE.with_name("torcc-simulate")
SMALL = ["--occupied", "12", "--virtual", "64", "--auxiliary", "150", "--flops", "1e11"]

pytestmark = pytest.mark.skipif(not SIMULATOR.exists(), reason="built without SimGrid")


def study(folder, *flags):
    command = [sys.executable, ROOT / "tools/scaling/study.py", folder, "--program", SIMULATOR]
    command += ["--tori", "2x2,4x4", "--largest", "4x4x4", "--", *SMALL, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_the_study_gives_its_tables_and_its_plot(tmp_path):
    run = study(tmp_path)
    assert run.returncode == 0, run.stderr
    assert "| Parallel efficiency | 100.0% |" in run.stdout
    assert "64 nodes" in run.stdout
    assert "Simulated" in (tmp_path / "scaling.svg").read_text()
    embedded, shuffled = (json.loads((tmp_path / f"4x4-{kind}.json").read_text()) for kind in ("embedded", "random"))
    for stage in ("ccsd", "triples"):
        ours, theirs = embedded[stage]["simulated"], shuffled[stage]["simulated"]
        assert ours["bytes"] == theirs["bytes"]
        assert ours["hop_bytes"] < theirs["hop_bytes"]


def test_the_study_says_when_nodes_are_too_small(tmp_path):
    run = study(tmp_path, "--memory", "1MB")
    assert run.returncode != 0
    assert "too little memory" in run.stderr


@pytest.mark.parametrize(
    ("flag", "value"), [("--torus", "64x64x64"), ("--memory", "256"), ("--virtual", "0"), ("--latency", "nan")]
)
def test_a_bad_value_is_named(flag, value):
    run = subprocess.run([SIMULATOR, flag, value], capture_output=True, text=True, timeout=10)
    assert run.returncode == 2
    assert flag in run.stderr
