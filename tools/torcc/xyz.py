"""Reads .xyz files."""

import re
from dataclasses import dataclass
from pathlib import Path

from pyscf.data.elements import ELEMENTS

from torcc.errors import InputError
from torcc.files import read_text

MAX_ATOMS = 2000
MAX_MEGABYTES = 4
MAX_COORDINATE = 1e5

_SYMBOLS = {"d": "H", "t": "H"} | {
    name: symbol for z, symbol in enumerate(ELEMENTS) if z for name in (symbol.lower(), str(z))
}
_GHOST = re.compile(r"@(\w+)|gh\((\w+)\)|(?:ghost|x)[-_:](\w+)|(\w+)(?::|-bq)")
_LABEL = re.compile(r"([a-z]{1,2})_?[0-9]*|([0-9]+)")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?")
# Fortran's exponent, and the minus signs in text that was copied from a paper.
_SPELLING = str.maketrans({"d": "e", "\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})


@dataclass(frozen=True)
class Atom:
    element: str
    position: tuple[float, ...]
    ghost: bool = False


@dataclass(frozen=True)
class Geometry:
    atoms: tuple[Atom, ...]
    charge: int | None = None  # as the comment line gives them
    multiplicity: int | None = None


def read_xyz(path: Path) -> Geometry:
    text = read_text(path, MAX_MEGABYTES)
    try:
        return parse_xyz(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_xyz(text: str) -> Geometry:
    lines = [line.strip() for line in re.split(r"\r\n|\r|\n", text)]
    filled = [(number, line) for number, line in enumerate(lines, 1) if line]
    if not filled:
        raise InputError("the file is empty")
    header = filled[0][0]
    count = _atom_count(*filled[0])
    comment = lines[header] if header < len(lines) else ""
    if re.search(r"\bpbc=\W?[ f]{0,4}t", comment.lower()):
        raise InputError(f"line {header + 1}: pbc marks a periodic system; torcc takes only molecules")
    rows = [(number, line) for number, line in filled if number > header + 1 and not line.startswith("#")]
    # Only an extended file says which of its columns are the position.
    extended = bool(re.search(r"properties=\"?species:s:1:pos:r:3", comment.lower()))
    atoms = tuple(_atom(number, line, extended) for number, line in rows[:count])
    if len(rows) < count:
        raise InputError(
            f"line {header} promises {count} atoms, but {len(rows)} follow the comment on line {header + 1}; "
            "is the file cut off, or its comment line missing?"
        )
    if len(rows) > count:
        raise InputError(
            f"line {rows[count][0]}: text follows the {count} atoms that line {header} promises; "
            "correct the count, or keep one geometry a file"
        )
    return Geometry(atoms, *_charge_and_multiplicity(comment))


def _atom_count(number: int, line: str) -> int:
    if not re.fullmatch(r"[0-9]+", line):
        raise InputError(f"line {number}: expected the number of atoms, then a comment line, but found {line[:40]!r}")
    if len(line) > 9 or not 1 <= int(line) <= MAX_ATOMS:
        raise InputError(f"line {number}: the number of atoms must be from 1 to {MAX_ATOMS}, not {line[:40]}")
    return int(line)


def _atom(number: int, line: str, extended: bool) -> Atom:
    words = line.partition("#")[0].split()
    if len(words) < 4 or (len(words) > 4 and not extended):
        raise InputError(f"line {number}: expected an element and x, y, z separated by spaces, but found {line[:80]!r}")
    ghost = _GHOST.fullmatch(words[0].lower())
    label = _LABEL.fullmatch("".join(ghost.groups("")) if ghost else words[0].lower())
    element = _SYMBOLS.get("".join(label.groups(""))) if label else None
    if element is None:
        raise InputError(f"line {number}: {words[0][:20]!r} is not an element; write O, or @O for a ghost atom")
    return Atom(element, tuple(_coordinate(number, word) for word in words[1:4]), ghost is not None)


def _coordinate(number: int, word: str) -> float:
    plain = word.lower().translate(_SPELLING)
    if not _NUMBER.fullmatch(plain):
        raise InputError(f"line {number}: {word[:40]!r} is not a number; write it like -1.25, with a decimal point")
    if abs(float(plain)) > MAX_COORDINATE:
        raise InputError(f"line {number}: {word[:40]} is beyond the limit of {MAX_COORDINATE:g} on coordinates")
    return float(plain)


def _charge_and_multiplicity(comment: str) -> tuple[int | None, int | None]:
    """From a comment that is just `0 1`, or that holds `charge=0` or `multiplicity=1`."""
    if bare := re.fullmatch(r"([-+]?[0-9]{1,2})\s+([0-9]{1,2})", comment):
        return int(bare[1]), int(bare[2])

    def value(key: str) -> int | None:
        found = re.search(rf"\b{key}\s*[=:]\s*\"?([-+]?[0-9]{{1,2}})(\.0*)?(?![0-9.+-])", comment, re.IGNORECASE)
        return int(found[1]) if found else None

    return value("charge"), value("mult(?:iplicity)?")
