"""A table with awkward names, and the pages of what is bought from it."""

import csv
import html
import io
import random
import re

from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

MARKUP = "=<b>pay</b>"
TOWNS = ["-<i>Ely", "Rye", "Nowhere"]
SCHEMA = {
    "fields": [
        {"name": "id"},
        {"name": "age", "type": "integer", "constraints": {"minimum": 0, "maximum": 97}},
        {"name": "town", "constraints": {"enum": TOWNS}},
        {"name": "day", "type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-04-07"}},
        {"name": "left", "type": "boolean"},
        {"name": MARKUP, "type": "number", "constraints": {"minimum": 0, "maximum": 100_000}},
    ],
    "privacy": {"person": "id"},
}


def table():
    draw, lines = random.Random(0), [f"id,age,town,day,left,{MARKUP}"]
    for person in range(4000):
        age, town = draw.randint(18, 80), draw.choice([*TOWNS[:2], ""])
        pay = 500 * age + draw.randint(0, 9000)
        lines.append(f"{person},{age},{town},2024-0{draw.randint(1, 3)}-15,{draw.random() < age / 100},{pay}")
    return factories.dataset(file=factories.csv_file("\n".join(lines)), schema=SCHEMA)


def page_of(buyer, release):
    page = signed_in(buyer).get(url("release", release.pk)).text
    assert "<b>" not in page
    assert "<i>" not in page
    return page


def lines_of(buyer, release, name):
    sold = b"".join(signed_in(buyer).get(url("download", release.pk, name)).streaming_content)
    return list(csv.reader(io.StringIO(sold.decode())))[1:]


def part(page, name):
    return page.split(f'<article id="{name}"')[1].split("</article>")[0]


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def table_rows(page, name):
    return [words(row) for row in re.findall("<tr>(.*?)</tr>", part(page, name), re.S)[1:]]
