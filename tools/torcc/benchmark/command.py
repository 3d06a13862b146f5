"""Times whole torcc jobs beside other programs on this machine, and checks their energies.

torcc runs with a rank per core and with a thread per core, and the slower counts. It is timed from outside, with its
checkpoints; its (T) time is a CCSD(T) job's less a CCSD job's. All programs freeze the core and converge to 1e-8 Eh
and 1e-6 in the amplitudes. None is charged for the SCF or three-index integrals; torcc and PySCF are charged for
four-index ones, Psi4 is not. pyscf:exact and psi4:ccenergy use exact integrals, the rest the basis set's RI set.
Two ranks as separate nodes (in MPICH) are also timed against one rank on one thread. Keep the machine idle.
"""

import argparse
import json
import os
import platform
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py

from torcc import __version__
from torcc.benchmark import comparison
from torcc.benchmark.jobs import Job
from torcc.benchmark.options import add_program_options, check_json_output, check_scratch, locate_programs
from torcc.benchmark.peers import PEERS, psi4_obstacle, time_psi4, time_pyscf
from torcc.benchmark.timing import Case, ProgramFailedError, Timing
from torcc.errors import InputError, exit_on_error
from torcc.files import staged
from torcc.from_pyscf import export_pyscf
from torcc.mean_field import solve_scf
from torcc.options import add_molecule_options, molecule_from, positive, reference_from

