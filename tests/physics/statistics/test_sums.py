"""The compiled sums against NumPy, and the bootstrap against the spread that it estimates."""

from collections import defaultdict
from datetime import datetime
from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from wxaudit.physics.core.pointwise import survey
from wxaudit.physics.forecast.model import Moment
from wxaudit.physics.statistics.estimates import Estimates, PairedEstimate
from wxaudit.physics.statistics.histogram import BINS, percentiles, sparse
from wxaudit.physics.statistics.partition import Partition, bins_of, regime_bits
from wxaudit.physics.statistics.table import Table
from wxaudit.physics.statistics.totals import GROUPS, POOLED, Address, Pool, Totals


def histogram_of(values):
    nothing = np.zeros(values.size, np.uint8)
    partition = Partition(np.ones_like(values), nothing + 1, 1, nothing, 1)
    return partition.histogram(bins_of((values,), values)).reshape(1, BINS)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 5000), st.integers(1, 2), st.integers(0, 40))
def test_sums_match_numpy(seed, size, components, regimes):
    random = np.random.default_rng(seed)
    values = random.standard_normal((components, size), np.float32)
    values[0, random.random(size) < 0.2] = np.nan
    weight = random.uniform(0.1, 2, size).astype(np.float32)
    masks = list(np.repeat(random.random((regimes, size)) < 0.4, 7, axis=1)[:, :size].copy())
    slot = np.sort(random.integers(3, size=size))
    partition = Partition(weight, regime_bits(masks, size), regimes + 1, slot, 3)
    sums = partition.sums(tuple(values), values[0])
    magnitude = values[0] if components == 1 else np.hypot(*values)
    for regime, mask in enumerate([np.ones(size, bool), *masks]):
        inside = mask & (slot == 1)
        w, x = (array[inside & ~np.isnan(magnitude)] for array in (weight, magnitude))
        expected = w.sum(), w @ x, w @ x**2, x.size, weight[inside].sum()
        np.testing.assert_allclose(sums[regime, 1], expected, rtol=1e-4, atol=1e-3)


def test_terms_summed_together_equal_those_summed_alone():
    random = np.random.default_rng(0)
    weight, where, *fields = random.standard_normal((10, 5001), np.float32)
    where[random.random(where.size) < 0.2] = np.nan
    slot = np.repeat(random.integers(3, size=1667), 3)
    partition = Partition(np.abs(weight), regime_bits([], slot.size), 1, slot, 3)
    terms = [tuple(fields[first : first + 1 + first % 2]) for first in range(7)]
    alone = [partition.sums(term, where) for term in terms]
    np.testing.assert_array_equal(list(partition.sums_of_each(terms, where)), alone)


def test_terms_may_be_doubles_strided_or_read_only():
    values, nothing = np.arange(100, dtype=np.float32), np.zeros(100, np.uint8)
    partition = Partition(np.ones_like(values), nothing + 1, 1, nothing, 1)
    frozen = np.frombuffer(values.tobytes(), np.float32)
    forms = values, values.astype(np.float64), np.repeat(values, 2)[::2], frozen
    for sums in partition.sums_of_each([(form,) for form in forms], values):
        assert sums.ravel().tolist() == [100, 4950, 328350, 100, 100]


@pytest.mark.parametrize("scale", [1e-8, 1, 3e4])
def test_the_99th_percentile_is_within_one_percent(scale):
    values = scale * np.random.default_rng(0).standard_normal(200_000, np.float32)
    found = percentiles(sparse(histogram_of(values)), 0.99).item()
    assert found == pytest.approx(np.percentile(np.abs(values), 99), rel=0.01)


@given(st.lists(st.floats(width=32), min_size=1))
def test_a_survey_finds_the_extremes_among_nans(values):
    field = np.array(values, np.float32)
    least, greatest, missing, _ = survey(field)
    assert missing == np.isnan(field).sum()
    if missing < field.size:
        assert (least, greatest) == (np.nanmin(field), np.nanmax(field))


@pytest.mark.parametrize("groups", [5, GROUPS])
def test_a_95_percent_interval_holds_the_truth_that_often(groups):
    trials = 600
    sums = np.zeros((trials, 1, 2, GROUPS, 5))
    sums[..., :groups, :] = 1
    sums[..., :groups, 2] = np.random.default_rng(0).gamma(8, size=(trials, 1, 2, groups))
    address = Address("geostrophic", "main")
    totals = Totals(regimes=trials, zones=1)
    totals.add(
        "compared", Table((address,), (POOLED,), sums.reshape(1, -1)), [[Pool(address, True)]]
    )
    both = Estimates(totals, [Moment(datetime(2024, 1, 1), 0)]).compared(address)
    reach = both.errors_spanning(0.025) * both.log_ratio_error
    assert 0.92 < np.mean(np.abs(np.log(both.ratio)) < reach) < 0.985


@pytest.mark.parametrize(("groups", "tail"), [(20, 0.025), (6, 0.025), (20, 0.001), (8, 0.001)])
def test_students_t_matches_scipy(groups, tail):
    comparison = PairedEstimate(None, None, np.array(float(groups)), None, None, None)
    assert comparison.errors_spanning(tail) == pytest.approx(
        stats.t.isf(tail, groups - 1), rel=0.02
    )


def test_histograms_side_by_side_keep_their_own_percentiles():
    scales = np.nan, 1e-6, 9, 0, np.nan, 3e4
    fields = np.outer(scales, np.random.default_rng(0).normal(size=5000)).astype(np.float32)
    weights = np.vstack([histogram_of(field) * 1e3**at for at, field in enumerate(fields)])
    found = percentiles(sparse(weights.reshape(2, -1)), 0.9)
    np.testing.assert_allclose(found.ravel(), np.percentile(np.abs(fields), 90, axis=1), rtol=0.03)


def rows_of(table):
    values = table.values if isinstance(table.values, np.ndarray) else table.values.toarray()
    return dict(zip(product(table.places, table.times), values, strict=True))


SOME = st.lists(st.integers(0, 5), min_size=1, unique=True)


@settings(max_examples=40)
@given(st.lists(st.tuples(SOME, SOME), min_size=2, max_size=3), st.sampled_from([np.array, sparse]))
def test_tables_add_and_pool_as_dictionaries_would(layouts, form):
    random, tables = np.random.default_rng(0), []
    for places, times in layouts:
        values = random.integers(0, 3, (len(places) * len(times), 4)).astype(float)
        tables.append(Table(tuple(places), tuple((time,) for time in sorted(times)), form(values)))
    whole = reduce(Table.plus, tables)
    pools = [(number, place % 2) for number, place in enumerate(whole.places)]
    pooled = whole.pooled(pools, lambda time: (time[0] // 3,))
    expected = defaultdict(int)
    for (place, time), row in (entry for table in tables for entry in rows_of(table).items()):
        expected["whole", place, time] += row
        expected["pooled", place % 2, (time[0] // 3,)] += row
    for name, table in (("whole", whole), ("pooled", pooled)):
        for key, row in rows_of(table).items():
            assert (row == expected.pop((name, *key), 0)).all()
    assert not expected
