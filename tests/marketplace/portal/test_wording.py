"""A page names its controls, and REST names its keys."""

import ast
import re

import pytest
from django import forms

from marketplace.datasets.models import Upload
from marketplace.portal.phrases import PHRASES, TYPE_NAMES
from marketplace.portal.wording import add_input_error, for_page
from mechanisms.errors import InputError
from mechanisms.schema.fields import Constraints, Field, Mobility, Privacy
from mechanisms.schema.model import Schema
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories as make
from tests.support.machine import CHECKOUT

SCHEMA_KEYS = [key for part in (Schema, Field, Constraints, Privacy, Mobility) for key in part.names()]
JARGON = re.compile(
    "|".join(key for key in SCHEMA_KEYS if not key.islower())
    + r"|\benum\b|\b(privacy|mobility|constraints|fields)\.\w|(?<![\w-])--[a-z]|\bthe schema\b|\bthe API\b"
    + r"|only_new|fresh_budget|period_end|max_price"
)
NEVER_ON_A_PAGE = {
    "mechanisms/schema/standard.py": "about a schema file, and shown beside it",
    "mechanisms/schema/model.py": "about a schema file: the portal's forms cannot make these mistakes",
    "mechanisms/schema/fields.py": "about a schema file: the portal's forms cannot make these mistakes",
    "mechanisms/schema/checks.py": "about a schema file: the portal's forms cannot make these mistakes",
    "mechanisms/ingest/versions/concerns.py": "the review page offers each remedy as a choice",
    "marketplace/datasets/services.py": "arguments that the forms cannot give",
}
SWEPT = (
    "mechanisms/ingest",
    "mechanisms/schema",
    "mechanisms/storage",
    "mechanisms/listing/measuring.py",
    "marketplace/datasets",
    "marketplace/ledger",
    "marketplace/orders",
)


def texts_in(path):
    """Its texts of several words, with the module's constants filled in, and {} for any other part."""
    tree = ast.parse(path.read_text())
    named = {
        each.targets[0].id: each.value.value
        for each in tree.body
        if isinstance(each, ast.Assign) and isinstance(each.targets[0], ast.Name)
        if isinstance(each.value, ast.Constant)
    }

    def spelt(part):
        return part.value if isinstance(part, ast.Constant) else str(named.get(getattr(part.value, "id", ""), "{}"))

    def below(node):
        if isinstance(node, ast.JoinedStr):
            yield "".join(map(spelt, node.values))
        elif isinstance(node, ast.Constant):
            yield str(node.value)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            for child in ast.iter_child_nodes(node):
                if getattr(child, "arg", "") != "help_text" or path.name != "models.py":
                    yield from below(child)

    return [text for text in below(tree) if text.count(" ") > 2 and '{"' not in text]  # JSON is only for programs


def modules(*places):
    paths = [path for place in places for path in CHECKOUT.glob(place if place.endswith(".py") else f"{place}/**/*.py")]
    paths = [path for path in paths if path.parent.name != "migrations"]
    return [path for path in paths if str(path.relative_to(CHECKOUT)) not in NEVER_ON_A_PAGE]


def jargon_left(reword):
    texts = (text for path in modules(*SWEPT) for text in texts_in(path))
    return [text for text in texts if JARGON.search(reword(text))]


PIECES = {
    # Each is only part of a message. The files below go through those.
    'under "{}" in the portal, as "{}" in the API, or with --{}',
    "or ask for a fresh budget (fresh_budget)",
    "{}{} ({}), or with fresh_budget.",
}


@pytest.mark.parametrize("is_listed", [False, True])
def test_no_message_in_the_source_keeps_a_key_or_a_flag_on_a_page(is_listed):
    assert set(jargon_left(lambda text: for_page(text, is_listed))) <= PIECES, "add it to portal/phrases.py"


def test_the_sweep_finds_them_before_they_are_reworded():
    assert len(jargon_left(str)) > 25


def test_every_control_that_a_phrase_names_is_on_a_page():
    files = [*CHECKOUT.glob("marketplace/portal/forms/*.py"), *CHECKOUT.glob("templates/portal/**/*.html")]
    pages = "".join(path.read_text() for path in files)
    labels = {name.capitalize() for name in re.findall(r"(\w+) = forms\.", pages)}
    wordings = " ".join(f"{phrase.on_page} {phrase.once_listed}" for phrase in PHRASES)
    named = set(re.findall("“(.*?)”", wordings)) - set(TYPE_NAMES.values())
    assert not [name for name in named if name not in pages and name not in labels]


def column(name, values, rows=120):
    return f"{name},plan\n" + "".join(f'"{values[row % len(values)]}",basic\n' for row in range(rows))


def places(**given):
    fields = {"who": "P{row}", "time": "2024-03-04 10:00:00", "latitude": "52.{row}", "longitude": "4.{row}"} | given
    return ",".join(fields) + "\n" + "".join(",".join(fields.values()).format(row=row) + "\n" for row in range(1, 60))


def field(kind, **more):
    return {"fields": [{"name": "x", "type": kind, **more}, make.SCHEMA["fields"][1]]}


