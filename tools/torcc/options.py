"""The command-line options that describe a molecule."""

import argparse
import math
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyscf.data.elements import ELEMENTS

from torcc.errors import InputError
from torcc.molecule import build_molecule, symmetrised
from torcc.xyz import Atom, read_xyz


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text.lower().replace("d", "e"))
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number


def add_molecule_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("xyz", type=Path, metavar="MOL.xyz")
    add = parser.add_argument_group("molecule").add_argument
    named: dict[str, Any] = {"action": "append", "metavar": "[ELEMENT=]NAME"}
    add("--basis", **named, required=True, help="repeat it to give some elements their own")
    add("--ecp", **named, default=[], help="core potentials (default: those that the basis was made for)")
    add("--charge", type=int, help="default: the comment line's, else 0")
    add("--multiplicity", type=positive(int), help="2S + 1; default: the comment line's, else 1")
    add("--reference", type=str.lower, choices=("rhf", "uhf", "rohf"), help="default: rhf for a singlet, else uhf")
    add("--ghost", metavar="ATOMS", help="atoms that keep only their basis functions, counted from 1: 4-6,9")
    add("--symmetry", type=str.lower, choices=("auto", "off"), default="auto", help="point group (default: auto)")
    add("--unit", type=str.lower, choices=("angstrom", "bohr"), default="angstrom", help="default: angstrom")
    add("--cartesian", action="store_true", help="six d functions and ten f, not five and seven")


def molecule_from(options: argparse.Namespace) -> Any:
    geometry = read_xyz(options.xyz)
    geometry = replace(
        geometry,
        atoms=geometry.atoms if options.ghost is None else _with_ghosts(geometry.atoms, options.ghost),
        charge=geometry.charge if options.charge is None else options.charge,
        multiplicity=options.multiplicity or geometry.multiplicity,
    )
    basis, ecp = by_element(options.basis, "--basis"), by_element(options.ecp, "--ecp")
    molecule = build_molecule(geometry, basis, ecp, unit=options.unit, cartesian=options.cartesian)
    return symmetrised(molecule) if options.symmetry == "auto" else molecule


def reference_from(options: argparse.Namespace, molecule: Any) -> str:
    return options.reference or ("uhf" if molecule.spin else "rhf")


def by_element(values: list[str], flag: str) -> dict[str, str]:
    names: dict[str, str] = {}
    for value in values:
        element, _, name = (part.strip() for part in value.rpartition("="))
        key = element.capitalize() or "default"
        if element and key not in ELEMENTS[1:]:
            raise InputError(f"{flag} {value}: {element!r} is not an element; repeat {flag} for each ELEMENT=NAME")
        if key in names:
            raise InputError(f"{flag} names both {names[key]} and {name} for the same atoms; keep one")
        names[key] = name
    return names


def _with_ghosts(atoms: tuple[Atom, ...], ranges: str) -> tuple[Atom, ...]:
    chosen: set[int] = set()
    for part in ranges.split(","):
        found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part.strip())
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= first <= last <= len(atoms):
            raise InputError(f"--ghost {ranges}: give atom numbers from 1 to {len(atoms)}, as in 1-3,5")
        chosen.update(range(first, last + 1))
    return tuple(replace(atom, ghost=True) if number in chosen else atom for number, atom in enumerate(atoms, 1))
