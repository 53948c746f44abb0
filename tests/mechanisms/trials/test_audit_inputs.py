"""The replay audit on the other ways in which rows arrive, and `stoa audit`."""

import json
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pandas as pd
import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from mechanisms.geo.traces import Traces, share_out
from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.audit import AuditError, replay_audit
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import Sensitivity
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.model import Schema
from mechanisms.trials.neighbours import Neighbours, trial_of
from tests.mechanisms.ingest.saving import as_parquet, as_workbook
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples
from tests.support import trip_files
from tests.support.noise_sources import SeededNoise

PLANS = Marginal((Axis("plan"),))
COUNTING = replace(
    PRODUCTS["synthetic-table"],
    fit=lambda curator, schema, budget, options, rng: curator.measure(PLANS, budget).values,
    write=lambda model, options, rng, out: (out / "model.txt").write_text(str(model)),
    own_share=lambda schema: 0,
)
BUSY = samples.EXTREME_PEOPLE["very many rows"][:50]


def audit(product, schema, without, with_person, towers=None):
    run = trial_of(product, schema, Decimal(8), Terms(0), {}, towers)
    return replay_audit(run, without, with_person, Terms(0).cost(Decimal(8)), 0, SeededNoise())


def csv_pair(folder, frame, extra):
    return samples.saved(frame, folder / "without.csv"), samples.saved(frame, folder / "with.csv", extra)


@pytest.mark.parametrize("save", [as_parquet, lambda rows: as_workbook({"Customers": rows})], ids=["parquet", "xlsx"])
def test_typed_files_pass_the_audit(tmp_path, save):
    frame = samples.customers(20).fillna(0)
    rows = [list(frame), *frame.assign(day=frame.day.dt.date).to_numpy().tolist()]
    extra = [[who, plan, int(age), float(spend), date.fromisoformat(day)] for who, plan, age, spend, day in BUSY]
    (tmp_path / "without").write_bytes(save(rows))
    (tmp_path / "with").write_bytes(save(rows + extra))
    assert audit(COUNTING, samples.schema(), tmp_path / "without", tmp_path / "with") is None


@pytest.fixture
def appending(monkeypatch):
    """Each file is uploaded, and then appended to itself, so the extreme person is in both uploads."""

    def twice(file, schema, into, towers):
        return ingest(file, schema, into / "second", ingest(file, schema, into / "first").partitions)

    monkeypatch.setattr("mechanisms.trials.local_sale.ingest", twice)


def test_an_append_passes_the_audit(tmp_path, appending):
    assert audit(COUNTING, samples.schema(), *csv_pair(tmp_path, samples.customers(20), BUSY)) is None


def test_audit_catches_an_append_that_caps_each_file_apart(tmp_path, monkeypatch):
    def apart(file, schema, into, towers):
        first, second = (ingest(file, schema, into / name) for name in ("first", "second"))
        return replace(first, partitions=first.partitions + second.partitions)

    monkeypatch.setattr("mechanisms.trials.local_sale.ingest", apart)
    with pytest.raises(AuditError, match="past its stated"):
        audit(COUNTING, samples.schema(), *csv_pair(tmp_path, samples.customers(20), BUSY))


def test_call_records_with_towers_pass_the_audit(tmp_path):
    records = traces.commuters(20, records=3)
    towers = samples.saved(records[["latitude", "longitude"]].assign(tower=records.index), tmp_path / "towers.csv")
    calls = records[["id", "time"]].assign(tower=records.index)
    at_every_tower_and_unknown_ones = [["x", traces.START + pd.Timedelta(hours=n), n] for n in range(100)]
    files = csv_pair(tmp_path, calls, at_every_tower_and_unknown_ones)
    assert audit(PRODUCTS["clusters"], traces.schema(), *files, towers) is None


@pytest.fixture
def riders(tmp_path, monkeypatch):
    monkeypatch.setattr("mechanisms.privacy.audit.ExactNoise", SeededNoise)
    (tmp_path / "trips.csv").write_text(trip_files.trips_csv(trips=100, riders=30))
    return Neighbours(tmp_path / "trips.csv", Schema.parse(trip_files.SCHEMA), tmp_path)


def test_a_file_of_trips_passes_the_audit_with_every_extreme_rider(riders):
    assert "trips that overlap and outlast the period" in riders.people
    for person in riders.people:
        assert riders.audit(PRODUCTS["clusters"], {"k": 2}, person, Decimal(8), Terms(0)) is None


def test_audit_catches_a_rider_who_weighs_as_much_at_each_end(riders, monkeypatch):
    monkeypatch.setattr(Traces, "weights", property(lambda traces: 2 * share_out(traces.person)))
    with pytest.raises(AuditError, match="past its stated"):
        riders.audit(PRODUCTS["clusters"], {"k": 2}, "one trip over and over", Decimal(8), Terms(0))


@pytest.fixture
def stoa_audit(monkeypatch):
    monkeypatch.setattr("mechanisms.privacy.audit.ExactNoise", SeededNoise)
    return lambda *arguments: CliRunner().invoke(stoa, ["audit", *map(str, arguments)])


def test_stoa_audit_passes_a_product_on_generated_data(stoa_audit, monkeypatch):
    monkeypatch.setitem(PRODUCTS, "counting", COUNTING)
    monkeypatch.setattr("mechanisms.trials.extreme_people._table_people", lambda schema: {})
    done = stoa_audit("counting")
    assert (done.exit_code, "the only one of a category: passed" in done.output) == (0, True)


def test_stoa_audit_exits_with_1_and_the_cause_of_a_fault(stoa_audit, tmp_path, monkeypatch):
    monkeypatch.setitem(PRODUCTS, "counting", COUNTING)
    monkeypatch.setattr(Marginal, "sensitivity", lambda query, schema: Sensitivity(1, 1))
    monkeypatch.setattr("mechanisms.trials.extreme_people._table_people", lambda schema: {})
    (tmp_path / "schema.json").write_text(json.dumps(samples.SCHEMA))
    file = samples.saved(samples.customers(20), tmp_path / "own.csv")
    done = stoa_audit("counting", file, "--schema", tmp_path / "schema.json")
    assert (done.exit_code, "FAULT. A sum moved by 3" in done.output) == (1, True)
    assert stoa_audit("counting", file).exit_code == 2


def test_an_operators_file_keeps_its_values_and_gains_one_row_if_it_has_no_person_column(tmp_path):
    fields = [
        {"name": "paid", "type": "number", "decimalChar": ","},
        {"name": "day", "type": "date", "format": "%d/%m/%Y", "constraints": {"minimum": "02/01/2024"}},
        {"name": "at", "type": "datetime"},
        {"name": "town"},
    ]
    (tmp_path / "own.csv").write_text('paid;day;at;town\n1,234;03/04/2024;2024-01-01 10:00;a,"b\n2,5;;;\n')
    schema = Schema.parse({"fields": fields})
    neighbours = Neighbours(tmp_path / "own.csv", schema, tmp_path)

    def stored(file, schema=neighbours.schema):
        return pd.read_parquet(ingest(file, schema, tmp_path / "read").partitions[0])

    assert stored(neighbours.without).equals(stored(tmp_path / "own.csv", schema))
    assert {len(rows) for rows in neighbours.people.values()} == {1}
    assert stored(neighbours.with_person("every value at a bound")).paid.tolist() == [1.234, 2.5, 2.5]
