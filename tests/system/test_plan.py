"""The plan is true: its operations are those executed, and its memory bounds the peak."""

import contextlib
import os
import re
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest

from molecules import NITROGEN, WATER
from program import EXECUTABLE, launch, start, write_job

MIB = 1 << 20
FEW_NATURAL_ORBITALS = 1e-6


def write_model(path: Path, occupied: int, virtual: int, auxiliary: int, *, factors: bool = True) -> Path:
    """A weakly correlated Hamiltonian of any size. Without `factors`, those are declared but take no room."""
    orbitals = occupied + virtual
    shape = (auxiliary, orbitals * (orbitals + 1) // 2)
    with h5py.File(path, "w") as file:
        file.attrs.update(format="torcc-hamiltonian", version=1, reference="rhf", reference_energy=0.0)
        file["alpha/fock"] = np.diag(np.r_[np.linspace(-2, -1, occupied), np.linspace(1, 4, virtual)])
        file["alpha/occupation"] = (np.arange(orbitals) < occupied).astype(int)
        values = np.random.default_rng(1).normal(scale=0.002, size=shape) if factors else None
        file.create_dataset("alpha/factors", shape, "f8", values, chunks=None if factors else (1, shape[1]))
    return path


def with_peak(job: Path, *flags, ranks: int, **layout):
    """The outcome, and the most that was resident: the kernel's record for one rank, samples for several."""
    peak = 0
    with start(job, *flags, ranks=ranks, **layout) as running:

        def sample() -> bool:
            nonlocal peak
            with contextlib.suppress(psutil.Error, OSError, TypeError):
                workers = running.ranks()
                peak = max(peak, sum(worker.memory_full_info().pss for worker in workers))
                for worker in workers:
                    status = Path(f"/proc/{worker.pid}/status").read_text()
                    peak = max(peak, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10)
            return running.launcher.returncode is not None

        running.wait_until(sample)
        return running.finish(), peak


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "model.h5", 8, 90, 120)


