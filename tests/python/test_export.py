"""Hamiltonian files against PySCF's own integrals."""

import itertools
import json
import tracemalloc
from dataclasses import replace

import h5py
import numpy as np
import pytest
from pyscf import ao2mo, df, gto, scf
from scipy.spatial.transform import Rotation

from molecules import AMINO_ROHF, AMINO_UHF, NITROGEN, WATER
from torcc import InputError, arrays, export_pyscf
from torcc.repulsion import Repulsion


def read(path, name):
    with h5py.File(path) as file:
        return file[name][()] if name in file else file.attrs.get(name)


def forbidden_integrals(path):
    irreps, factors = read(path, "alpha/irrep"), read(path, "alpha/factors")
    p, q = np.tril_indices(irreps.size)
    pairs = irreps[p] ^ irreps[q]
    return (factors.T @ factors)[pairs[:, None] != pairs]


def orbitals_by_spin(solver):
    spins = solver.to_uhf()
    return list(zip(("alpha", "beta"), spins.mo_coeff, spins.mo_occ, spins.get_fock(), strict=True))


@pytest.mark.parametrize("molecule", [AMINO_UHF, AMINO_ROHF, WATER, NITROGEN], ids=["uhf", "rohf", "rhf", "d2h"])
def test_file_holds_the_mean_field_and_its_integrals(case, molecule):
    made = case(molecule)
    spins = orbitals_by_spin(made.mean_field)[: 1 if molecule.reference == "rhf" else 2]
    assert read(made.path, "reference") == molecule.reference
    assert read(made.path, "reference_energy") == pytest.approx(made.mean_field.e_tot, abs=1e-10)
    for name, orbitals, occupation, fock in spins:
        assert abs(read(made.path, f"{name}/fock") - orbitals.T @ fock @ orbitals).max() < 1e-9
        assert list(read(made.path, f"{name}/occupation")) == list(occupation)
    for (left, p, *_), (right, r, *_) in itertools.combinations_with_replacement(spins, 2):
        found = read(made.path, f"{left}/factors").T @ read(made.path, f"{right}/factors")
        assert abs(found - ao2mo.general(made.mean_field.mol, (p, p, r, r))).max() < 1e-8


@pytest.mark.parametrize(("tolerance", "block"), [(1e-3, 1 << 21), (1e-6, 1 << 21), (1e-6, 5000), (1e-10, 20000)])
@pytest.mark.parametrize("symmetry", [False, True])
def test_no_integral_is_off_by_more_than_the_tolerance(tmp_path, monkeypatch, tolerance, block, symmetry):
    monkeypatch.setattr(arrays, "SMALLEST_BLOCK", block)
    solver = scf.RHF(gto.M(atom=WATER.atoms, basis="cc-pvdz", symmetry=symmetry, verbose=0)).run()
    export_pyscf(solver, tmp_path / "h.h5", cholesky_tolerance=tolerance)
    factors, back = read(tmp_path / "h.h5", "alpha/factors"), np.linalg.inv(solver.mo_coeff)
    error = abs(ao2mo.full(factors.T @ factors, back) - solver.mol.intor("int2e", aosym="s4")).max()
    assert tolerance / 100 < error < tolerance * 1.001


@pytest.mark.parametrize("cartesian", [False, True])
def test_loose_factors_keep_the_symmetry_in_any_orientation(tmp_path, cartesian):
    water = gto.M(atom=WATER.atoms, basis="6-31g*", cart=cartesian, verbose=0)
    water.set_geom_(Rotation.random(random_state=1).apply(water.atom_coords()) + 1, unit="bohr", symmetry=True)
    solver = scf.RHF(water).run()
    export_pyscf(solver, tmp_path / "h.h5", cholesky_tolerance=1e-3)
    assert list(read(tmp_path / "h.h5", "alpha/irrep")) == list(solver.get_orbsym())
    assert abs(forbidden_integrals(tmp_path / "h.h5")).max() < 1e-10


@pytest.mark.parametrize("atoms", ["Ne 0 0 0", "H 0 0 0; F 0 0 0.92", "N 0 0 0; N 0 0 1.1"])
def test_infinite_groups_give_irreps_of_their_subgroup(tmp_path, atoms):
    export_pyscf(scf.RHF(gto.M(atom=atoms, basis="cc-pvdz", symmetry=True, verbose=0)).run(), tmp_path / "h.h5")
    assert len(set(read(tmp_path / "h.h5", "alpha/irrep"))) >= 4
    assert abs(forbidden_integrals(tmp_path / "h.h5")).max() < 1e-10


