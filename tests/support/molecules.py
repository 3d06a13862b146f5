"""Small molecules, their Hamiltonian files, and PySCF's energies on the same integrals."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from torcc import export_pyscf
from torcc.benchmark.pyscf_solver import pyscf_ccsd
from torcc.mean_field import solve_scf
from torcc.molecule import build_molecule, symmetrised
from torcc.xyz import parse_xyz


@dataclass(frozen=True)
class Molecule:
    """Vary one with `dataclasses.replace`."""

    atoms: str  # "O 0 0 0; H 0 0 1", in angstrom
    basis: str = "6-31g"
    reference: str = "rhf"
    charge: int = 0
    multiplicity: int = 1
    symmetry: bool = False
    fitting: str | None = None  # such as "cc-pvdz-ri"; None for exact integrals

    def xyz(self) -> str:
        rows = self.atoms.split(";")
        return "\n".join([str(len(rows)), f"{self.charge} {self.multiplicity}", *rows, ""])

    def mean_field(self):
        molecule = build_molecule(parse_xyz(self.xyz()), {"default": self.basis}, {})
        solver = solve_scf(symmetrised(molecule) if self.symmetry else molecule, self.reference, follow="none")
        return solver.run(solver.make_rdm1(), conv_tol=1e-12, conv_tol_grad=1e-9)


WATER = Molecule("O 0 0 0; H 0 0.757480611647 0.586504154273; H 0 -0.757480611647 0.586504154273")
WATER_DIMER = Molecule(
    "O -1.551007 -0.114520 0; H -1.934259 0.762503 0; H -0.599677 0.040712 0;"
    "O 1.350625 0.111469 0; H 1.680398 -0.373741 -0.758561; H 1.680398 -0.373741 0.758561",
    basis="cc-pvdz",
    fitting="cc-pvdz-ri",
)
NITROGEN = Molecule("N 0 0 0; N 0 0 1.098", basis="cc-pvdz", symmetry=True)
AMINO_UHF = Molecule("N 0 0 0; H 0 0.8036 0.6347; H 0 -0.8036 0.6347", reference="uhf", multiplicity=2)
AMINO_ROHF = Molecule(AMINO_UHF.atoms, reference="rohf", multiplicity=2, symmetry=True)


class Case:
    def __init__(self, molecule: Molecule, path: Path):
        self.molecule, self.path, self.mean_field = molecule, path, molecule.mean_field()
        tolerance = None if molecule.fitting else 1e-12
        export_pyscf(self.mean_field, path, fitting=molecule.fitting, cholesky_tolerance=tolerance)
        self._energies = {}

    def energies(self, frozen: int = 0) -> dict[str, float]:
        """`reference`, the correlation energies `mp2` and `ccsd`, and `triples`: (T) alone. Good to 1e-9 Eh."""
        if frozen not in self._energies:
            self._energies[frozen] = pyscf_energies(self.mean_field, frozen, self.molecule.fitting)
        return self._energies[frozen]


def pyscf_energies(mean_field, frozen: int, fitting: str | None) -> dict[str, float]:
    solver = pyscf_ccsd(mean_field, frozen, fitting).set(conv_tol=1e-11, conv_tol_normt=1e-8, max_cycle=200)
    integrals = solver.ao2mo()
    doubles, first_singles, _ = solver.init_amps(integrals)
    solver.kernel(eris=integrals)
    assert solver.converged
    singles = 0.0  # PySCF's MP2 leaves them out; only ROHF has any
    if isinstance(first_singles, tuple):
        for fock, amplitudes in zip(integrals.fock, first_singles, strict=True):
            singles += np.vdot(fock[: len(amplitudes), len(amplitudes) :], amplitudes)
    return {
        "reference": mean_field.e_tot,
        "mp2": doubles + singles,
        "ccsd": solver.e_corr,
        "triples": solver.ccsd_t(eris=integrals),
    }
