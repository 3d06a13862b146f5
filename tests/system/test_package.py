"""The Python package's commands together with the program."""

import json
from pathlib import Path

import pytest
from pyscf import gto, scf

from molecules import AMINO_UHF, WATER, WATER_DIMER, Molecule, pyscf_energies
from program import EXECUTABLE, MPIEXEC, ROOT, launch
from torcc import prepare
from torcc.benchmark import command as benchmark
from torcc.report import command as report


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


MONOMER = Molecule(WATER_DIMER.atoms.replace(";O", ";ghost-O").replace("H 1.68", "ghost-H 1.68"))


@pytest.mark.parametrize(
    ("molecule", "basis", "fitting", "frozen"),
    [
        (WATER, "cc-pvdz", "cc-pvdz-ri", 1),
        (AMINO_UHF, "6-31g", "cc-pvdz-ri", 1),
        (Molecule("I 0 0 0; H 0 0 1.61"), "def2-svp", "def2-svp-rifit", 4),
        (MONOMER, "6-31g", "cc-pvdz-ri", 1),
    ],
    ids=["closed shell", "radical", "core potential", "counterpoise"],
)
def test_two_commands_lead_from_xyz_to_pyscfs_energy(tmp_path, molecule, basis, fitting, frozen):
    Path("Molekül #1.xyz").write_text(molecule.xyz())
    prepare.main(["Molekül #1.xyz", "--basis", basis, "--fitting", fitting])
    ecp = {"I": basis} if "I" in molecule.atoms else {}
    plain = gto.M(atom=molecule.atoms, basis=basis, ecp=ecp, spin=molecule.multiplicity - 1, verbose=0)
    expected = pyscf_energies(scf.HF(plain).run(conv_tol=1e-12), frozen, fitting)
    outcome = launch(tmp_path / "Molekül #1.ini").expect_energies(expected)
    assert outcome.extras["orbitals"]["irreps"] > 1


def test_shipped_example_and_its_report(tmp_path, case):
    paths = [tmp_path / f"{ranks}.json" for ranks in (1, 2)]
    exact = case(Molecule(WATER.atoms, "cc-pvdz")).energies(frozen=1)
    for ranks, path in enumerate(paths, 1):
        outcome = launch(ROOT / "input/water.ini", "--checkpoint", "off", "--results", path, results=path, ranks=ranks)
        outcome.expect_energies(exact, tolerance=1e-6)
    report.main(list(map(str, paths)))
    page = Path("report.html").read_text()
    for part in ("Convergence", "Balance across ranks", "by equation line", "Speed-up over run 1"):
        assert part in page
    assert f"{outcome.results['return_result']:.9f}" in page


def test_benchmark_times_every_entrant_and_finds_the_same_energies(tmp_path):
    what = ["--basis", "6-31g", "--triples", "--precision", "mixed", "--peers", "pyscf:df"]
    where = ["--cores", "2", "--torcc", str(EXECUTABLE), "--mpiexec", MPIEXEC, "--scratch", str(tmp_path)]
    benchmark.main([str(ROOT / "input/water.xyz"), *what, *where])
    record = json.loads(Path("benchmark.json").read_text())
    layouts = ("2 x 1", "1 x 2", "1 x 1", "2 x 1, separate nodes")
    assert list(record["timings"]) == [*(f"torcc mixed, {layout}" for layout in layouts), "pyscf:df"]
    assert list(record["speed_ups"]) == ["mixed, over the fastest peer", "two nodes, over one thread"]
    assert record["problems"] == []
    assert [path.name for path in tmp_path.iterdir()] == ["benchmark.json"]
