import numpy as np
import pytest
from scipy import stats

from reqlib.analysis.power import smallest_detectable


def share_found(n, tests, discordance, difference):
    differing = max(discordance, difference)
    shares = [(differing + difference) / 2, (differing - difference) / 2, 1 - differing]
    wins, losses, _ = np.random.default_rng(0).multinomial(n, shares, 20_000).T
    return np.mean(2 * stats.binom.cdf(np.minimum(wins, losses), wins + losses, 0.5) <= 0.05 / tests)


@pytest.mark.parametrize(
    ("n", "tests", "discordance"), [(12, 1, 0.2), (40, 6, 0.2), (100, 1, 0.3), (625, 6, 0.1), (6250, 18, 0.2)]
)
def test_simulated_studies_find_that_difference_four_times_in_five(n, tests, discordance):
    least = smallest_detectable(n, tests, discordance)
    assert share_found(n, tests, discordance, least) == pytest.approx(0.8, abs=0.012)
    assert share_found(n, tests, discordance, least * 0.9) < 0.77


def test_a_study_too_small_for_any_finding_says_so():
    assert smallest_detectable(0, 1) is None
    assert smallest_detectable(5, 1) is None  # five wins in five has p = 0.0625
    assert smallest_detectable(6, 1) == pytest.approx(0.8 ** (1 / 6), abs=1e-4)
