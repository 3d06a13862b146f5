"""FCIDUMPs that PySCF wrote, through the program."""

from dataclasses import replace

import numpy as np
import pytest
from pyscf.tools import fcidump

from molecules import AMINO_ROHF, WATER
from program import launch, torcc, write_job


def write_by_irrep(solved, path):
    mean_field = solved.mean_field
    irreps = mean_field.get_orbsym()
    order = np.argsort(irreps, kind="stable")
    fcidump.from_mo(mean_field.mol, str(path), np.asarray(mean_field.mo_coeff)[:, order], orbsym=irreps[order].tolist())
    return path


@pytest.mark.parametrize("molecule", [replace(WATER, symmetry=True), AMINO_ROHF], ids=["rhf", "rohf"])
def test_run_and_import_give_pyscfs_energies(case, tmp_path, molecule):
    dump = write_by_irrep(case(molecule), tmp_path / "FCIDUMP")
    torcc("import", dump, "-o", tmp_path / "H.h5").expect_status(0)
    for name, integrals in (("direct", dump), ("imported", tmp_path / "H.h5")):
        job = write_job(tmp_path, integrals, name, method="ccsd(t)", frozen_core=1)
        launch(job, ranks=2, separate_nodes=True).expect_energies(case(molecule).energies(frozen=1))


def test_a_checkpoint_serves_another_layout(case, tmp_path):
    job = write_job(tmp_path, write_by_irrep(case(AMINO_ROHF), tmp_path / "FCIDUMP"))
    launch(job, "--max-iterations", 3, ranks=1, threads=2).expect_status(3)
    resumed = launch(job, ranks=3).expect_status(0)
    assert resumed.extras["resumed_iterations"] == 3
    assert resumed.energies["ccsd"] == pytest.approx(case(AMINO_ROHF).energies()["ccsd"], abs=1e-7)
