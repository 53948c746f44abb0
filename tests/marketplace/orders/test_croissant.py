"""Each release's croissant.json, saved beside its files and read by mlcroissant."""

import hashlib
import json
import socket

import mlcroissant
import pandas as pd
import pyarrow.csv
import pyarrow.parquet
import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from marketplace.datasets.services import update_offer
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.services import place
from mechanisms.products.registry import PRODUCTS
from tests.marketplace.api.calls import Api, problem
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples
from tests.support import factories

pytestmark = pytest.mark.usefixtures("short_simulations")

WIDE = {"minimum": 0, "maximum": 100}
AWKWARD = {
    "who?": ({"type": "number"}, range(200)),
    "net pay / €": ({"type": "number", "constraints": WIDE}, [1.5, None]),
    "size": ({"type": "integer", "constraints": WIDE}, [7, None]),
    "=年齢, #1": ({"type": "integer", "constraints": WIDE}, [30, 40]),
    "..": ({"constraints": {"enum": ["NA", "007", "=é"]}}, ["NA", "007", "=é", None]),
    "@id": ({"type": "integer", "constraints": {"enum": [1, 2]}}, [1, 3]),
    "index": ({"type": "boolean"}, ["true", "false", None, None]),
    "day": ({"type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-01-09"}}, ["2024-01-02", None]),
    "at": (
        {"type": "datetime", "constraints": {"minimum": "2024-01-01", "maximum": "2024-01-09"}},
        ["2024-01-02T03:04:05", None],
    ),
}


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: pytest.fail("mlcroissant asked for a host"))


def downloaded(user, release, folder):
    api = Api(user)
    folder.mkdir()
    for file in api.read(f"releases/{release.pk}/")["files"]:
        content = api.get(file["url"]).getvalue()
        assert hashlib.sha256(content).hexdigest() == file["sha256"]
        (folder / file["name"]).write_bytes(content)
    return folder


def as_loaded(value):
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, float):
        return pytest.approx(value, rel=1e-12)
    return pd.Timestamp(value) if hasattr(value, "isoformat") else value


def loaded(folder):
    """Each record set's rows by column name, once they are shown to be all that the folder's tables hold."""
    dataset = mlcroissant.Dataset(folder / "croissant.json")
    assert not dataset.metadata.issues.warnings
    assert {file.name: file.sha256 for file in dataset.metadata.file_objects} == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.iterdir()
        if path.name != "croissant.json"
    }
    tables = {path.stem: pyarrow.csv.read_csv(path) for path in folder.glob("*.csv")}
    tables |= {path.stem: pyarrow.parquet.read_table(path) for path in folder.glob("*.parquet")}
    found = {
        records.id: [{field.name: row[field.id] for field in records.fields} for row in dataset.records(records.id)]
        for records in dataset.metadata.record_sets
    }
    assert found.keys() == tables.keys()
    for name, table in tables.items():
        for row, written in zip(found[name], table.to_pylist(), strict=True):
            assert row == {column: as_loaded(value) for column, value in written.items()}
    return found


