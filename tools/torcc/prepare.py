"""Makes a Hamiltonian file and a job file for torcc from an .xyz file, with PySCF."""

import argparse
import logging
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyscf import scf

from torcc import __version__
from torcc.basis import describe
from torcc.errors import InputError, exit_on_error
from torcc.fitting import fitting_sets
from torcc.from_pyscf import export_pyscf
from torcc.hamiltonian import DEFAULT_TOLERANCE, check_request
from torcc.mean_field import solve_scf
from torcc.options import add_molecule_options, by_element, molecule_from, positive, reference_from

log = logging.getLogger(__name__)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="torcc-prepare",
        description=__doc__,
        epilog="example: torcc-prepare water.xyz --basis cc-pvtz && torcc run water.ini",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("-o", "--output", type=Path, metavar="H.h5", help="default: MOL.h5; the job file is H.ini")
    add_molecule_options(parser)
    field = parser.add_argument_group("SCF")
    field.add_argument(
        "--follow",
        type=str.lower,
        choices=("all", "symmetric", "none"),
        default="all",
        help="the instabilities of UHF or ROHF to follow (default: all, even if that breaks the point group)",
    )
    field.add_argument("--scf-iterations", type=positive(int), default=100, metavar="N", help="default: 100")
    field.add_argument(
        "--overlap-threshold",
        type=positive(float),
        default=1e-6,
        metavar="S",
        help="drop combinations of basis functions whose overlap eigenvalue is smaller (default: 1e-6)",
    )
    factors = parser.add_argument_group("two-electron integrals")
    factors.add_argument(
        "--cholesky-tolerance",
        type=positive(float),
        metavar="T",
        help=f"the largest error in any integral, Eh (default: {DEFAULT_TOLERANCE:g})",
    )
    factors.add_argument(
        "--fitting",
        action="append",
        nargs="?",
        const="auto",
        metavar="[ELEMENT=]NAME",
        help="density fitting instead: faster and less exact; without a name, the RI set of the basis",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_args(words)
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    with exit_on_error("torcc-prepare"):
        _prepare(options, shlex.join(["torcc-prepare", *words]))


def _prepare(options: argparse.Namespace, command: str) -> None:
    molecule = molecule_from(options)
    output = options.output or Path(f"{options.xyz.stem}.h5")
    fitting = by_element(options.fitting, "--fitting") if options.fitting else None
    # Whatever can be refused is refused before the SCF.
    check_request(output, fitting, options.cholesky_tolerance)
    job_text = _job_text(output)
    if fitting:
        fitting_sets(molecule, fitting)
    _describe_molecule(molecule)
    scf.hf.overlap_zero_eigenvalue_threshold = options.overlap_threshold
    reference = reference_from(options, molecule)
    solver = solve_scf(molecule, reference, iterations=options.scf_iterations, follow=options.follow)
    provenance = {"command": command, **_describe_solution(solver, reference)}
    export_pyscf(solver, output, fitting=fitting, cholesky_tolerance=options.cholesky_tolerance, provenance=provenance)
    job = output.with_suffix(".ini")
    if job.exists():
        log.info("Wrote %s, and kept the job file %s as it was", output, job)
    else:
        job.write_text(job_text, encoding="utf-8", errors="surrogateescape")
        log.info("Wrote %s and %s", output, job)
    log.info("Next: torcc run %s", shlex.quote(str(job)))


def _job_text(output: Path) -> str:
    if output.suffix.lower() in (".ini", ".json") or re.search(r'["\r\n]', output.name):
        raise InputError(f"a job file cannot name {output.name!r}; give -o a name that ends in .h5 and has no quotes")
    return f'integrals = "{output.name}"\nmethod = ccsd(t)\nfrozen-core = auto\n'


def _describe_molecule(molecule: Any) -> None:
    ghosts = sum(molecule.atom_charges() == 0)
    log.info(
        "Molecule: %d atoms%s, charge %d, multiplicity %d, point group %s",
        molecule.natm - ghosts,
        f" and {ghosts} ghost atoms" if ghosts else "",
        molecule.charge,
        molecule.spin + 1,
        molecule.groupname,
    )
    log.info("Basis: %s, %d functions", describe(molecule.basis), molecule.nao)
    for element, name in molecule.ecp.items():
        log.info("Core potential of %s: %s", element, name)


def _describe_solution(solver: Any, reference: str) -> dict[str, float]:
    """Returns what the file should record of it."""
    if dropped := solver.mol.nao - len(solver.mo_occ[0] if reference == "uhf" else solver.mo_occ):
        log.info("Near-linear dependence: dropped %d combinations of basis functions", dropped)
    log.info("%s energy: %.10f Eh", reference.upper(), solver.e_tot)
    if reference == "rhf":
        return {}
    found, pure = float(solver.spin_square()[0]), solver.mol.spin * (solver.mol.spin + 2) / 4
    log.info("<S^2>: %.4f (a pure state has %.4f)", found, pure)
    if found - pure > 0.1 * max(pure, 1):
        log.warning("Spin contamination is high: compare with --reference rohf before trusting the result.")
    return {"spin_square": found}
