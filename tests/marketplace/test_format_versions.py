import io
import json
from functools import partial

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from marketplace.cli.node import require_known_tables
from mechanisms.format_versions import Format, NewerFormat
from mechanisms.lbs.predictor import load_predictor
from mechanisms.products.decision_tree.model import Tree
from mechanisms.products.synthetic_mobility.product import load_model
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.releases.manifest import read_manifest
from mechanisms.schema.model import Schema
from mechanisms.storage.store import open_partition
from tests.support.factories import SCHEMA


@pytest.mark.parametrize("read", [read_manifest, TableModel.load, load_model, Tree.load])
def test_a_newer_release_is_refused(read, tmp_path):
    for name in ("release.json", "model.json", "tree.json"):
        (tmp_path / name).write_text(json.dumps({"format": 99}))
    with pytest.raises(NewerFormat, match=r"json is in format 99.*Upgrade Stoa"):
        read(tmp_path)


def test_a_newer_partition_is_refused(tmp_path):
    pq.write_table(pa.table({"age": [20], "plan": ["plus"]}, metadata={"stoa.format": "2"}), path := tmp_path / "part")
    with pytest.raises(NewerFormat):
        open_partition(Schema.parse(SCHEMA), partial(path.open, "rb"))


def test_a_newer_predictor_is_refused():
    np.savez(file := io.BytesIO(), format=2)
    with pytest.raises(NewerFormat):
        load_predictor(file.getvalue())


def test_a_new_version_of_one_format_leaves_the_others_as_they_were(tmp_path, monkeypatch):
    monkeypatch.setattr("mechanisms.storage.store.FORMAT", Format(version=2))
    pq.write_table(
        pa.table({"age": [20.0], "plan": ["plus"]}, metadata={"stoa.format": "2"}), path := tmp_path / "part"
    )
    assert len(open_partition(Schema.parse(SCHEMA), partial(path.open, "rb")).rows_of_person) == 1
    test_a_newer_predictor_is_refused()


def test_a_newer_database_is_refused(db):
    require_known_tables()
    MigrationRecorder(connection).record_applied("ledger", "9999_later")
    with pytest.raises(click.ClickException, match="A newer Stoa"):
        require_known_tables()
