import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.synthetic_table.fidelity import compare
from mechanisms.products.synthetic_table.forecast import expected_error
from mechanisms.schema.model import Schema
from tests.marketplace.api.calls import Api, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.mechanisms.products.synthetic_table import samples
from tests.support import factories
from tests.support.table_measures import binned, k_way_error, read_synthetic

SCHEMA = samples.schema()


@pytest.fixture(scope="module", params=["0.5", "5"])
def sold(request, tmp_path_factory):
    """ε, the raw file, the release, and its true 1-way error."""
    folder = tmp_path_factory.mktemp("sold")
    file = samples.saved(samples.customers(), folder / "customers.csv")
    release = samples.trial("synthetic-table", file, SCHEMA, folder / "out", request.param)
    error = k_way_error(*(binned(read_synthetic(each), SCHEMA) for each in (file, release / "data.csv")), 1)
    return Decimal(request.param), file, release, error


def test_the_quote_and_the_quality_report_both_hold_the_true_error(sold):
    epsilon, _, release, error = sold
    low, high = expected_error(SCHEMA, Terms().cost(epsilon), 2000, None).interval
    assert low < error < high < 10 * error
    report = json.loads((release / "quality.json").read_bytes())
    assert report["one_way_error"]["low"] < error < report["one_way_error"]["high"] < 4 * error
    assert [each["column"] for each in report["columns"]] == ["plan", "age", "spend", "day"]
    assert all(0 <= each["low"] <= each["high"] <= 1 for each in report["relations"])


def test_wide_cells_in_a_thin_tail_do_not_make_a_good_copy_look_bad(tmp_path):
    amounts = pd.DataFrame({"amount": np.random.default_rng(2).lognormal(3, 1, 20_000).round(2)})
    schema = Schema.parse(
        {"fields": [{"name": "amount", "type": "number", "constraints": {"minimum": 0, "maximum": 5000}}]}
    )
    file = samples.saved(amounts, tmp_path / "amounts.csv")
    release = samples.trial("synthetic-table", file, schema, tmp_path / "out")
    error = k_way_error(*(binned(read_synthetic(each), schema) for each in (file, release / "data.csv")), 1)
    assert error < json.loads((release / "quality.json").read_bytes())["one_way_error"]["high"] < 0.02


def test_the_providers_report_gives_the_true_error(sold, tmp_path):
    _, file, release, error = sold
    real = ThreadMapper.over_files(SCHEMA, ingest(file, SCHEMA, tmp_path).partitions)
    assert compare(real, release).figures[0].value == pytest.approx(error, rel=0.01)


def test_a_quote_expects_more_error_of_few_rows():
    few, many = (expected_error(SCHEMA, Terms().cost(Decimal(1)), 100_000, rows) for rows in (50, None))
    assert few.value > 3 * many.value


def test_only_the_provider_sees_the_comparison_with_the_raw_data(provider, buyer, admin):
    release = factories.release(buyer, factories.dataset(provider))
    path = f"releases/{release.pk}/fidelity/"
    assert Api(provider).read(path) == {"status": "working", "report": None}
    factories.run_jobs()
    assert [each["name"] for each in Api(provider).read(path)["report"]["columns"]] == ["age", "plan"]
    assert b"2-way error" in signed_in(provider).get(url("fidelity", release.pk)).content
    for other in (buyer, admin, factories.provider()):
        problem(Api(other).get(path), 403)
        assert signed_in(other).get(url("fidelity", release.pk)).status_code == 403
    assert b"How close it is" in signed_in(buyer).get(url("release", release.pk)).content


def test_the_release_page_names_the_columns_that_got_no_relation(provider, buyer):
    rows = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (3_000, 30))).add_prefix("answer ")
    fields = [{"name": name, "constraints": {"enum": ["0", "1"]}} for name in rows]
    schema = {"fields": fields, "privacy": {"eachRowIsAPerson": True}}
    file = SimpleUploadedFile("answers.csv", rows.to_csv(index=False).encode())
    release = factories.release(buyer, factories.dataset(provider, file, schema=schema), epsilon="0.3")
    report = json.loads(Api(buyer).get(f"releases/{release.pk}/files/quality.json").getvalue())
    related = {name for each in report["relations"] for name in each["columns"]}
    assert report["unrelated_columns"] == [name for name in rows if name not in related]
    page = signed_in(buyer).get(url("release", release.pk)).content.decode()
    assert f"No relation was measured for {', '.join(report['unrelated_columns'])}." in page
