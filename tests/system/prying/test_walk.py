"""One walk over every URL as everyone: who gets in, and what the answers hold."""

import csv
import io
import logging
import re
from html import escape
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import pyarrow.parquet
import pytest
from django.conf import settings
from django.urls import path

from marketplace import urls
from marketplace.datasets.models import Upload
from marketplace.orders.models import Order
from tests.system.prying.rules import RULES
from tests.system.prying.walk import Walker, breaches, unruled
from tests.system.prying.world import CATEGORY_COLUMN, HOSTILE, MARKUP, NUMBER_COLUMN, PLANTED

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def walker(world_with):
    # The OpenAPI document is slow to make, and the same for everyone.
    with world_with() as world, patch("drf_spectacular.generators.SchemaGenerator.get_schema", return_value={}):
        yield Walker(world)


@pytest.fixture(scope="module")
def walked(walker):
    return list(walker.walk())


@pytest.fixture(scope="module")
def answers(walker, walked):
    """With each release's page and files, and searches for hostile text."""
    paths = [f"{page}?q={HOSTILE}" for page in ("/", "/api/v1/datasets/")]
    for release in walker.world.releases:
        page = f"/releases/{release.pk}/"
        paths += [page, *(f"{page}files/{name}" for name in ["croissant.json", *(f.name for f in release.files.all())])]
    more = [walker.ask("B", "GET", each) for each in paths]
    assert {answer.status for answer in more} == {200}
    return [answer for answer, _ in walked] + more


def rules_of(*routes):
    return [rule for rule in RULES if rule[0] in routes]


def of_type(answers, kind):
    return [answer for answer in answers if kind in answer.headers.get("Content-Type", "")]


def test_every_route_has_a_rule():
    assert not unruled()


def test_a_new_route_is_noticed(monkeypatch):
    monkeypatch.setattr("tests.system.prying.walk.get_resolver", lambda: urls)
    monkeypatch.setattr(urls, "url_patterns", [*urls.urlpatterns, path("raw/", print)], raising=False)
    assert unruled() == {"raw/"}


def test_each_role_reaches_only_what_its_rule_allows(walked):
    assert not (found := breaches(walked)), "\n".join(map(repr, found))


def test_the_walk_catches_a_missing_check(walker, monkeypatch):
    monkeypatch.setattr("marketplace.orders.queries.require_owner", lambda *_: None)
    assert {answer.role for answer in breaches(walker.walk(rules_of("api:release-file")))} == set("PCpbA")


def test_the_api_does_not_admit_that_a_draft_or_a_derived_release_exists(walker, walked):
    hidden = [walker.world.subjects[name] for name in ("draft", "failed", "unspent", "upload", "derived")]
    asked = [answer for answer, _ in walked if answer.path.startswith("/api/") and answer.role in "CpbA"]
    assert {answer.status for answer in asked if any(each in answer.path for each in hidden)} == {404, 405}


def planted_in(answers):
    def readable(answer):
        is_parquet = answer.content.startswith(b"PAR1")
        return pyarrow.parquet.read_table(io.BytesIO(answer.content)).to_pydict() if is_parquet else answer.text

    return [answer for answer in answers if is_planted(f"{answer.headers}{readable(answer)}")]


def is_planted(text):
    return any(value in text for value in PLANTED)


def test_planted_values_are_shown_to_their_provider_alone(answers):
    assert {answer.role for answer in planted_in(answers)} == {"P"}


def test_planted_values_are_in_no_log_mail_or_message(walker, walked):
    outside = walker.world.outside
    assert Order.objects.get(pk=walker.world.subjects["broken"]).status == "failed"
    assert Upload.objects.filter(status="failed").count() == 3
    assert "ValueError" in outside.log.text
    assert any("could not be made" in sent.body for sent in outside.mail)
    assert outside.messages
    assert not is_planted(f"{outside.log.text}{outside.messages}{[(sent.subject, sent.body) for sent in outside.mail]}")


