"""Converges the SCF, and follows an open shell down to a stable solution."""

import logging
from typing import Any

import numpy as np
from pyscf import lib, scf

from torcc.errors import InputError, NotConvergedError

MAX_DESCENTS = 10
log = logging.getLogger(__name__)


def solve_scf(molecule: Any, reference: str, *, iterations: int = 100, follow: str = "all") -> Any:
    """`follow` says which instabilities: `all`, `symmetric` (those that keep the point group) or `none`."""
    if reference == "rhf" and molecule.spin:
        raise InputError(f"rhf cannot describe multiplicity {molecule.spin + 1}; use --reference uhf or rohf")
    solver = _converged(_solver(molecule, reference, iterations).run())
    if reference == "rhf" or follow == "none":
        return solver
    solver = _descended(solver)
    if molecule.groupname != "C1" and follow == "all":
        free = _solver(molecule.copy().build(symmetry=False), reference, iterations)
        free.mo_coeff, free.mo_occ = np.array(solver.mo_coeff), np.array(solver.mo_occ)
        free.mo_energy, free.e_tot, free._eri = solver.mo_energy, solver.e_tot, solver._eri
        if (lower := _descended(free)) is not free:
            log.warning("That solution breaks %s symmetry; --follow symmetric keeps it.", molecule.groupname)
            return lower
    return solver


def _solver(molecule: Any, reference: str, iterations: int) -> Any:
    solver = {"rhf": scf.RHF, "uhf": scf.UHF, "rohf": scf.ROHF}[reference](molecule)
    return solver.set(conv_tol=1e-10, conv_tol_grad=1e-6, max_cycle=iterations, chkfile=None)


def _second_order(solver: Any, orbitals: Any) -> Any:
    return solver.newton().run(orbitals, solver.mo_occ).remove_soscf()


def _converged(solver: Any) -> Any:
    if not solver.converged:
        log.info("DIIS has not converged; trying a second-order solver")
        solver = _second_order(solver, solver.mo_coeff)
    if not solver.converged:
        raise NotConvergedError(
            f"the SCF did not converge in {solver.max_cycle} iterations, so nothing was written; "
            "check the geometry, charge and multiplicity, or raise --scf-iterations"
        )
    return solver


def _downhill_orbitals(solver: Any) -> Any:
    """The orbitals turned along an instability, within the molecule's point group; None if there is none.

    PySCF's own analysis starts from a vector with the solution's symmetry, and so can miss the modes that break it.
    """
    newton, orbitals = solver.newton(), solver.mo_coeff
    _, hessian, diagonal = newton.gen_g_hop(orbitals, solver.mo_occ)
    allowed = diagonal != 0
    if not allowed.any():
        return None
    roots = min(3, int(allowed.sum()))
    start = np.random.default_rng(0).normal(size=(roots, diagonal.size)) * allowed / (diagonal**2 + 0.01)
    curvatures, modes = lib.davidson1(
        lambda steps: [hessian(step) for step in steps], list(start), diagonal, tol=1e-5, nroots=roots, verbose=0
    )[1:]
    if curvatures[0] > -1e-5:
        return None
    return newton.rotate_mo(orbitals, newton.update_rotate_matrix(modes[0], solver.mo_occ, mo_coeff=orbitals))


def _descended(solver: Any) -> Any:
    """`solver` itself if it is stable."""
    for _ in range(MAX_DESCENTS):
        if solver.mol.nelectron == 1 or (orbitals := _downhill_orbitals(solver)) is None:
            return solver
        lower = _converged(_second_order(solver, orbitals))
        if lower.e_tot > solver.e_tot - 1e-8:
            log.warning("The SCF solution seems unstable, but no lower one was found.")
            return solver
        log.info("Followed an instability from %.10f to %.10f Eh", solver.e_tot, lower.e_tot)
        solver = lower
    raise NotConvergedError(f"the SCF is still unstable after {MAX_DESCENTS} descents; --follow none takes it as it is")