@pytest.mark.parametrize(("ranks", "threads"), [(1, 2), (2, 1)])
def test_the_plan_bounds_the_peak_closely(model, tmp_path, ranks, threads):
    job = write_job(tmp_path, model, method="ccsd(t)")
    plan = launch(job, "--ranks", ranks, "--ranks-per-node", ranks, command="plan", threads=threads).expect_status(0)
    outcome, peak = with_peak(job, ranks=ranks, threads=threads)
    assert outcome.expect_status(0).extras["memory_planned_bytes"] == plan.extras["memory_planned_bytes"]
    assert 0.75 <= peak / plan.extras["memory_planned_bytes"] <= 1
    assert outcome.extras["iterations"][1]["flops"] == plan.extras["plan"]["iteration_flops"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_memory_that_a_refusal_names_is_enough_and_holds(model, tmp_path, ranks):
    job = write_job(tmp_path, model, checkpoint="off", storage="memory")
    roomy = launch(job, ranks=ranks).expect_status(0)
    refused = launch(job, "--memory", "5MiB", ranks=ranks).expect_status(4, "memory")
    assert refused.extras["status"] == "does-not-fit"
    assert refused.extras["flops"] == 0
    floor = int(re.search(r"at least (\d+)MiB", refused.message)[1])
    launch(job, "--memory", f"{floor - 1}MiB", ranks=ranks).expect_status(4)

    tight, peak = with_peak(job, "--memory", f"{floor}MiB", ranks=ranks)
    tight.expect_energies(roomy.energies)
    assert peak <= tight.extras["memory_planned_bytes"] <= floor * MIB
    assert (roomy.extras["diis_size"], tight.extras["diis_size"]) == (8, 3)
    assert tight.extras["plan"]["iteration_flops"] > roomy.extras["plan"]["iteration_flops"]
    assert tight.extras["flops"] == pytest.approx(tight.extras["flops_predicted"], rel=1e-12)


def floors_of(job: Path) -> dict[str, int]:
    stages = launch(job, "--results", "plan.json", command="plan", results=job.with_name("plan.json")).extras["plan"][
        "stages"
    ]
    return {stage["name"]: stage["floor_bytes"] for stage in stages}


def test_a_finished_job_needs_no_memory_for_its_stages(model, tmp_path):
    job = write_job(tmp_path, model, storage="memory")
    below = ("--memory", f"{floors_of(job)['CCSD'] - 2 * MIB}B")
    launch(job, *below, ranks=1).expect_status(4, "CCSD")
    finished = launch(job, ranks=1).expect_status(0)
    assert launch(job, *below, ranks=1).expect_status(0).properties == finished.properties
    tighter = launch(job, *below, "--amplitude-tolerance", "1e-12", ranks=1)
    tighter.expect_status(4, "CCSD")
    launch(job, "--memory", "5MiB", ranks=1).expect_status(4, "CCSD")  # What it names must do for the whole job.


def test_a_job_goes_to_disk_only_if_it_does_not_fit_in_memory(model, tmp_path):
    job = write_job(tmp_path, model, checkpoint="off", scratch=".")
    floor = floors_of(job)["CCSD"]
    in_memory = launch(job, "--memory", f"{floor + MIB}B", ranks=1).expect_status(0)
    on_disk = launch(job, "--memory", f"{floor - MIB}B", ranks=1)
    if "lies in memory" in on_disk.output:
        pytest.skip("the temporary folder is not on a disk")
    on_disk.expect_energies(in_memory.energies)
    assert (in_memory.extras["storage"], on_disk.extras["storage"]) == ("memory", "disk")
    assert in_memory.extras["traffic"]["disk_read_bytes"] == 0 < on_disk.extras["traffic"]["disk_read_bytes"]


def test_natural_orbitals_that_fit_in_memory_stay_there(model, tmp_path):
    job = write_job(tmp_path, model, checkpoint="off", scratch=".")
    below = ("--memory", f"{floors_of(job)['CCSD'] - MIB}B")
    roomy = launch(job, "--fno-threshold", FEW_NATURAL_ORBITALS, ranks=1).expect_status(0)
    assert 0 < roomy.extras["orbitals"]["virtual"] < 60
    tight = launch(job, "--fno-threshold", FEW_NATURAL_ORBITALS, *below, ranks=1).expect_energies(roomy.energies)
    assert tight.extras["storage"] == "memory"


@pytest.mark.parametrize("tiles", ["small", "large"])
def test_tiles_change_no_energy(case, tmp_path, tiles):
    nitrogen = case(NITROGEN)
    job = write_job(tmp_path, nitrogen.path, method="ccsd(t)", tiles=tiles)
    assert launch(job, ranks=2).expect_energies(nitrogen.energies()).extras["tiles"] == tiles


def test_the_threads_back_end_refuses_several_ranks(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, backend="threads")
    launch(job, ranks=2).expect_status(2, "one rank", "rma")
    launch(job, "--ranks", "1,2", command="plan").expect_status(2, "one rank")


def test_the_traffic_of_an_iteration_is_predicted(model, tmp_path):
    job = write_job(tmp_path, model, precision="double", backend="rma", checkpoint="off")
    extras = launch(job, ranks=2, separate_nodes=True).expect_status(0).extras
    counted = [line for line in extras["profile"] if line["program"] == "residual"]
    predicted = [line for line in extras["plan"]["lines"] if line["program"] == "residual"]
    assert [line["text"] for line in counted] == [line["text"] for line in predicted]
    for name, factor in (("packed_bytes", 1.3), ("remote_bytes", 2), ("messages", 2)):
        # The first line, the ladder, assembles its integrals in the first iteration.
        ratio = sum(line[name] for line in predicted[1:]) / sum(line[name] / line["runs"] for line in counted[1:])
        assert 1 / factor < ratio < factor, name


def test_several_layouts_are_compared(tmp_path):
    job = write_job(
        tmp_path, write_model(tmp_path / "h.h5", 30, 200, 700, factors=False), memory="1GiB", storage="memory"
    )
    layout = ("--ranks-per-node", 1, "--threads", 4)
    outcome = launch(job, "--ranks", "1,64,16", *layout, "--node-watts", 500, command="plan").expect_status(0)
    alone, many, few = outcome.extras["plan"]["layouts"]
    assert (alone["fits"], "seconds" in alone) == (False, False)
    assert (many["fastest"], many["cheapest"], few["fastest"], few["cheapest"]) == (True, False, False, True)
    assert many["seconds"] < few["seconds"] < 4 * many["seconds"]
    assert few["node_hours"] == pytest.approx(16 * few["seconds"] / 3600)
    assert few["joules"] == pytest.approx(500 * 3600 * few["node_hours"])
    assert (outcome.extras["ranks"], outcome.extras["plan"]["seconds"]) == (64, many["seconds"])
    assert re.search(r"does not fit\n +64 .*fastest\n +16 .*cheapest\n", outcome.output)
    launch(job, "--ranks", "1,2", *layout, "--memory", "200MiB", command="plan").expect_status(4, "such nodes")


def test_the_nodes_that_a_refusal_names_are_the_fewest(tmp_path):
    job = write_job(
        tmp_path, write_model(tmp_path / "h.h5", 30, 200, 700, factors=False), memory="1GiB", storage="memory"
    )

    def plan(nodes):
        return launch(job, "--ranks", 2 * nodes, "--ranks-per-node", 2, command="plan")

    refused = plan(1)
    fewest = refused.extras["plan"]["fewest_nodes"]
    refused.expect_status(4, f"{fewest} such nodes")
    plan(fewest - 1).expect_status(4)
    assert plan(fewest).expect_status(0).extras["memory_planned_bytes"] <= 1024 * MIB


def test_a_large_job_is_planned_without_its_factors(tmp_path):
    integrals = write_model(tmp_path / "h.h5", 150, 1500, 4500, factors=False)
    job = write_job(tmp_path, integrals, method="ccsd(t)", memory="256GiB")
    extras = launch(job, "--ranks", 4096, "--ranks-per-node", 8, command="plan").expect_status(0).extras
    assert 1 < extras["plan"]["fewest_nodes"] < extras["nodes"] == 512
    assert extras["plan"]["iteration_flops"] > 150**2 * 1500**4 / 2  # the ladder alone


def test_slurm_memory_is_the_default_ceiling(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, checkpoint="off")
    extras = launch(job, env={"SLURM_MEM_PER_CPU": "200", "SLURM_CPUS_ON_NODE": "2"}).expect_status(0).extras
    assert 360 * MIB < extras["memory_limit_bytes"] <= 400 * MIB
    launch(job, env={"SLURM_MEM_PER_NODE": "10"}).expect_status(4, "Slurm")


def test_ranks_share_the_cores(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path, method="mp2", checkpoint="off")
    alone, shared = (launch(job, ranks=ranks, env={"OMP_NUM_THREADS": None}).extras["threads"] for ranks in (1, 2))
    assert alone <= len(os.sched_getaffinity(0))
    assert shared == max(1, alone // 2)


def test_operations_are_predicted_with_symmetry(case, tmp_path):
    job = write_job(tmp_path, case(NITROGEN).path, precision="double", method="ccsd(t)")
    for stage in launch(job, ranks=2).expect_status(0).extras["stages"][1:]:
        assert stage["flops"] - stage["flops_unplanned"] == pytest.approx(stage["flops_predicted"], rel=1e-12), stage[
            "name"
        ]


def test_a_plan_keeps_the_results_of_a_finished_run(case, tmp_path):
    job = write_job(tmp_path, case(WATER).path)
    finished = launch(job).expect_status(0)
    assert launch(job, command="plan").expect_status(0).results == finished.results
    assert (tmp_path / "job.plan.json").exists()


def test_memory_refused_to_one_rank_ends_the_whole_job(tmp_path):
    job = write_job(tmp_path, write_model(tmp_path / "h.h5", 4, 200, 20), checkpoint="off", precision="double")
    starved = (":", "-n", 1, "prlimit", f"--data={700 * MIB}", EXECUTABLE, "run", job.name)
    outcome = launch(job, *starved, ranks=1, separate_nodes=True, limit=60)
    assert outcome.status != 0
    assert outcome.extras["status"] == "failed"
    assert "rank 1: the system refused memory" in outcome.message
