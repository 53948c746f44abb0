import pytest

from tests.marketplace.portal.products.answers import MARKUP, TOWNS, lines_of, page_of, part, table, table_rows, words
from tests.support import factories


def bought(buyer, **options):
    return factories.release(buyer, table(), product="regression", options=options)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"label": MARKUP}, f"A linear regression of {MARKUP}, on age, town and left."),
        ({"label": "left", "features": ["age"]}, "A logistic regression of whether left is “true” rather than “false”"),
        (
            {"label": "town", "features": ["age"], "where": {"town": ["Rye", TOWNS[0]]}},
            "whether town is “Rye” rather than “-<i>Ely”, on age, in the rows where town is Rye or -<i>Ely.",
        ),
        ({"label": "age", "where": {"age": {"minimum": 40, "maximum": 41}}}, "whether age is “41” rather than “40”"),
    ],
)
def test_the_model_is_said_in_words(buyer, options, said):
    assert said in words(part(page_of(buyer, bought(buyer, **options)), "model"))


def test_every_term_is_plotted_and_listed_and_those_that_include_zero_are_marked(buyer):
    release = bought(buyer, label="age", features=[MARKUP, "town"])
    page, lines = page_of(buyer, release), lines_of(buyer, release, "coefficients.csv")
    rows, unclear = table_rows(page, "terms"), [float(low) <= 0 <= float(high) for *_, low, high in lines]
    assert [row.split()[0] for row in rows] == ["intercept", MARKUP, "town=Rye", "town=Nowhere"]
    assert ["includes zero" in row for row in rows] == unclear
    assert not unclear[1]
    assert page.count('<g class="mark weak"><title>') == sum(unclear)
    assert page.count('<line class="zero" x1="50.00%"') == page.count('"><title>') == len(lines)


@pytest.mark.parametrize(("where", "first"), [({}, TOWNS[0]), ({"town": TOWNS[1:]}, "Rye")])
def test_a_category_is_compared_with_the_first_that_the_filter_keeps(buyer, where, first):
    page = page_of(buyer, bought(buyer, label="age", features=["town"], where=where))
    assert table_rows(page, "terms")[-1].startswith(f"town=Nowhere compared with “{first}”")
    assert f"town compared with “{first}”" in words(part(page, "charts"))