def test_the_walk_catches_a_failure_that_tells_its_cause(walker):
    Order.objects.filter(pk=walker.world.subjects["broken"]).update(reason=PLANTED[0])
    found = planted_in(answer for answer, _ in walker.walk(rules_of("api:order-detail")))
    assert {answer.role for answer in found} == set("PBA")


@pytest.mark.parametrize("is_filtered", [True, False])
@pytest.mark.parametrize(
    ("page", "logger"), [("/api/v1/datasets/", "marketplace.api.error_handling"), ("/catalogue/", "django.request")]
)
def test_a_fault_quotes_nothing_in_its_page_nor_in_the_filtered_log(walker, caplog, page, logger, is_filtered):
    log = logging.getLogger(logger)
    with (
        patch("marketplace.datasets.search.Search.narrow", side_effect=ValueError(*PLANTED)),
        patch.object(log, "filters", log.filters if is_filtered else []),
    ):
        answer = walker.ask("B", "GET", f"{page}?q=a")
    assert answer.status == 500
    assert not planted_in([answer])
    assert "ValueError" in caplog.text
    assert is_planted(caplog.text) != is_filtered


def test_a_buyer_sees_no_second_and_no_progress(walker, answers):
    seen = [answer for answer in answers if answer.role == "B" and not answer.content.startswith(b"PAR1")]
    texts = [
        *(answer.text for answer in seen),
        *(sent.extra_headers.get("Date", "") for sent in walker.world.outside.mail),
    ]
    assert set(re.findall(r"[T ]\d\d:\d\d:([\d.]+)", "\n".join(texts))) == {"00"}
    assert not [answer for answer in seen if "Last-Modified" in answer.headers]
    assert not [answer for answer in seen if re.search(r'"\w*(progress|duration|elapsed|attempt)\w*":', answer.text)]
    assert not [answer for answer in seen if answer.path.startswith("/orders/") and "<progress" in answer.text]


def with_markup(answers):
    return [answer for answer in of_type(answers, "html") + of_type(answers, "svg") if MARKUP in answer.text]


def test_hostile_text_stays_text_in_pages_and_pictures(answers):
    assert not with_markup(answers)
    assert len({answer.path for answer in of_type(answers, "html") if escape(MARKUP) in answer.text}) > 40
    (picture,) = of_type(answers, "svg")
    assert MARKUP in "".join(ElementTree.fromstring(picture.content).itertext())


def test_the_walk_catches_a_page_that_does_not_escape(walker, monkeypatch):
    monkeypatch.setattr("django.template.base.conditional_escape", str)
    assert with_markup([walker.ask("B", "GET", "/")])


def test_hostile_text_is_no_formula_and_passes_through_sql_whole(answers):
    files = [answer for answer in of_type(answers, "csv") if answer.status == 200]
    cells = {cell for file in files for row in csv.reader(io.StringIO(file.text)) for cell in row}
    assert {f"'{text}" for text in (HOSTILE, NUMBER_COLUMN, CATEGORY_COLUMN)} <= cells
    assert not [cell for cell in cells if cell.startswith("=")]
    searches = [answer for answer in of_type(answers, "json") if "?q=" in answer.path]
    assert [MARKUP in answer.text for answer in searches] == [True]


def test_hostile_text_makes_no_header_or_file_name(walker, answers):
    assert not [answer for answer in answers if "hostile" in str(answer.headers).lower()]
    assert not [sent for sent in walker.world.outside.mail if "X-Hostile" in sent.message()]
    (stored,) = {file.name for file in Path(settings.MEDIA_ROOT).rglob("*hostile*")}
    assert re.fullmatch(r"[\w.-]+", stored)


def test_pages_forbid_inline_scripts_and_have_none(answers):
    for page in of_type(answers, "html"):
        if page.path != "/api/v1/docs/":
            assert "script-src 'self';" in page.headers["Content-Security-Policy"], page
            inline = r'<script(?![^>]*( src="/static/|type="application/json"))|<[^<>]* on[a-z]+=|="javascript:'
            assert not re.search(inline, page.text), page