def test_nearly_symmetric_geometry_gets_no_irreps(tmp_path, caplog):
    water = gto.M(atom="O 0 0 0; H 0 0.757 0.586; H 0 -0.757001 0.586", symmetry="C2v", verbose=0)
    export_pyscf(scf.RHF(water).run(), tmp_path / "h.h5")
    assert read(tmp_path / "h.h5", "alpha/irrep") is None
    assert "nearly symmetric" in caplog.text


def test_fitted_factors_are_those_of_the_named_set(case):
    made = case(replace(WATER, fitting="cc-pvdz-ri"))
    factors = read(made.path, "alpha/factors")
    expected = df.DF(made.mean_field.mol, "cc-pvdz-ri").ao2mo(made.mean_field.mo_coeff)
    assert abs(factors.T @ factors - expected).max() < 1e-11
    assert read(made.path, "approximation") == "density fitting, cc-pvdz-ri"
    assert json.loads(read(made.path, "provenance"))["basis"] == "6-31g"


@pytest.mark.parametrize("fitting", [None, "auto"])
def test_export_takes_no_more_memory_than_a_direct_scf(tmp_path, monkeypatch, fitting):
    """Both grow as the square of the basis, once the blocks are past their smallest size."""

    def peak(work):
        tracemalloc.start()
        work()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    monkeypatch.setattr(arrays, "SMALLEST_BLOCK", 0)
    chain = gto.M(atom=[("He", (0, 0, 2.5 * i)) for i in range(8)], basis="cc-pvtz", verbose=0)
    solver = scf.RHF(chain).set(max_memory=0, conv_tol=1e-13)
    solver.copy().run(max_cycle=1)  # loads modules
    during_scf = peak(solver.kernel)
    during_export = peak(lambda: export_pyscf(solver, tmp_path / "h.h5", fitting=fitting))
    assert during_export < min(during_scf, (tmp_path / "h.h5").stat().st_size / 2)


def test_kohn_sham_orbitals_get_their_hartree_fock_energy(tmp_path):
    water = gto.M(atom=WATER.atoms, verbose=0)
    solver = water.RKS(xc="slater").run()
    export_pyscf(solver, tmp_path / "h.h5")
    assert read(tmp_path / "h.h5", "reference_energy") == pytest.approx(water.RHF().energy_tot(solver.make_rdm1()))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda m: scf.RHF(m).run(max_cycle=1), "not converged"),
        (lambda m: scf.GHF(m).run(), "GHF"),
        (lambda m: scf.RHF(m).run().MP2(), "MP2"),
        (lambda m: scf.RHF(m).smearing(sigma=0.3).run(), "fractional"),
        (lambda m: (s := scf.RHF(m).run()).set(mo_coeff=s.mo_coeff * 1j), "complex"),
        (lambda m: (s := scf.RHF(m).run()).set(mo_coeff=s.mo_coeff * 1.01), "orthonormal"),
    ],
)
def test_unusable_mean_field_is_refused(tmp_path, make, cause):
    with pytest.raises(InputError, match=cause):
        export_pyscf(make(gto.M(atom=WATER.atoms, verbose=0)), tmp_path / "h.h5")
    assert not list(tmp_path.iterdir())


def test_interrupted_export_keeps_the_old_file(tmp_path, case, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path, made = tmp_path / "h.h5", case(WATER)
    path.write_bytes(made.path.read_bytes())
    monkeypatch.setattr(Repulsion, "columns", interrupt)
    with pytest.raises(KeyboardInterrupt):
        export_pyscf(made.mean_field, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == made.path.read_bytes()


def test_expected_energies_agree_with_published_ones(case):
    """Hydrogen fluoride, and the ROHF cation of BH3, from QCEngine's standard suite."""
    fluoride = replace(NITROGEN, atoms="H 0 0 0; F 0 0 0.917")
    atoms = "B 0 0 0.10369114; H 0 0 -1.13269886; H 0 -0.37149 3.0; H 0 0.37149 3.0"
    cation = replace(AMINO_ROHF, atoms=atoms, basis="cc-pvdz", charge=1)
    for found, ccsd, triples in (
        (case(fluoride).energies(), -0.208743643, -0.0019363896542),
        (case(cation).energies(frozen=1), -0.082563103526, -0.000691982886),
    ):
        assert (found["ccsd"], found["triples"]) == pytest.approx((ccsd, triples), abs=2e-9)
