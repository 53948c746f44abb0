"""Each product's comparison tells the data that a release was made from apart from other data."""

import pytest

from marketplace.portal.templatetags.fidelity import reading
from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.comparisons import comparisons
from mechanisms.products.registry import PRODUCTS
from tests.mechanisms.products.synthetic_mobility import samples as mobility
from tests.mechanisms.products.synthetic_table import samples as tables


def table():
    real = tables.customers(1000)
    return tables.schema(), real, real.assign(spend=500 - real.age, age=real.spend.fillna(0) // 5 + 18)


def city():
    real = mobility.commuters(500, records=20)
    return mobility.schema(), real, real.assign(latitude=real.latitude + 0.09, longitude=real.longitude - 0.04)


CASES = {
    "clusters": (table, {"k": 3}, "Inertia ratio", (0.9, 1.5)),
    "decision-tree": (table, {"label": "plan", "depth": 2}, "Accuracy", (0.85, 1)),
    "attribute-ranking": (table, {"label": "plan", "k": 1}, "Top attributes right", (1, 1)),
    "statistics": (
        table,
        {"by": "plan", "measures": "sum:spend,mean:age,median:spend"},
        "Intervals that hold",
        (0.8, 1),
    ),
    "regression": (table, {"label": "spend"}, "Intervals that hold", (0.75, 1)),
    "synthetic-mobility": (city, {"people": 500, "days": 7}, "Place error", (0, 0.35)),
    "zone-counts": (city, {"zones": 6}, "Error in people by zone", (0, 0.2)),
    "lbs-cache": (city, {}, "Demand covered", (0.7, 1)),
}


def test_every_product_has_a_comparison():
    assert comparisons().keys() == PRODUCTS.keys()


@pytest.mark.parametrize("product", CASES)
def test_a_release_is_close_to_its_own_data_and_not_to_other_data(tmp_path, short_simulations, product):
    make, options, name, (low, high) = CASES[product]
    schema, *frames = make()
    files = [tables.saved(frame, tmp_path / f"{at}.csv") for at, frame in enumerate(frames)]
    release = tables.trial(product, files[0], schema, tmp_path / "out", epsilon=8, **options)

    def figure(file):
        real = ThreadMapper.over_files(schema, ingest(file, schema, tmp_path / file.stem).partitions)
        report = comparisons()[product](real, release)
        return next(each.value for each in report.figures if each.name == name)

    assert low <= figure(files[0]) <= high
    assert not low <= figure(files[1]) <= high


def test_figures_read_as_people_write_them():
    assert reading(0.079, {"is_share": True}) == "7.9%"
    assert [reading(value, {}) for value in (50.0, 2.765432, 12345.6, -0.00001)] == ["50", "2.77", "12,346", "0"]
