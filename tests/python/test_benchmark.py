"""The benchmark's arithmetic. Its runs are tested in tests/system."""

import math

import pytest

from torcc.benchmark.comparison import disagreements, median, speed_ups
from torcc.benchmark.timing import Timing


def test_slowest_layout_meets_the_fastest_peer_of_each_stage():
    ours, theirs = [Timing(2, 0, 1), Timing(4, 0, 0.5)], [Timing(12, 0, 9), Timing(20, 0, 5)]
    assert speed_ups(ours, theirs) == {"ccsd": 3, "triples": 5}
    assert speed_ups([Timing(2, 0, -0.01)], theirs) == {"ccsd": 6}


def test_median_is_taken_by_stage():
    assert median([Timing(1, 0, 9), Timing(5, 0, 1), Timing(2, 0, 3)]) == Timing(2, 0, 3)


@pytest.mark.parametrize(
    ("name", "passes", "fails"),
    [("torcc double", 5e-8, 2e-7), ("pyscf:df", 2e-7, 1e-6), ("psi4:fnocc", 1e-3, 1e-2), ("psi4:dfocc", 0, math.nan)],
)
def test_energies_must_agree_as_closely_as_the_integrals_do(name, passes, fails):
    def check(error):
        return disagreements({"torcc mixed": [Timing(1, -1)], name: [Timing(1, -1), Timing(1, -1 + error)]})

    assert check(passes) == []
    assert name in check(fails)[0]
