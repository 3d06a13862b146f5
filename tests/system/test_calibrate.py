"""`torcc calibrate`, the file that it writes, and the energy that a job reports."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from calibration import write_rates
from molecules import WATER
from program import EXECUTABLE, MPIEXEC, launch, start, torcc, write_job
from torcc.benchmark import model

WRONG_GEMM = """
#define _GNU_SOURCE
#include <dlfcn.h>
typedef void Gemm(void*, void*, int*, int*, int*, void*, void*, void*, void*, void*, void*, REAL*, void*);
void NAME(void* ta, void* tb, int* m, int* n, int* k, void* alpha, void* a, void* lda, void* b, void* ldb, void* beta,
          REAL* c, void* ldc) {
  ((Gemm*)dlsym(RTLD_NEXT, "NAME"))(ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  if (*k > 400) c[*m - 1] += ERROR;
}
"""
# Handles are integers or pointers, depending on the library; a long passes either on.
SHIFTED_GET = """
int PMPI_Rget(void*, int, long, int, long, int, long, long, void*);
int MPI_Rget(void* to, int count, long type, int rank, long offset, int its_count, long its_type, long win, void* r) {
  return PMPI_Rget(to, count, type, rank, offset > 0 ? offset - 8 : 0, its_count, its_type, win, r);
}
"""


def preloading(source: str, folder: Path) -> dict[str, str]:
    if not (compiler := shutil.which("cc")):
        pytest.skip("there is no C compiler")
    library = folder / "fault.so"
    subprocess.run([compiler, "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


def test_a_calibration_is_written_and_jobs_take_it(case, tmp_path):
    outcome = torcc("calibrate", folder=tmp_path, ranks=2, separate_nodes=True).expect_status(0)
    assert "right between nodes" in outcome.output
    assert [path.name for path in tmp_path.iterdir()] == ["calibration.json"]
    rates = json.loads((tmp_path / "calibration.json").read_text())["rates"]
    assert {"flops", "flops_fp32", "memory_bytes_per_second", "link_bytes_per_second"} <= rates.keys()
    assert "disk_read_bytes_per_second" in rates or "The disk is not measured" in outcome.output

    water = case(WATER)
    job = write_job(tmp_path, water.path, calibration="calibration.json")
    assert launch(job, ranks=2).expect_energies(water.energies()).extras["calibration"] == "calibration.json"


@pytest.mark.parametrize(("name", "real", "error"), [("dgemm", "double", "1e-9"), ("sgemm", "float", "1e-2")])
def test_a_wrong_blas_fails_the_self_test(tmp_path, name, real, error):
    source = WRONG_GEMM.replace("NAME", f"{name}_").replace("REAL", real).replace("ERROR", error)
    torcc("calibrate", folder=tmp_path, env=preloading(source, tmp_path)).expect_status(1, name, "wrongly")
    assert not (tmp_path / "calibration.json").exists()


def test_shifted_gets_fail_the_self_test(tmp_path):
    outcome = torcc("calibrate", folder=tmp_path, ranks=2, separate_nodes=True, env=preloading(SHIFTED_GET, tmp_path))
    outcome.expect_status(1, "one-sided MPI is wrong", "a get")


def test_calibrate_overwrites_no_other_file(tmp_path):
    (tmp_path / "job.json").write_text('{"success": true}')
    torcc("calibrate", "-o", "job.json", folder=tmp_path).expect_status(2, "job.json", "in the way")
    torcc("calibrate", "-o", "nowhere/rates.json", folder=tmp_path).expect_status(2, "does not exist")
    assert (tmp_path / "job.json").read_text() == '{"success": true}'


def test_the_key_wins_over_the_environment(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path)
    slow = {"TORCC_CALIBRATION": str(write_rates(tmp_path / "slow.json", flops=1e6, flops_fp32=1e6))}
    plan = launch(job, command="plan", env=slow).expect_status(0).extras["plan"]
    assert plan["seconds"] == pytest.approx(plan["flops"] / 1e6, rel=0.01)
    assert launch(job, "--calibration", "off", command="plan", env=slow).extras["calibration"] == "off"
    launch(job, "--calibration", "job.ini", ranks=2, env=slow).expect_status(2, "job.ini", "JSON", "torcc calibrate")


def test_the_root_alone_needs_the_variable(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, method="mp2")
    others = (":", "-n", 1, "env", "-u", "TORCC_CALIBRATION", EXECUTABLE, "run", job.name)
    rates = str(write_rates(tmp_path / "rates.json", flops=1e10))
    outcome = launch(job, *others, ranks=1, env={"TORCC_CALIBRATION": rates}, limit=30)
    assert outcome.expect_status(0).extras["calibration"] == rates


def test_choices_do_not_vary_from_run_to_run(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, checkpoint="off")
    first, second = (launch(job, threads=2).expect_status(0) for _ in range(2))
    assert len(first.extras["plan"]["alternatives"]) > 1
    assert first.extras["plan"]["alternatives"] == second.extras["plan"]["alternatives"]
    assert first.properties == second.properties


def test_a_host_counts_its_energy_once(case, tmp_path):
    zone = tmp_path / "powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    for name, text in (("name", "package-0"), ("max_energy_range_uj", "9000000"), ("energy_uj", "7000000")):
        (zone / name).write_text(text)
    job = write_job(
        tmp_path, case(WATER).path, energy_tolerance=1e-14, amplitude_tolerance=1e-14, max_iterations=100000
    )
    with start(
        job,
        "--diis-size",
        0,
        "--level-shift",
        10,
        ranks=2,
        separate_nodes=True,
        env={"TORCC_POWERCAP": str(zone.parent)},
    ) as running:
        running.wait_for_output("Set-up")
        (zone / "energy_uj").write_text("1000000")
        running.ranks()[0].terminate()
        assert running.finish().extras["joules"] == pytest.approx(3)
    assert "joules" not in launch(job, "--method", "mp2", env={"TORCC_POWERCAP": str(tmp_path)}).extras


def test_the_check_of_the_model_runs_every_choice(tmp_path, capsys):
    programs = ["--torcc", str(EXECUTABLE), "--mpiexec", MPIEXEC, "--scratch", str(tmp_path)]
    model.main(["1x1", "--typical", "--sizes", "1", "--flops", "1e7", *programs, "-o", str(tmp_path / "runs.json")])
    (trial,) = json.loads((tmp_path / "runs.json").read_text())
    assert [run["choice"] for run in trial["fixed"]] == [
        *(f"rma {tiles} memory" for tiles in ("small", "medium", "large")),
        "rma medium disk",
    ]
    assert "of 4 predicted within 20%" in capsys.readouterr().out


def test_the_check_of_the_model_counts_misses():
    def trial(auto: float) -> model.Trial:
        fixed = [model.Run("best", 1.1, 1), model.Run("other", 1.5, 2)]
        return model.Trial(model.Layout.parse("2x1n"), next(model.problems(1, 1e9)), model.Run("", 1, auto), fixed)

    automatic, fixed, choices, _ = model.summary([trial(1.05), trial(1.5)])
    assert "1 of 2 predicted" in automatic
    assert "2 of 4 predicted" in fixed
    assert "in 1 of 2" in choices
    assert "worst 50%" in choices
