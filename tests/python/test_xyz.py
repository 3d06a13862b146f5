"""The .xyz reader, on files as people save and type them."""

import random

import pytest
from pyscf.data.elements import ELEMENTS

from torcc import InputError
from torcc.xyz import Atom, parse_xyz, read_xyz

CLEAN = "2\nchloride\nCl 0.0 0.0 -0.25\nH 0.0 0.0 1.0\n"
ATOMS = (Atom("Cl", (0, 0, -0.25)), Atom("H", (0, 0, 1)))


def read(tmp_path, content):
    path = tmp_path / "mein Molekül.xyz"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_xyz(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t").upper(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}").lower().rstrip(),
        CLEAN.replace("chloride", "Ångström").encode("latin-1"),
        CLEAN.replace("chloride", ""),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "\n 2 \n\n\n17 0 0 -2.5D-1\n\n# hydrogen\n1 +0. .0 1e0 # far\n\n\n",
        "2\n\nCl1 0 0 -.25\nD_2 0 0 1\n",
        "2\nProperties=species:S:1:pos:R:3:forces:R:3\nCl 0 0 -0.25 1 2 3\nH 0 0 1 4 5 6\n",
    ],
)
def test_variants_give_the_clean_result(tmp_path, content):
    assert read(tmp_path, content).atoms == ATOMS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (CLEAN[2:], "line 1: expected the number of atoms"),
        (CLEAN.replace("chloride\n", ""), "comment line missing"),
        (CLEAN.replace("2\n", "3\n", 1), "promises 3 atoms, but 2"),
        (CLEAN + CLEAN, "line 5: .* one geometry a file"),
        (CLEAN.replace("1.0", "1,0"), "line 4: '1,0' is not a number"),
        (CLEAN.replace("1.0", "nan"), "line 4: 'nan'"),
        (CLEAN.replace("1.0", "1e999"), "line 4: .* limit"),
        (CLEAN.replace("Cl", "Cl 17.0"), "line 3: expected an element and x, y, z"),
        (CLEAN.replace("Cl", "X"), "line 3: 'X' is not an element"),
        (CLEAN.replace("chloride", 'pbc="T T T"'), "line 2: .* periodic"),
        pytest.param("9" * 5000 + "\n\n", "from 1 to 2000", id="huge count"),
        pytest.param(CLEAN + " " * (5 << 20), "limit of 4 MB", id="huge file"),
    ],
)
def test_doubtful_files_are_refused_by_line(tmp_path, content, message):
    with pytest.raises(InputError, match=f"mein Molekül.xyz.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("label", ["@He", "Gh(he)", "ghost-He", "X-He2", "He:", "He-Bq"])
def test_ghost_spellings(label):
    assert parse_xyz(f"1\n\n{label} 0 0 0").atoms == (Atom("He", (0, 0, 0), ghost=True),)


@pytest.mark.parametrize(
    ("comment", "state"),
    [
        ("-1 2", (-1, 2)),
        ("Charge = +1, multiplicity: 3.", (1, 3)),
        ('charge="1.0" mult=2', (1, 2)),
        ("charge=0.5 of frame 1 2", (None, None)),
    ],
)
def test_comment_may_give_the_state(comment, state):
    geometry = parse_xyz(CLEAN.replace("chloride", comment))
    assert (geometry.charge, geometry.multiplicity) == state


def test_random_molecules_round_trip():
    pick = random.Random(1)
    for _ in range(200):
        atoms = tuple(
            Atom(pick.choice(ELEMENTS[1:]), tuple(pick.gauss(0, 10) ** 3 / 10 for _ in "xyz"), pick.random() < 0.2)
            for _ in range(pick.randint(1, 20))
        )
        gap, end, spell = pick.choice([" ", "\t", "  "]), pick.choice(["\n", "\r\n"]), pick.choice([str, str.upper])
        rows = [gap.join(["@" * a.ghost + a.element, *(f"{x:.17e}" for x in a.position)]) for a in atoms]
        assert parse_xyz(spell(end.join([str(len(atoms)), "", *rows]))).atoms == atoms
