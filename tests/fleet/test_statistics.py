import itertools
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracedig.statistics import holm, mcnemar, paired_bootstrap, rate, sign_flip_test, wilson


@pytest.mark.parametrize(
    ("count", "total", "expected"),
    [
        (5, 10, (0.2366, 0.7634)),
        (0, 10, (0, 0.2775)),
        (10, 10, (0.7225, 1)),
        (81, 263, (0.2553, 0.3662)),
        (0, 0, (0, 1)),
    ],
)
def test_wilson(count, total, expected):
    assert wilson(count, total) == pytest.approx(expected, abs=1e-4)


def test_a_rate_of_nothing_is_unknown():
    assert (rate(1, 3), rate(0, 0)) == (0.3333, None)


@pytest.mark.parametrize(("gained", "lost", "expected"), [(0, 0, 1), (5, 0, 1 / 16), (1, 9, 22 / 1024), (4, 4, 1)])
def test_mcnemar(gained, lost, expected):
    assert mcnemar(gained, lost) == pytest.approx(expected)


def test_mcnemar_does_not_overflow():
    assert mcnemar(5100, 4900) == pytest.approx(0.0466, abs=1e-3)


@given(st.lists(st.fractions(-1, 1, max_denominator=5), max_size=8))
def test_the_sign_flip_test_agrees_with_trying_every_sign(differences):
    signs = list(itertools.product((1, -1), repeat=len(differences)))
    sums = [abs(sum(sign * d for sign, d in zip(choice, differences, strict=True))) for choice in signs]
    expected = Fraction(sum(total >= abs(sum(differences)) for total in sums), len(signs))
    assert sign_flip_test([float(d) for d in differences]) == pytest.approx(float(expected))


def test_a_huge_sign_flip_test_is_approximated_closely():
    differences = [1.0] * 2600 + [-1.0] * 2450 + [0.5, -0.5]
    assert sign_flip_test(differences) == pytest.approx(mcnemar(2600, 2450), abs=0.003)


def test_holm_keeps_the_order_and_never_lets_a_larger_p_overtake():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("scale", [1, 100])
def test_the_bootstrap_matches_the_normal_interval_on_many_pairs(scale):
    differences = ([1] * 60 + [-1] * 20 + [0] * 120) * scale
    reach = 1.96 * (0.36 / len(differences)) ** 0.5
    assert paired_bootstrap(differences) == pytest.approx((0.2 - reach, 0.2 + reach), abs=reach / 8)


def test_the_bootstrap_depends_on_the_seed_and_not_on_the_order():
    differences = [random.Random(place).uniform(-1, 1) for place in range(30)]
    assert paired_bootstrap(differences) == paired_bootstrap(differences[::-1]) != paired_bootstrap(differences, 1)
