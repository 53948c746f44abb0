from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Terms
from mechanisms.products.clusters.offsets import OFFSET_UNITS, _sums
from mechanisms.products.clusters.product import CLUSTERS
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples

CENTRES = np.array([[110, -8], [150, 0], [190, 7]])
SCHEMA = Schema.parse(
    {
        "fields": [
            {"name": "size", "type": "number", "constraints": {"minimum": 100, "maximum": 200}},
            {"name": "=b", "type": "number", "constraints": {"minimum": -10, "maximum": 10}},
            {"name": "same", "type": "integer", "constraints": {"minimum": 3, "maximum": 3}},
        ]
    }
)


def clustered(folder, frame, schema, **settings):
    out = samples.trial("clusters", samples.saved(frame, folder / "t.csv"), schema, folder / "out", **settings)
    return pd.read_csv(out / "clusters.csv"), pd.read_csv(out / "errors.csv")


def blobs(rows=6000):
    rng = np.random.default_rng(0)
    points = CENTRES[np.repeat([0, 0, 0, 1, 1, 2], rows // 6)] + rng.normal(0, [2, 0.4], (rows, 2))
    points[rng.random(rows) < 0.1, 1] = np.nan
    return pd.DataFrame(points, columns=["size", "=b"]).assign(same=3)


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_centres_and_sizes_are_found_in_the_datas_units_despite_missing_values(tmp_path, delta):
    found, errors = clustered(tmp_path, blobs(), SCHEMA, delta=delta, k=3)
    assert list(found) == list(errors) == ["size (column)", "'=b", "same", "size"]
    assert np.abs((found.to_numpy()[:, :2] - CENTRES) / [100, 20]).max() < 0.02
    assert set(found.same) == {3}
    assert (np.abs(found["size"] - [3000, 2000, 1000]) <= 2 * errors["size"]).all()
    assert 0 < errors["size"].max() < 300


def test_positions_are_clustered_and_each_person_weighs_the_same(tmp_path):
    found, _ = clustered(tmp_path, traces.commuters(1500), traces.schema(), epsilon=2, k=2)
    assert list(found) == ["latitude", "longitude", "size"]
    assert np.abs(found.to_numpy()[:, :2] - [traces.HOME, traces.WORK]).max() < 0.02
    assert found["size"].sum() == pytest.approx(1500, rel=0.15)


@pytest.mark.parametrize(("rows", "k", "epsilon"), [(6, 1, 1), (6, 100, "0.001"), (102, 100, 1000)])
def test_there_are_always_k_centres_in_range(tmp_path, rows, k, epsilon):
    found, _ = clustered(tmp_path, blobs(rows), SCHEMA, epsilon=epsilon, k=k, columns="size")
    assert len(found) == k
    assert found["size (column)"].between(100, 200).all()


@settings(deadline=None, max_examples=30)
@given(st.integers(0, 99), st.integers(1, 1_200), st.floats(1e-3, 3), st.booleans())
def test_the_compiled_sums_match_brute_force_and_keep_their_bound(seed, rows, radius, euclidean):
    rng = np.random.default_rng(seed)
    points, centres = rng.random((rows, 4), dtype=np.float32), rng.random((3, 4), dtype=np.float32)
    nearest = cdist(points, centres).argmin(axis=1)
    offsets = points - centres[nearest]
    cut = offsets / np.maximum(np.linalg.norm(offsets, 2 if euclidean else 1, axis=1), radius)[:, None]
    sums = _sums(np.ascontiguousarray(points.T), np.ones(rows, dtype=np.int64), centres, np.full(3, radius), euclidean)
    assert sums[:, 4].tolist() == np.bincount(nearest, minlength=3).tolist()
    assert np.abs(sums[:, :4] - (nearest == np.arange(3)[:, None]) @ cut * OFFSET_UNITS).max() <= rows
    assert np.linalg.norm(sums[:, :4].ravel(), 2 if euclidean else 1) <= rows * OFFSET_UNITS


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"k": 101}, {"columns": ["plan"]}, {"columns": "age,x"}, {"columns": []}]
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        CLUSTERS.parse_options(options, samples.schema())


def test_a_table_with_no_number_column_is_refused():
    with pytest.raises(InputError, match="no number column"):
        CLUSTERS.parse_options({}, Schema.parse({"fields": [{"name": "plan"}]}))


def test_the_expected_error_falls_as_epsilon_grows():
    options = CLUSTERS.parse_options({}, SCHEMA)
    low, high = (CLUSTERS.expected_error(SCHEMA, Terms().cost(Decimal(e)), 5000, options).value for e in ("0.1", "1"))
    assert low > high > 0


@pytest.mark.parametrize("people", [30_000, 10**8])
def test_a_small_expected_error_is_not_quoted_as_none(people):
    quote = CLUSTERS.expected_error(SCHEMA, Terms().cost(Decimal(1)), people, CLUSTERS.parse_options({}, SCHEMA))
    assert float(quote.explanation.partition("about ")[2].partition("%")[0]) == pytest.approx(
        100 * quote.value, rel=0.4
    )


def test_empty_clusters_do_not_swell_the_number_of_people(tmp_path):
    found, errors = clustered(tmp_path, blobs().assign(size=150), SCHEMA, k=100, columns="size")
    # The sum of 100 sizes has a deviation of 5 such errors, and cutting them off at zero would add 20.
    assert found["size"].sum() == pytest.approx(6000, abs=10.0 * errors["size"][0])
    assert found["size"].min() == 0


@pytest.mark.parametrize("euclidean", [False, True])
def test_what_a_point_adds_owes_nothing_to_its_place_among_the_others(euclidean):
    rng = np.random.default_rng(0)
    points, centres = rng.random((5, 1_100), dtype=np.float32), rng.random((3, 5), dtype=np.float32)
    points[rng.random(points.shape) < 0.3] = np.nan
    weights, radii = rng.integers(2**17, size=1_100), np.array([1e-6, 0.3, 5])
    alone = sum(_sums(points[:, [at]].copy(), weights[[at]], centres, radii, euclidean) for at in range(1_100))
    assert _sums(points, weights, centres, radii, euclidean).tolist() == alone.tolist()