Entrants = dict[str, Callable[[], Timing]]
_EXAMPLE = """example:
  torcc-benchmark input/water6.xyz --basis cc-pvdz --triples --torcc build/bin/torcc \\
      --peers pyscf:df pyscf:exact psi4:fnocc --pyscf-python ENV/bin/python \\
      --psi4 ENV/bin/psi4 --psi4-blas ENV/lib/libopenblas.so.0 -o water6.json"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="torcc-benchmark", description=__doc__, epilog=_EXAMPLE, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmark.json"), help="default: benchmark.json")
    add_molecule_options(parser)
    add = parser.add_argument_group("what to time").add_argument
    add("--triples", action="store_true", help="(T) too")
    add("--precision", nargs="+", choices=("mixed", "double"), default=["mixed", "double"], help="default: both")
    add("--peers", nargs="*", choices=PEERS, metavar="PEER", help=f"of {' '.join(PEERS)}\n(default: all installed)")
    add("--no-nodes", action="store_true", help="leave out the separate nodes")
    add("--repeat", type=positive(int), default=1, metavar="N", help="take the median of N runs (default: 1)")
    add = parser.add_argument_group("machine").add_argument
    add("--cores", type=positive(int), default=len(os.sched_getaffinity(0)), help="default: all allowed")
    add("--memory", type=positive(float), metavar="GB", help="for each peer (default: three quarters of the machine's)")
    add("--scratch", type=Path, default=Path("/dev/shm"), help="default: /dev/shm")
    add_program_options(add)
    add("--pyscf-python", default=sys.executable, metavar="PROGRAM", help="a Python whose PySCF has a faster BLAS")
    add("--psi4", metavar="PROGRAM", help="default: psi4, if on the PATH")
    add("--psi4-blas", type=Path, metavar="LIBRARY", help="preloaded into Psi4, whose MKL is slow on AMD processors")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_args(words)
    with exit_on_error("torcc-benchmark"):
        _check(options)
        with tempfile.TemporaryDirectory(dir=options.scratch.resolve(), prefix="torcc-benchmark-") as folder:
            record = _measure(_case(options, Path(folder)), options)
        with staged(options.output) as draft:
            draft.write_text(json.dumps({"command": shlex.join(["torcc-benchmark", *words]), **record}, indent=2))
        print(f"Wrote {options.output}")
        if record["problems"]:
            raise ProgramFailedError("\n".join(record["problems"]))


def _check(options: argparse.Namespace) -> None:
    check_json_output(options.output)
    check_scratch(options.scratch)
    if options.psi4_blas and not options.psi4_blas.is_file():
        raise InputError(f"--psi4-blas: there is no file {options.psi4_blas}")
    if options.peers is None:
        options.peers = [peer for peer in PEERS if peer.startswith("pyscf") or options.psi4 or shutil.which("psi4")]
    needs_psi4 = any(peer.startswith("psi4") for peer in options.peers)
    locate_programs(options, "torcc", "mpiexec", "pyscf_python", *["psi4"] * needs_psi4)


def _case(options: argparse.Namespace, folder: Path) -> Case:
    molecule, path = molecule_from(options), folder / "hamiltonian.h5"
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    molecule.max_memory = megabytes = round(options.memory * 1e3 if options.memory else 0.75e-6 * installed)
    reference = reference_from(options, molecule)
    print(f"{options.xyz}: {molecule.nao} functions, {reference.upper()}, {molecule.groupname}", flush=True)
    mean_field = solve_scf(molecule, reference, follow="none")  # as the peers' own SCF does
    export_pyscf(mean_field, path, fitting="auto")
    mean_field._eri = None  # leaves the memory to the programs that are timed
    with h5py.File(path) as file:
        frozen = int(file.attrs["core_orbitals"])
    return Case(mean_field, reference, frozen, options.triples, path, options.cores, megabytes)


def _peers(case: Case, options: argparse.Namespace) -> Entrants:
    entrants: Entrants = {}
    for peer in options.peers:
        program, variant = peer.split(":")
        if program == "pyscf":
            entrants[peer] = partial(time_pyscf, case, variant, options.pyscf_python)
        elif obstacle := psi4_obstacle(case, variant):
            print(f"Leaving out {peer}: {obstacle}")
        else:
            entrants[peer] = partial(time_psi4, case, variant, options.psi4, options.psi4_blas)
    return entrants


def _time_all(entrants: Entrants, repeat: int, problems: list[str]) -> dict[str, list[Timing]]:
    print(comparison.HEADING, flush=True)
    timings = {}
    for name, time in entrants.items():
        try:
            timings[name] = [time() for _ in range(repeat)]
        except ProgramFailedError as error:
            if name not in PEERS:
                raise
            problems.append(f"{name}: {error}")
        print(
            comparison.row(name, comparison.median(timings[name])) if name in timings else f"{name} failed", flush=True
        )
    return timings


def _measure(case: Case, options: argparse.Namespace) -> dict[str, Any]:
    job = partial(Job, options.torcc, options.mpiexec)
    layouts = {p: (job(p, case.cores, 1), job(p, 1, case.cores)) for p in options.precision}
    entrants: Entrants = {str(own): partial(own.time, case) for pair in layouts.values() for own in pair}
    serial, nodes = job(options.precision[0], 1, 1), job(options.precision[0], 2, 1, separate_nodes=True)
    for own in () if options.no_nodes else (serial, nodes):
        entrants.setdefault(str(own), partial(own.time, replace(case, triples=False)))
    problems: list[str] = []
    timings = _time_all(entrants | _peers(case, options), options.repeat, problems)
    medians = {name: comparison.median(repeats) for name, repeats in timings.items()}
    theirs = [medians[peer] for peer in PEERS if peer in medians]
    ratios = {
        f"{precision}, over the fastest peer": comparison.speed_ups([medians[str(own)] for own in pair], theirs)
        for precision, pair in layouts.items()
        if theirs
    }
    if not options.no_nodes:
        ratios["two nodes, over one thread"] = comparison.speed_ups([medians[str(nodes)]], [medians[str(serial)]])
    for name, stages in ratios.items():
        print(f"Speed-up, {name}:", ", ".join(f"{stage} {ratio:.2f}x" for stage, ratio in stages.items()))
    return {
        "machine": {"host": platform.node(), "platform": platform.platform(), "cores": case.cores},
        "case": {"functions": case.mean_field.mol.nao, "frozen": case.frozen, "reference": case.reference},
        "timings": {name: list(map(asdict, repeats)) for name, repeats in timings.items()},
        "speed_ups": ratios,
        "problems": problems + comparison.disagreements(timings),
    }
