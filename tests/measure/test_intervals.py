import numpy as np
import pytest
from scipy import stats

from report.measure.decisions import by_thresholds
from report.measure.intervals import Stratum, atoms, dirichlet, jackknife, over_windows, rate
from report.measure.prices import combine, two_class_shares


@pytest.mark.parametrize("counts", [[600.5, 90.5, 50.5, 9.5], [700.5, 40.5, 2.5, 0.5]])
def test_the_saddlepoint_is_close_to_drawing_from_the_dirichlet(counts):
    values, counts = np.array([0.0, -5, 30, -250]), np.array(counts)
    drawn = 750 * np.random.default_rng(0).dirichlet(counts, 400_000) @ values
    low, high = np.quantile(drawn, [0.025, 0.975])
    assert dirichlet([Stratum(values, counts, 750)], 0.95) == pytest.approx((low, high), abs=0.02 * (high - low))


def test_atoms_keep_the_mean_and_the_variance():
    values = np.random.default_rng(0).lognormal(size=50_000)
    points, counts = atoms(values)
    mean = np.average(points, weights=counts)
    assert len(points) < 1100
    assert (mean, np.average((points - mean) ** 2, weights=counts)) == pytest.approx((values.mean(), values.var()))


def test_equal_groups_and_separate_windows_give_students_interval():
    values = np.random.default_rng(1).normal(size=30)
    totals = values.reshape(5, 6).sum(axis=1)
    expected = 5 * np.array(stats.ttest_1samp(totals, 0).confidence_interval())
    assert jackknife(values, np.arange(30) // 6, 0.95) == pytest.approx(expected)
    assert over_windows(totals, np.arange(5.0), 0.95) == pytest.approx(expected)


def test_overlapping_windows_count_for_less():
    totals = np.array([3.0, 1, 4, 1, 5, 9])
    assert np.ptp(over_windows(totals, np.arange(6) / 2, 0.95)) > 1.3 * np.ptp(over_windows(totals, np.arange(6), 0.95))
    assert over_windows(totals, np.arange(6) / 10, 0.95) is None
    assert over_windows(totals[:2], np.arange(2), 0.95) is None


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_rates_have_wilsons_interval(hits):
    figure = rate(hits, 40, "one_class")
    assert (figure.low, figure.high) == pytest.approx(stats.binomtest(hits, 40).proportion_ci(method="wilson"))


def test_an_unseen_miss_is_as_dear_as_the_rows_that_were_decided_so():
    amounts, truth = np.repeat([10.0, 1000], [980, 20]), np.zeros(1000, dtype=np.int8)
    prices = combine(two_class_shares(success_rate=1, review_accuracy=1), {"false_negative": amounts}, None)
    cheap, dear = (by_thresholds(scores, 0, 0).priced(truth, prices) for scores in (500 - amounts, amounts - 500))
    (stratum,) = cheap.saved_over(dear)
    assert stratum.values.min() == pytest.approx(-1000, rel=0.02)
    assert 0 < stratum.values.max() < 100
