"""Placement on a torus and `torcc bench`, through the program."""

import socket
from pathlib import Path

import pytest

from program import Outcome, torcc

SMALL = ("--occupied", 4, "--virtual", 19, "--auxiliary", 30)


def bench(folder: Path, *flags: object, **layout) -> Outcome:
    return torcc("bench", *flags, "--results", "out.json", folder=folder, results=folder / "out.json", **layout)


def energies(outcome: Outcome) -> list[float]:
    return [iteration["energy"] for iteration in outcome.expect_status(0).extras["iterations"]]


def test_bench_draws_the_same_hamiltonian_on_any_layout_and_another_from_another_seed(tmp_path: Path) -> None:
    flags = (*SMALL, "--precision", "double")
    alone = energies(bench(tmp_path, *flags))
    assert len(alone) == 3
    on_a_torus = bench(tmp_path, *flags, "--torus", "2x2", ranks=4, separate_nodes=True)
    assert energies(on_a_torus) == pytest.approx(alone, abs=1e-12)
    assert on_a_torus.extras["process_grid"] == [2, 2]
    assert energies(bench(tmp_path, *flags, "--seed", 2)) != pytest.approx(alone, rel=1e-4)
    assert [path.name for path in tmp_path.iterdir()] == ["out.json"]


@pytest.mark.parametrize("sizes", [(1, 1, 1), (12, 3, 2), (3, 40, 400)])
def test_the_synthetic_problem_converges(tmp_path: Path, sizes: tuple[int, int, int]) -> None:
    flags = ("--occupied", sizes[0], "--virtual", sizes[1], "--auxiliary", sizes[2], "--iterations", 30)
    assert bench(tmp_path, *flags).expect_status(0).properties["ccsd_correlation_energy"] < 0


def test_bench_reports_rates_and_no_result(tmp_path: Path) -> None:
    outcome = bench(tmp_path, *SMALL, "--method", "ccsd(t)").expect_status(0)
    assert "return_result" not in outcome.results
    ccsd, triples = (outcome.extras["bench"][name] for name in ("ccsd", "triples"))
    assert ccsd["seconds"] in [iteration["seconds"] for iteration in outcome.extras["iterations"][1:]]
    assert ccsd["flops"] / 3 < ccsd["useful_flops"] <= ccsd["flops"]
    assert triples["useful_flops"] == pytest.approx(2 * 4**3 * 19**3 * 23)
    for part in (ccsd, triples):
        assert part["predicted_seconds"] > 0
        assert part["share_of_gemm"] == pytest.approx(
            part["useful_flops"] / part["seconds"] / part["gemm_gflops"] / 1e9
        )


def test_bench_times_every_algorithm_and_marks_one_as_chosen(tmp_path: Path) -> None:
    flags = ("--collectives", "--torus", "2x2", "--memory", "64MiB")
    rows = bench(tmp_path, *flags, ranks=4, separate_nodes=True).expect_status(0).extras["bench"]["collectives"]
    assert {row["team"] for row in rows} == {"2", "2x2"}
    assert {row["algorithm"] for row in rows} == {"mpi", "tree", "necklaces", "edelman"}
    cases = sorted({(row["team"], row["operation"], row["block_bytes"]) for row in rows})
    assert sorted((row["team"], row["operation"], row["block_bytes"]) for row in rows if row["chosen"]) == cases
    assert len({operation for _, operation, _ in cases}) == 6


def test_a_map_places_the_nodes(tmp_path: Path) -> None:
    host = socket.gethostname()
    (tmp_path / "map").write_text(f"host,x,y\nelsewhere,0,0\n{host},1,7\n{host},1,1\n")
    layout = {"ranks": 2, "separate_nodes": True}
    outcome = bench(tmp_path, *SMALL, "--torus", "4x8", "--torus-map", "map", **layout).expect_status(0)
    assert "2 of the 32 nodes of torus 4x8; grid of ranks 2, neighbours 2.00 hops apart" in outcome.output
    bench(tmp_path, *SMALL, "--torus", "4x4", "--torus-map", "map", **layout).expect_status(2, "line 3", "0 to 3")
    bench(tmp_path, *SMALL, "--torus", "1", **layout).expect_status(2, "the job has 2")


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--occupied", 4), 2, "--auxiliary"),
        (("--collectives",), 2, "several ranks"),
        (("--occupied", 9000, "--virtual", 9000, "--auxiliary", 1), 2, "limit is 10000"),
        (
            ("--occupied", 40, "--virtual", 300, "--auxiliary", 900, "--memory", "300MiB", "--storage", "memory"),
            4,
            "300 MiB",
        ),
    ],
)
def test_bench_refuses(tmp_path: Path, flags: tuple, status: int, words: str) -> None:
    bench(tmp_path, *flags).expect_status(status, words)


def test_bench_keeps_the_results_of_a_job(tmp_path: Path) -> None:
    (tmp_path / "out.json").write_text('{"return_result": -76.0}')
    outcome = bench(tmp_path, *SMALL)
    assert outcome.status == 2
    assert outcome.results == {"return_result": -76.0}
