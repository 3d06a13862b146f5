"""torcc-prepare, as a user calls it."""

import json
import logging
import shlex
from pathlib import Path

import h5py
import pytest
from pyscf import gto, scf

from molecules import AMINO_UHF, WATER, WATER_DIMER, Molecule
from program import ROOT
from torcc.prepare import main

IODIDE = Molecule("I 0 0 0; H 0 0 1.61")


@pytest.fixture
def prepare(tmp_path, monkeypatch, caplog):
    """Gives the file's attributes, its provenance, and its alpha datasets."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(scf.hf, "overlap_zero_eigenvalue_threshold", 1e-6)  # restores what the command sets
    caplog.set_level(logging.INFO)

    def run(molecule: Molecule | str, flags: str) -> dict:
        Path("m.xyz").write_text(molecule if isinstance(molecule, str) else molecule.xyz())
        main(["m.xyz", *shlex.split(flags)])
        with h5py.File("m.h5") as file:
            datasets = {name: dataset[()] for name, dataset in file["alpha"].items()}
            return {**file.attrs, **json.loads(file.attrs["provenance"]), **datasets}

    return run


def test_defaults_give_the_shipped_input(prepare):
    made = prepare((ROOT / "input/water.xyz").read_text(), "--basis CC-pVDZ")
    assert (made["reference"], made["core_orbitals"], set(made["irrep"])) == ("rhf", 1, {0, 1, 2, 3})
    assert made["command"] == "torcc-prepare m.xyz --basis CC-pVDZ"
    with h5py.File(ROOT / "input/water.h5") as shipped:
        assert made["reference_energy"] == pytest.approx(shipped.attrs["reference_energy"], abs=1e-9)
        assert made["approximation"] == shipped.attrs["approximation"] == "Cholesky, tolerance 1e-06"
    assert Path("m.ini").read_text() == 'integrals = "m.h5"\nmethod = ccsd(t)\nfrozen-core = auto\n'
    assert sorted(path.name for path in Path().iterdir()) == ["m.h5", "m.ini", "m.xyz"]


def test_second_run_keeps_the_edited_job_file(prepare):
    prepare(WATER, "--basis sto-3g")
    Path("m.ini").write_text("mine")
    assert len(prepare(WATER, "--basis 6-31g")["fock"]) == 13
    assert Path("m.ini").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "basis", "ecp"),
    [
        ("--basis def2-svp", "def2-svp", "def2-svp"),
        ("--basis i=aug-cc-pvdz-pp --basis sto-3g", {"I": "aug-cc-pvdz-pp", "H": "sto-3g"}, "cc-pvdz-pp"),
    ],
)
def test_basis_brings_its_core_potential(prepare, flags, basis, ecp):
    made = prepare(IODIDE, flags)
    expected = gto.M(atom=IODIDE.atoms, basis=basis, ecp={"I": ecp}, verbose=0).RHF().run()
    assert made["reference_energy"] == pytest.approx(expected.e_tot, abs=1e-8)
    assert (made["occupation"].sum(), made["core_orbitals"]) == (13, 4)


def test_heavy_element_gets_its_published_fitting_set(prepare):
    made = prepare(IODIDE, "--basis def2-svp --fitting")
    assert made["approximation"] == "density fitting, I=def2-svp-rifit, H=def2-svp-ri"


def test_ghost_atoms_keep_functions_but_no_core(prepare):
    made = prepare(WATER_DIMER, "--basis sto-3g --ghost 4-5,6")
    assert (len(made["fock"]), made["occupation"].sum(), made["core_orbitals"]) == (14, 5, 1)


def test_flags_override_the_comment_line(prepare):
    made = prepare(WATER, "--basis sto-3g --charge 1 --multiplicity 2 --reference ROHF --symmetry off")
    assert (made["reference"], made["charge"], made["multiplicity"], "irrep" in made) == ("rohf", 1, 2, False)


def test_radical_reports_its_spin(prepare, caplog):
    assert prepare(AMINO_UHF, "--basis 6-31g")["spin_square"] == pytest.approx(0.757, abs=2e-3)
    assert "<S^2>: 0.75" in caplog.text
    assert "contamination" not in caplog.text


def test_instability_is_followed_out_of_the_point_group(prepare, caplog):
    stretched, flags = Molecule("H 0 0 0; H 0 0 3"), "--basis 6-31g --reference uhf"
    atoms = 2 * gto.M(atom="H", basis="6-31g", spin=1, verbose=0).UHF().kernel()
    assert prepare(stretched, flags)["reference_energy"] == pytest.approx(atoms, abs=1e-3)
    assert "breaks D2h" in caplog.text
    assert "contamination is high" in caplog.text
    assert prepare(stretched, f"{flags} --follow symmetric")["reference_energy"] > atoms + 0.1


def test_instability_that_pyscfs_own_analysis_misses_is_found(prepare):
    radical = Molecule("C 0 0 0; H 0 0 1.12", multiplicity=2)
    first, stable = (prepare(radical, f"--basis 6-31g --follow {how}")["reference_energy"] for how in ("none", "all"))
    assert stable < first - 2e-3


@pytest.mark.parametrize(
    ("atoms", "flags"),
    [
        ("H 0 0 0", "--basis cc-pvdz --multiplicity 2"),
        ("H 0 0 0; H 0 0 1.5", "--basis sto-3g --multiplicity 3"),
        ("H 0 0 0; H 0 0 1.5", "--basis 6-31g --multiplicity 3 --reference rohf"),
        ("He 0 0 0", "--basis sto-3g"),
        ("B 0 0 0", "--basis sto-3g --charge 4 --multiplicity 2"),
    ],
)
def test_empty_spaces_are_ordinary(prepare, atoms, flags):
    assert prepare(Molecule(atoms), flags)["core_orbitals"] == 0


def test_rounded_coordinates_keep_their_symmetry(prepare):
    made = prepare(Molecule("O 1 1 1; H 1.535621 1.535620 1.586504; H 0.464379 0.464379 1.586504"), "--basis sto-3g")
    assert set(made["irrep"]) == {0, 2, 3}


def test_near_linear_dependence_is_dropped(prepare, caplog):
    made = prepare(Molecule("H 0 0 0; H 0 0 0.3"), "--basis aug-cc-pvdz --overlap-threshold 1d-3")
    assert len(made["fock"]) < 18
    assert f"dropped {18 - len(made['fock'])} " in caplog.text


@pytest.mark.parametrize(
    ("molecule", "flags", "status", "cause"),
    [
        (WATER, "--basis cc-pvqq", 2, "no basis set 'cc-pvqq' for O"),
        (WATER, "--basis O=sto-3g", 2, "H has no basis set"),
        (WATER, "--basis Oo=sto-3g", 2, "'Oo' is not an element"),
        (WATER, "--basis sto-3g --basis 6-31g", 2, "both"),
        (WATER, "--basis ccecp-cc-pvdz", 2, "--ecp"),
        (WATER, "--basis sto-3g --ecp nonesuch", 2, "no core potential 'nonesuch'"),
        (WATER, "--basis sto-3g --fitting nonesuch", 2, "--fitting O=NAME"),
        (WATER, "--basis sto-3g --fitting --cholesky-tolerance 1e-5", 2, "not both"),
        (WATER, "--basis sto-3g --cholesky-tolerance 1", 2, "between"),
        (WATER, "--basis sto-3g --multiplicity 2", 2, "10 electrons cannot have multiplicity 2"),
        (WATER, "--basis sto-3g --multiplicity 3 --reference rhf", 2, "--reference uhf"),
        (WATER, "--basis sto-3g --charge 10", 2, "no electrons"),
        (WATER, "--basis sto-3g --charge 12", 2, "no electrons"),
        (WATER, "--basis sto-3g --charge -6", 2, "cannot hold"),
        (WATER, "--basis sto-3g --ghost 4", 2, "from 1 to 3"),
        (WATER, "--basis sto-3g -o m.xyz", 2, "left alone"),
        (WATER, "--basis sto-3g -o absent/h.h5", 2, "no folder absent"),
        (WATER, "--basis sto-3g -o h.ini", 2, "ends in .h5"),
        ("1\n\nLi 0 0 0\n", "--basis sto-3g", 2, "--multiplicity"),
        (IODIDE, "--basis cc-pvdz", 2, "--basis I=NAME"),
        (Molecule("H 0 0 0; H 0 0 0"), "--basis sto-3g", 2, "atoms 1 and 2"),
        (Molecule(";".join(f"Ne 0 0 {3 * z}" for z in range(200))), "--basis cc-pvtz", 2, "limit of 5000"),
        (Molecule("Fe 0 0 0; O 0 0 2.5"), "--basis sto-3g --scf-iterations 1", 3, "did not converge"),
    ],
)
def test_refusal_names_the_cause_and_writes_nothing(prepare, capsys, molecule, flags, status, cause):
    with pytest.raises(SystemExit) as ending:
        prepare(molecule, flags)
    assert ending.value.code == status
    assert cause in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["m.xyz"]
