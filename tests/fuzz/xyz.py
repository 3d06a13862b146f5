"""Fuzzes the .xyz reader with libFuzzer: `pip install atheris`, then `python tests/fuzz/xyz.py CORPUS_FOLDER`."""

import math
import sys

import atheris

with atheris.instrument_imports(include=["torcc.xyz"]):
    from torcc import InputError
    from torcc.xyz import parse_xyz


def read(data: bytes) -> None:
    """It refuses the text, or gives atoms that survive being written and read again."""
    try:
        atoms = parse_xyz(data.decode("utf-8-sig", errors="replace")).atoms
    except InputError:
        return
    assert all(len(atom.position) == 3 and all(map(math.isfinite, atom.position)) for atom in atoms)
    rows = [f"{'@' * atom.ghost}{atom.element} {' '.join(map(repr, atom.position))}" for atom in atoms]
    assert parse_xyz("\n".join([str(len(rows)), "", *rows])).atoms == atoms


if __name__ == "__main__":
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
