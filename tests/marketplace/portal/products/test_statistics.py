import re

import pytest

from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.pictures import picture
from tests.marketplace.portal.products.answers import MARKUP, TOWNS, lines_of, page_of, part, table, table_rows, words
from tests.support import factories

TWELVE = [
    "rows",
    "people",
    *(f"{kind}:{name}" for name in ("age", MARKUP, "left") for kind in ("sum", "mean")),
    *("median:age", "p1:age", "p92:age", "p99.9:age"),
]


def bought(buyer, **options):
    return factories.release(buyer, table(), product="statistics", options=options)


def test_the_tables_hold_the_figures_that_were_sold_under_the_data_sets_own_names(buyer):
    release = bought(buyer, by=["town"])
    page = page_of(buyer, release)
    for name, file, labels in [("groups", "statistics.csv", TOWNS), ("totals", "totals.csv", ["(all)"])]:
        for label, line, row in zip(labels, lines_of(buyer, release, file), table_rows(page, name), strict=False):
            assert row.startswith(label)
            assert row.endswith("{:,} {:,} to {:,}".format(*map(int, line[-3:])))
    assert table_rows(page, "groups")[-1].startswith("(missing)")
    assert "In the files, it is blank." in page
    assert "first part" not in page


def test_a_group_that_is_mostly_noise_is_marked_in_words_and_by_its_shape(buyer):
    page = page_of(buyer, bought(buyer, by=["day:day"], where={"day": {"minimum": "2024-01-15", "maximum": "2024-01"}}))
    marked = ["mostly noise" in row for row in table_rows(page, "groups")]
    drawn = re.findall(r'<g class="mark( weak)?"><title>', page)
    assert [bool(each) for each in drawn] == marked
    assert not marked[0]
    assert any(marked)


def test_the_question_is_said_in_words(buyer):
    where = {"town": TOWNS[:2], "age": {"minimum": 30}}
    page = page_of(buyer, bought(buyer, by=["day:month", "age:10"], measures=["people", f"p90:{MARKUP}"], where=where))
    said = words(part(page, "question"))
    assert f"The number of people and the 90th percentile of {MARKUP}, by month of day and age in ranges of 10," in said
    assert "town is -<i>Ely or Rye" in said
    assert "age is at least 30" in said


def test_time_runs_along_the_chart_in_its_order_with_a_panel_for_each_other_group(buyer):
    charts = part(page_of(buyer, bought(buyer, by=["day:month", "left"])), "charts")
    assert re.findall("<figcaption>(.*?)<", charts)[:2] == ["left: false", "left: true"]
    assert re.findall(r"<title>(\d.*?):", charts)[:8] == ["2024-01", "2024-02", "2024-03", "2024-04"] * 2


@pytest.mark.parametrize("by", [[], ["town"], ["town", "left"], ["town", "age:50", "left", "day:quarter"]])
def test_each_of_twelve_measures_has_a_chart_and_a_column(buyer, by):
    page = page_of(buyer, bought(buyer, by=by, measures=TWELVE))
    assert part(page, "charts").count("<h3>") == part(page, "groups").count('<th scope="col" class="figure">') == 12
    assert "92nd percentile of age" in page
    assert ("There is no total for the number of people, the median of age" in page) == bool(by)


def test_of_the_most_groups_a_first_part_is_shown_and_the_page_says_so(buyer):
    page = page_of(buyer, bought(buyer, by=["age:1", "day:day"], measures=["rows", "sum:age"]))
    drawn = page.count('"><title>') // 2
    assert re.search(rf"Only a first part is drawn: {drawn} of the 9,\d\d\d groups", page)
    assert f"These are the first {len(table_rows(page, 'groups'))} of 9," in page
    assert len(page) < 600_000


def test_the_page_names_only_the_measures_of_which_much_was_cut_off(buyer):
    release = bought(buyer, measures=["rows", "sum:age"])
    for share, is_said in [(0.01, False), (0.23, True)]:
        release.stated = release.stated.model_copy(update={"shares_cut_off": {"rows": 0.01, "sum:age": share}})
        page = picture(OwnedFiles(release, buyer), None)
        assert ("cut off" in page) == is_said
    assert "about 23% for the sum of age. The estimates and their intervals allow for it." in page
