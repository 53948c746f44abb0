"""One page and one table for a buyer's releases of one question."""

import csv
import io
import re

import pytest

from marketplace.datasets import services
from tests.marketplace.api.calls import Api
from tests.marketplace.portal.pages import signed_in, url
from tests.marketplace.portal.products.answers import lines_of, part, table, table_rows
from tests.support import factories, subscribers


@pytest.fixture
def shop(provider):
    subscribers.publish(dataset := subscribers.shop(provider, epsilon_cap=10), 2, 3, 4, 5)
    return dataset


def buy(buyer, shop, month, epsilon=1, whole=False, product="statistics", **options):
    options = (subscribers.REVENUE["options"] if product == "statistics" else {}) | options
    options |= {} if whole else {"period": f"2024-{month:02}"}
    return factories.release(buyer, shop, epsilon, product=product, version=month, options=options)


def page_of(buyer, release):
    page = signed_in(buyer).get(url("series", release.pk)).text
    assert "<i>" not in page
    return page


def marks(page, track=1):
    """The name of each, and where it stands."""
    found = re.findall(r'<title>(.*?): .*?x1="([\d.]+)%"', part(page, f"charts-{track}"))
    return [(name, float(x)) for name, x in found]


def table_of(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode())))


def test_months_stand_in_their_order_with_a_gap_for_one_that_the_viewer_did_not_buy(buyer, shop):
    releases = [buy(buyer, shop, month) for month in (5, 1, 2, 3)]
    buy(other := factories.buyer(), shop, 4)
    buy(buyer, shop, 4, measures=["rows"])
    page = page_of(buyer, releases[0])
    assert marks(page) == [("2024-01", 10), ("2024-02", 30), ("2024-03", 50), ("2024-05", 90)]
    estimate = float(lines_of(buyer, releases[0], "statistics.csv")[0][1])
    name, shown, *_ = table_rows(page, "figures-1")[0].replace("mostly noise", "").split()
    assert (name, float(shown.replace(",", ""))) == ("2024-05", pytest.approx(estimate, rel=0.02))
    assert url("series", releases[0].pk) in signed_in(buyer).get(url("release", releases[0].pk)).text
    assert signed_in(other).get(url("series", releases[0].pk)).status_code == 404
    assert Api(other).get(f"releases/{releases[0].pk}/series.csv").status_code == 403


def test_a_sharper_release_supersedes_another_and_totals_are_drawn_apart(buyer, shop):
    rough, sharp = buy(buyer, shop, 2, "0.5"), buy(buyer, shop, 2)
    for month in (3, 5):
        buy(buyer, shop, month, whole=True)
    page = page_of(buyer, rough)
    assert [[name for name, _ in marks(page, track)] for track in (1, 2)] == [["2024-02"], ["2024-03-31", "2024-05-31"]]
    listed = Api(buyer).rows(f"releases/{rough.pk}/series/")
    assert [(each["release"]["id"], each["superseded"]) for each in listed[:2]] == [
        (str(rough.pk), True),
        (str(sharp.pk), False),
    ]
    assert (listed[3]["first_day"], listed[3]["last_day"]) == ("2024-01-01", "2024-05-31")


def test_each_group_has_a_panel_and_the_csv_has_every_line_as_it_was_sold(buyer):
    dataset, options = table(), {"by": ["town"], "measures": ["rows", "mean:age"]}
    releases = [
        factories.release(buyer, dataset, product="statistics", options=options | {"period": month})
        for month in ("2024-02", "2024-03")
    ]
    charts = part(page_of(buyer, releases[0]), "charts-1")
    assert re.findall("<figcaption>(.*?)</figcaption>", charts)[:2] == ["town: -&lt;i&gt;Ely", "town: Rye"]
    lines = table_of(Api(buyer).get(f"releases/{releases[0].pk}/series.csv"))
    assert lines == table_of(signed_in(buyer).get(url("series-csv", releases[1].pk)))
    sold = [line for release in releases for line in lines_of(buyer, release, "statistics.csv")]
    assert [[*line.values()][6:] for line in lines] == sold
    assert [*lines[0].values()][:7] == [
        "1",
        "2024-02-01",
        "2024-02-29",
        "1",
        "False",
        str(releases[0].pk),
        "'-<i>Ely",
    ]


@pytest.mark.parametrize("whole", [False, True])
def test_a_question_by_month_runs_along_its_own_months(buyer, shop, whole):
    releases = [buy(buyer, shop, month, whole=whole, by=["day:month"]) for month in (1, 2, 3, 5)]
    drawn = marks(page_of(buyer, releases[0]))
    assert drawn == [(f"2024-0{month}", 20 * month - 10) for month in range(1, 6) if whole or month != 4]


def test_data_without_a_time_runs_along_its_versions(provider, buyer):
    dataset = factories.dataset(provider)
    first = factories.release(buyer, dataset, product="statistics")
    services.add_version(provider, dataset, factories.csv_file(seed=1), "append")
    factories.run_jobs()
    factories.release(buyer, dataset, product="statistics")
    assert [name for name, _ in marks(page_of(buyer, first))] == ["Version 1", "Version 2"]


def test_another_product_has_its_list_and_its_table(buyer, shop):
    releases = [buy(buyer, shop, month, product="regression", label="amount", features=["shop"]) for month in (2, 3)]
    assert [row.split()[0] for row in table_rows(page_of(buyer, releases[0]), "releases")] == ["2024-03", "2024-02"]
    lines = table_of(Api(buyer).get(f"releases/{releases[0].pk}/series.csv"))
    assert [line["version"] for line in lines if line["term"] == "intercept"] == ["2", "3"]