def box(south, north, until="2024-12-31"):
    ends = {"time": ("2020-01-01", until), "latitude": (south, north), "longitude": (4, 5)}
    fields = [
        {"name": name, "type": "datetime" if name == "time" else "number", "constraints": {"minimum": a, "maximum": b}}
        for name, (a, b) in ends.items()
    ]
    return {"fields": [{"name": "who"}, *fields], "privacy": {"person": "who"}, "mobility": {n: n for n in ends}}


WRONG = {
    "words": (column("x", ["1", "many", "few"]), field("integer"), "missingValues", "Values that mean missing"),
    "truths": (column("x", ["ja", "nee"]), field("boolean"), "trueValues", "“Type”"),
    "dates": (column("x", ["soon"]), field("date"), "format in the schema", "“Date format”"),
    "marks": (column("x", ["1,234", "2,345"]), field("number"), "decimalChar", "“Decimal mark”"),
    "days": (column("x", ["03/04/2024"]), field("date"), "format in the schema", "“Date format”, such as %d/%m/%Y or"),
    "years": (column("x", ["03/04/55"]), field("date", format="%d/%m/%y"), "latestYear", "“Last year that two digits"),
    "towns": (column("x", ["Ely"]), field("string", constraints={"enum": ["Rye"]}), "enum", "“Categories”"),
    "box": (places(), box(10, 11), "in the schema", "“Draw the box”"),
    "period": (places(), box(52, 53, "2021-01-01"), "in the schema", "“Minimum” and “Maximum” of"),
    "times": (places(time=""), box(52, 53), "under mobility", "“Time”, “Latitude”"),
}


def shown(response):
    return re.sub(r"<[^>]*>", " ", response.text.partition("<main")[2])


@pytest.mark.parametrize("fault", WRONG)
def test_a_draft_names_the_control_on_its_page_and_the_key_to_a_program(provider, fault):
    text, schema, key, control = WRONG[fault]
    dataset = make.dataset(provider, make.csv_file(text), schema=schema, review_first=True)
    page = shown(signed_in(provider).get(url("manage", dataset.pk), follow=True))
    assert key in Upload.objects.get().error
    assert control in page
    assert not JARGON.search(page)


@pytest.mark.parametrize(
    "text",
    [
        column("born", ["03-Mar-55", "17-Jun-71", "21-Jan-30"]),
        column("seen", ["03/04/2024", "05/06/2024"]),
        column("hours", ["40", "38", "unknown", "-"]),
        places(who="x"),
    ],
    ids=["short years", "day or month", "missing", "no person"],
)
def test_the_questions_about_a_file_name_no_key(provider, text):
    dataset = make.dataset(provider, make.csv_file(text), schema=None)
    assert not JARGON.search(shown(signed_in(provider).get(url("columns", dataset.pk))))


def test_a_version_is_not_told_to_change_columns_that_are_fixed(provider):
    client, dataset = signed_in(provider), make.dataset(provider)
    client.post(url("version", dataset.pk), {"file": make.csv_file(column("age", ["old"])), "mode": "append"})
    make.run_jobs()
    page = shown(client.get(url("manage", dataset.pk)))
    assert "Correct them in the file" in page
    assert not JARGON.search(page)


def test_too_many_categories_are_counted_for_the_provider(provider):
    client, many = signed_in(provider), "\n".join(map(str, range(2001)))
    draft = make.dataset(provider, schema=None)
    form = client.get(url("columns", draft.pk)).context["form"]
    typed = as_shown(form, *form.columns) | {"person": "rows", "c1-domain": "declare", "c1-categories": many}
    assert "These are 2,001 categories" in client.post(url("columns", draft.pk), typed).text
    widened = client.post(url("widen", make.dataset(provider).pk), {"c1-categories": many})
    assert "would have 2,003 categories" in widened.text


def test_a_schema_file_is_answered_in_its_own_keys(provider):
    schema = make.csv_file('{"fields": [{"name": "age"}], "privacy": {"maxRowsPerPerson": 3}}', name="schema.json")
    given = {"title": "T", "file": make.csv_file(), "schema": schema, "ledger": "new", "epsilon_cap": "1"}
    assert "Name it in privacy.person" in signed_in(provider).post(url("upload"), given).text


def test_the_names_of_columns_stay_as_they_are():
    note = 'Column "type (enum)" has "missingValues", "--sheet", "{0}" and "\\1".'
    assert for_page(note) == note
    reworded = for_page('Correct the bounds of "{0} \\1" in the schema, or extend the period.')
    assert reworded == 'Correct the “Minimum” and “Maximum” of "{0} \\1".'


@pytest.mark.parametrize(
    ("message", "errors"),
    [
        ("rows: Choose fewer. The options are rows, commute_grid.", {"rows": ["Choose fewer."]}),
        ("rows cannot be more than that.", {"rows": ["This cannot be more than that."]}),
        ("A commute_grid of 1° is too fine.", {"commute_grid": ["A “Commute grid” of 1° is too fine."]}),
        ('There is no column "commute_grid".', {"__all__": ['There is no column "commute_grid".']}),
    ],
)
def test_an_options_error_stands_beside_its_control(message, errors):
    form = forms.Form({})
    form.fields = {name: forms.CharField(required=False) for name in ("rows", "commute_grid")}
    add_input_error(form, InputError(message, "options"))
    assert form.errors == errors
