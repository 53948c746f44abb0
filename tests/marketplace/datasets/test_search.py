"""A search finds what its words mean, however they are typed."""

import random
import re
import unicodedata

import pytest
from django.core.management import call_command
from django.db import connection

from marketplace.datasets import drafts, search_index, services
from marketplace.datasets.models import Dataset, Passage
from marketplace.datasets.queries import catalogue
from marketplace.datasets.search import MAX_TEXT, Search, refresh_index
from marketplace.datasets.search_terms import plain, terms_of
from tests.marketplace.datasets.listings import bulk_listings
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


def test_a_word_with_a_hyphen_or_an_apostrophe_is_found_in_one_piece_too(provider):
    factories.dataset(title="O’Brien’s", description="E-commerce over Wi-Fi, during COVID-19")
    for typed in ("obrien", "o'brien", "ecommerce", "wifi covid19", "wi fi", "comm*"):
        assert found(typed) == {"O’Brien’s"}, typed
    assert not found("overwifi")


def test_no_text_breaks_a_search(provider):
    factories.dataset(title="Ünï " + "* " * 90)
    draw, letters = random.Random(0), "\"'\\^$*+?.()[]{}|%_-&~ \n\tasseßİﬁǰ́😀é"
    for typed in ("".join(draw.choices(letters, k=draw.choice([1, 4, MAX_TEXT]))) for _ in range(60)):
        found(typed)
    assert not found(" ".join(map(chr, range(0x4E00, 0x4E00 + MAX_TEXT // 2))))
    assert not found('"' + "* " * 60 + "x")
    assert not found('"' + "y " * 99)


def test_the_index_finds_what_reading_every_listing_finds(provider, monkeypatch):
    monkeypatch.setattr(search_index, "_PASSAGE", 150)
    monkeypatch.setattr(search_index, "_OVERLAP", 100)
    words = [
        "Haushaltseinkommen",
        "einkommensteuer",
        "city",
        "cities",
        "東京都",
        "京",
        "ß",
        "C++",
        "5%",
        "a_b",
        "OR",
        "NOT",
        "NEAR(x",
        "*:",
        "&",
        "|",
        "!",
        "\\",
        "'",
        "😀é",
    ]
    draw = random.Random(0)
    bulk_listings(12, provider, None)
    for dataset in Dataset.objects.all():
        dataset.description = " ".join(draw.choices(words, k=draw.choice([0, 3, 60])))
        dataset.save(update_fields=["description"])
    assert Passage.objects.count() > 24
    texts = {title: plain(text) for title, text in Dataset.objects.values_list("title", "description")}
    shared = [plain(each) for each in ("survey", "age plan basic plus", "organisation other remote")]
    sizes = set()
    for _ in range(150):
        typed = draw.choice(['"{}"', "{}"]).format(" ".join(draw.choices(words, k=draw.randint(1, 3))))
        typed = draw.choice([typed, typed[draw.randrange(3) : -1]])
        patterns = [term.pattern for term in terms_of(typed)]
        patterns = [each for each in patterns if not any(re.search(each, text) for text in shared[:2])]
        if any(re.search(each, f"{shared[2]} 0123456789") for each in patterns):
            continue  # it is in only some providers' names or titles
        expected = {title for title, text in texts.items() if all(re.search(each, text) for each in patterns)}
        assert found(typed) == expected, typed
        sizes.add(len(expected))
    assert len(sizes) > 4


def test_a_search_asks_the_index_and_reads_no_other_listing(provider):
    bulk_listings(30, provider, None)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")  # so few rows are read faster without it
    plan = Passage.objects.filter(search_index._HasKeys(terms_of("survey")[0])).explain()
    assert "datasets_passage_fts" in plan
    assert len(found("survey")) == 30
    Passage.objects.update(endings="")
    assert not found("survey")


def test_the_index_follows_every_change_of_a_listings_words(provider):
    dataset = factories.dataset(provider, title="Herons")
    services.update_offer(provider, dataset, title="Egrets", tags="marsh", columns={"age": {"unit": "moults"}})
    provider.organisation.name = "Wetland Trust"
    provider.organisation.save()
    assert (found("egret marsh moult wetland plus"), found("herons"), found('"egrets wetland"')) == (
        {"Egrets"},
        set(),
        set(),
    )
    drafts.discard(provider, factories.dataset(provider, title="Bitterns", schema=None))
    assert Passage.objects.get().dataset == dataset


def test_a_schema_of_very_many_categories_is_found_by_its_last(provider):
    bulk_listings(1, provider, None)
    draw, dataset = random.Random(0), Dataset.objects.get()
    dataset.column_words = " ".join(draw.randbytes(10).hex() for _ in range(6_000)) + " last straw"
    dataset.save()
    assert found('"last straw"') == found(dataset.column_words[38_900:39_090].join('""')) == {dataset.title}


@pytest.mark.django_db(transaction=True)
def test_listings_from_before_the_index_are_found_after_migrating():
    bulk_listings(3, factories.provider(), None)
    call_command("migrate", "datasets", "0026_upload_origin", verbosity=0)
    Dataset.objects.filter(title="Survey 1").update(title="Café census")
    call_command("migrate", verbosity=0)
    refresh_index()
    assert (found("cafes"), found("survey")) == ({"Café census"}, {"Survey 0", "Survey 2"})
