"""Times other programs' CCSD and (T). Their SCF is never counted."""

import json
import re
from pathlib import Path

import numpy as np

from torcc.basis import describe
from torcc.benchmark import pyscf_solver
from torcc.benchmark.timing import Case, Log, ProgramFailedError, Timing, run_logged
from torcc.fitting import fitting_sets

PEERS = ("pyscf:df", "pyscf:exact", "psi4:fnocc", "psi4:dfocc", "psi4:ccenergy")
SAME_INTEGRALS = "pyscf:df"

# The case comes as data, so that no name a user gave is ever read as code.
_PSI4_SCRIPT = """\
import json, pathlib
case = json.loads(pathlib.Path("case.json").read_text())
psi4.set_memory(case["bytes"])
psi4.geometry(case["geometry"])
psi4.set_options(case["options"])
psi4.energy(case["method"])
names = {"ccsd_energy": "CCSD CORRELATION ENERGY", "triples_energy": "(T) CORRECTION ENERGY"}
found = {key: psi4.variable(name) for key, name in names.items() if psi4.core.has_variable(name)}
pathlib.Path("figures.json").write_text(json.dumps(found))
"""


def _atoms(case: Case) -> list[tuple[str, list[float]]]:
    molecule = case.mean_field.mol
    return list(zip(molecule.elements, molecule.atom_coords().tolist(), strict=True))


def time_pyscf(case: Case, variant: str, python: str) -> Timing:
    molecule = case.mean_field.mol
    kept = {key: getattr(molecule, key) for key in ("basis", "ecp", "cart", "charge", "spin", "symmetry")}
    description = {
        "molecule": {**kept, "atom": _atoms(case), "unit": "bohr", "max_memory": case.megabytes, "verbose": 0},
        "reference": case.reference.upper(),
        "frozen": case.frozen,
        "auxiliary_basis": fitting_sets(molecule, "auto") if variant == "df" else None,
        "triples": case.triples,
    }
    with case.folder() as folder:
        (folder / "case.json").write_text(json.dumps(description))
        np.save(folder / "density.npy", case.mean_field.make_rdm1())
        run_logged([python, pyscf_solver.__file__], folder, case.cores, {"PYSCF_TMPDIR": str(folder)})
        return Timing(**json.loads((folder / "figures.json").read_text()))


def psi4_obstacle(case: Case, variant: str) -> str | None:
    """Why that solver cannot take this case."""
    if len(set(case.mean_field.mol.basis.values())) > 1:
        return "it is only given one basis set for all elements"
    if case.reference not in {"fnocc": ("rhf",), "dfocc": ("rhf", "uhf")}.get(variant, (case.reference,)):
        return f"it has no {case.reference.upper()} reference"
    return None


def time_psi4(case: Case, variant: str, program: str, blas: Path | None) -> Timing:
    with case.folder() as folder:
        (folder / "case.json").write_text(json.dumps(_psi4_case(case, variant)))
        (folder / "job.py").write_text(_PSI4_SCRIPT)
        settings = {"PSI_SCRATCH": str(folder)} | ({"LD_PRELOAD": str(blas.resolve())} if blas else {})
        log = run_logged([program, "-n", case.cores, "job.py", "stdout"], folder, case.cores, settings)
        energies = json.loads((folder / "figures.json").read_text())
    begun = _first(log, "Begin singles and doubles|Performing DF-CCSD|Solving CC Amplitude")
    converged = _first(log, "CCSD iterations converged|ITERATIONS ARE CONVERGED|Iterations converged")
    return Timing(converged - begun, triples_seconds=log[-2][0] - converged if case.triples else None, **energies)


def _psi4_case(case: Case, variant: str) -> dict[str, object]:
    molecule, exact = case.mean_field.mol, variant == "ccenergy"
    rows = [f"{label.replace('GHOST-', '@')} {x:.12f} {y:.12f} {z:.12f}" for label, (x, y, z) in _atoms(case)]
    symmetry = [] if exact and molecule.symmetry else ["symmetry c1"]  # only ccenergy can use it
    return {
        "bytes": case.megabytes * 10**6,
        "geometry": "\n".join([f"{molecule.charge} {molecule.spin + 1}", *rows, "units bohr", *symmetry]),
        "method": "ccsd(t)" if case.triples else "ccsd",
        "options": {
            "basis": describe(molecule.basis),
            "puream": not molecule.cart,
            "reference": case.reference,
            "scf_type": "pk" if exact else "df",
            "cc_type": "conv" if exact else "df",
            "qc_module": "occ" if variant == "dfocc" else variant,
            "num_frozen_docc": case.frozen,
            "freeze_core": case.frozen > 0,
            "e_convergence": 1e-8,
            "r_convergence": 1e-6,
            "d_convergence": 1e-8,
        },
    }


def _first(log: Log, pattern: str) -> float:
    for seconds, line in log:
        if re.search(pattern, line):
            return seconds
    raise ProgramFailedError(f"Psi4's output has no line like {pattern!r}; version 1.11 has")