def test_awkward_names_dates_and_missing_values_load_as_they_were_written(buyer, tmp_path):
    frame = pd.DataFrame({name: [*values] * (400 // len(values)) for name, (_, values) in AWKWARD.items()})
    fields = [{"name": name, **field} for name, (field, _) in AWKWARD.items()]
    dataset = factories.dataset(
        file=factories.csv_file(frame.to_csv(index=False)),
        schema={"fields": fields, "privacy": {"person": "who?", "maxRowsPerPerson": 1}},
        epsilon_cap=10,
        max_order_epsilon=5,
        buyer_share=1,
    )
    table = factories.release(buyer, dataset, 5, options={"rows": 200})
    rows = loaded(downloaded(buyer, table, tmp_path / "table"))["data"]
    assert {b"NA", b"007", "=é".encode(), None} <= {row[".."] for row in rows}
    for name, kind in {"size": int, "net pay / €": float, "index": bool, "day": pd.Timestamp}.items():
        assert {type(row[name]) for row in rows} == {kind, type(None)}

    more = factories.finished(place(buyer, OrderRequest(from_release=table.pk, options={"rows": 7}))).release
    assert len(loaded(downloaded(buyer, more, tmp_path / "more"))["data"]) == 7
    clusters = factories.release(buyer, dataset, product="clusters", options={"k": 2})
    centre, _ = loaded(downloaded(buyer, clusters, tmp_path / "clusters"))["clusters"]
    assert list(centre) == ["net pay / €", "size (column)", "'=年齢, #1", "size"]
    asked = {"by": ["@id", "=年齢, #1:101"], "measures": ["rows", "mean:net pay / €"]}
    statistics = factories.release(buyer, dataset, product="statistics", options=asked)
    assert {row["measure"] for row in loaded(downloaded(buyer, statistics, tmp_path / "statistics"))["statistics"]} == {
        name.encode() for name in asked["measures"]
    }
    model = factories.release(buyer, dataset, product="regression", options={"label": "index"})
    assert b"..=007" in {row["term"] for row in loaded(downloaded(buyer, model, tmp_path / "model"))["coefficients"]}


def test_it_states_the_guarantee_and_the_licence_that_each_buyer_accepted(provider, buyer):
    dataset, later = factories.dataset(provider, licence="First terms"), factories.buyer()
    release = factories.release(buyer, dataset, 0.5)
    path = f"releases/{release.pk}/files/croissant.json"
    problem(Api(later).get(path), 403)
    update_offer(provider, dataset, licence="Second terms")
    factories.finished(place(later, OrderRequest(release=release.pk)))
    first, second = (json.loads(Api(user).get(path).getvalue()) for user in (buyer, later))
    assert [each["license"]["description"] for each in (first, second)] == ["First terms", "Second terms"]
    guarantee = {fact["name"]: fact["value"] for fact in first["additionalProperty"]}
    assert guarantee == {"unit": "person", "epsilon": 0.5, "delta": 1e-9}


def test_a_joint_release_names_each_data_set_and_the_composed_guarantee(buyer, tmp_path):
    both = [factories.dataset(title=title, licence=f"{title}'s terms", delta=0).pk for title in ("North", "South")]
    wanted = OrderRequest(datasets=both, product="synthetic-table", epsilon=1, options={"rows": 5})
    folder = downloaded(buyer, factories.finished(place(buyer, wanted)).release, tmp_path / "joint")
    assert len(loaded(folder)["data"]) == 5
    written = json.loads((folder / "croissant.json").read_text())
    assert all(each in written["name"] and each in written["license"]["description"] for each in ("North", "South"))
    guarantee = {fact["name"]: fact["value"] for fact in written["additionalProperty"]}
    assert (guarantee["epsilon"], guarantee["epsilon for a person in 2 data sets"]) == (1, 2)


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_trial_of_every_product_loads_and_names_only_its_own_files(tmp_path, name):
    product, out = PRODUCTS[name], tmp_path / "out"
    is_table = "table" in product.takes
    frame, schema = (samples.customers(200), samples.schema()) if is_table else (traces.commuters(400), traces.schema())
    (tmp_path / "schema.json").write_text(json.dumps(schema.to_dict()))
    out.mkdir()
    (out / "notes.txt").write_text("The provider's own")
    small = {"rows": 20, "people": 300, "days": 1, "depth": 2}
    chosen = product.options.example(schema) | {key: small[key] for key in small.keys() & product.options.model_fields}
    options = [f"--set={key}={','.join(value) if isinstance(value, list) else value}" for key, value in chosen.items()]
    given = [samples.saved(frame, tmp_path / "raw.csv"), "--schema", tmp_path / "schema.json", "--out", out]
    result = CliRunner().invoke(stoa, ["try", name, "--epsilon=5", *options, *map(str, given)])
    assert result.exit_code == 0, result.output
    (out / "notes.txt").unlink()
    assert all(loaded(out).values())
