import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from detoclass.analysis.linear import LinearModel
from detoclass.analysis.samples import median_p
from detoclass.analysis.studentized import critical_range, range_sf
from detoclass.analysis.tukey import best_set, tukey


def layout(means, names="ab", copies=4):
    rows = [(*cell, mean) for cell, mean in means.items()] * copies
    table = pd.DataFrame(rows, columns=[*names, "y"])
    return table.assign(y=table["y"] + np.random.default_rng(0).normal(0, 0.1, len(table)))


@pytest.mark.parametrize(("k", "df"), [(2, 1), (3, 2), (7, 5), (20, 100), (100, 3), (500, 20000)])
def test_studentized_range_agrees_with_scipy(k, df):
    q = np.array([0.3, 2.0, 4.5, 7.0, 25.0])
    np.testing.assert_allclose(range_sf(q, k, df), stats.studentized_range.sf(q, k, df), atol=1e-8)
    assert stats.studentized_range.sf(critical_range(0.99, k, df), k, df) == pytest.approx(0.01)


@pytest.mark.parametrize("method", ["adjusted", "hsd"])
def test_cells_of_an_interaction_are_a_one_way_layout(method):
    table = layout({cell: 0.05 * i for i, cell in enumerate(itertools.product("01", "xyz"))})
    table = table if method == "hsd" else table.iloc[3:]
    ours = tukey(LinearModel(table, "y", ["a", "b", "a:b"]), "a:b", method, level=0.9)
    theirs = stats.tukey_hsd(*(cell["y"] for _, cell in table.groupby(["a", "b"])))
    versus, level = np.triu_indices(6, 1)
    assert (ours["level"][0], ours["versus"][0]) == ("0:y", "0:x")
    np.testing.assert_allclose(ours["p"], theirs.pvalue[level, versus], atol=1e-8)
    lower = theirs.confidence_interval(0.9).low[level, versus]
    np.testing.assert_allclose(ours["lower"], lower, atol=1e-8)


def test_a_difference_that_the_design_confounds_is_not_estimated():
    table = layout({("0", "x"): 0, ("1", "x"): 1, ("2", "y"): 2})
    pairs = tukey(LinearModel(table, "y", ["a", "b"]), "a")
    assert list(pairs["diff"].notna()) == [True, False, False]


def test_a_nested_factor_hides_neither_its_parent_nor_itself():
    table = layout({("fft", "1"): 0, ("fft", "4"): 2, ("haar", ""): 5})
    model = LinearModel(table, "y", ["a", "b"])
    assert list(tukey(model, "a")["diff"]) == pytest.approx([4], abs=0.15)
    assert list(tukey(model, "b")["diff"]) == pytest.approx([2], abs=0.15)
    assert set(table["a"][best_set(model)]) == {"haar"}


def test_best_set_keeps_the_levels_that_tie_with_the_best():
    heights = {"0": 0, "1": 1, "2": 1}
    table = layout({(a, b): height for a, height in heights.items() for b in "xy"})
    kept = best_set(LinearModel(table, "y", ["a", "b"]), level=0.999)
    assert list(kept) == list(table["a"] != "0")


def test_best_set_goes_by_cells_where_factors_interact():
    table = layout({("0", "x"): 1, ("0", "y"): 0, ("1", "x"): 0, ("1", "y"): 1})
    kept = best_set(LinearModel(table, "y", ["a", "b", "a:b"]), [("a", "b")])
    assert list(kept) == list(table["y"] > 0.5)


def test_best_set_is_not_empty_when_the_best_levels_never_met():
    table = layout({("0", "x"): 0, ("1", "x"): 2, ("0", "y"): 1})
    assert list(best_set(LinearModel(table, "y", ["a", "b"]))) == list(table["a"] == "1")


def test_median_test_counts_arrangements():
    # Two of the 70 ways to deal eight values into fours separate them completely.
    assert median_p(np.arange(4), np.arange(4, 8)) == pytest.approx(2 / 70)
