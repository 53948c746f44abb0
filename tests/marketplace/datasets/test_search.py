"""A search finds what its words mean, however they are typed."""

import random
import unicodedata

from marketplace.datasets.queries import catalogue
from marketplace.datasets.search import MAX_TEXT, Search
from tests.marketplace.datasets.test_sample import traces
from tests.support import factories

STATES = {"fields": [{"name": "home_state", "constraints": {"enum": ["New York", "New Jersey"]}}]}


def found(q="", **filters):
    return {dataset.title for dataset in Search(q, **filters).narrow(catalogue())}


def test_a_search_minds_no_punctuation_accent_or_plural_and_knows_kinds_and_products(provider):
    traces()
    ages = {"fields": factories.SCHEMA["fields"][:1]}
    factories.dataset(title="Cafés", description="Women’s visits in Łódź, by city. Große Straße. Ёлка 東京")
    factories.dataset(title="Ages", description=unicodedata.normalize("NFD", "Zürich taxes, and movies"), schema=ages)
    states = factories.csv_file("home_state\n" + "New York\n" * 300)
    factories.dataset(file=states, title="States", description="Cafe counties", schema=STATES)
    for typed, titles in {
        "mobility": {"Customers"},
        "Location, cache": {"Customers"},
        "tables": {"Cafés", "Ages", "States"},
        "decision trees": {"Cafés"},
        '"attribute ranking"': {"Cafés"},
        "clusters": {"Customers", "Cafés", "Ages"},
        "mobil": set(),
        "visits,": {"Cafés"},
        "(city); women's!": {"Cafés"},
        "home-state": {"States"},
        '"new jersey"': {"States"},
        "“New Jersey”, counties.": {"States"},
        '"jersey new"': set(),
        '"women\'s visits"': {"Cafés"},
        '"lodz by city" "grosse strasse': {"Cafés"},
        "cafe": {"Cafés", "States"},
        "CAFÉS": {"Cafés", "States"},
        "zurich tax": {"Ages"},
        "Zürich movie": {"Ages"},
        "cities": {"Cafés"},
        "county": {"States"},
        "елка 東京": {"Cafés"},
        "京都": set(),
    }.items():
        assert found(typed) == titles, typed
    assert found(product="decision-tree") == {"Cafés"}
    assert len(found('"" ,')) == 4


def test_no_text_breaks_a_search(provider):
    factories.dataset(title="Ünï " + "* " * 90)
    draw, letters = random.Random(0), "\"'\\^$*+?.()[]{}|%_-&~ \n\tasseßİﬁǰ́😀é"
    for typed in ("".join(draw.choices(letters, k=draw.choice([1, 4, MAX_TEXT]))) for _ in range(60)):
        found(typed)
    assert not found(" ".join(map(chr, range(0x4E00, 0x4E00 + MAX_TEXT // 2))))
    assert not found('"' + "* " * 60 + "x")
    assert not found('"' + "y " * 99)
