"""Takes a case from its file to its releases, as a sale does. Only a refusal before the charge is caught."""

import csv
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq

from mechanisms.errors import InputError
from mechanisms.ingest.partitioning import ingest
from mechanisms.joint.running import joint_budget
from mechanisms.listing.measuring import count_people, describe, listing_cost
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.registry import find_product
from mechanisms.releases.deriving import derive_release
from mechanisms.releases.output import write_rows
from mechanisms.releases.running import make_release
from mechanisms.schema.formulas import make_csv_inert
from mechanisms.schema.model import Schema
from mechanisms.trials.examples import without_domains
from tests.support.noise_sources import SeededNoise
from tests.support.owners import LocalOwner, guarantee, release_jointly

_CAP = Decimal(1000)
_FAR_VALUES = {"beyond": 1e15, "tiny": 1e-300}


class Luck(SeededNoise):
    """Noise that no real run would draw, but that any could."""

    def __init__(self, seed, deviations):
        super().__init__(seed)
        self.deviations = deviations

    def add(self, exact, noise):
        return super().add(exact, noise) + round(self.deviations * noise.scale)


def sell(case):
    """What became of each order, such as `("clusters", "delivered")`."""
    with TemporaryDirectory() as folder:
        return Counter(_orders(case, Path(folder)))


def sell_whole(case):
    """As if rows were not cut into pieces."""
    with patch("mechanisms.ingest.cells.pieces.BYTES_A_PIECE", 2**60):
        return sell(case)


def _orders(case, folder):
    product, paid = find_product(case.product), guarantee(case.epsilon, case.delta)
    name, source = case.options.get("method", case.product), Luck(case.seed, case.luck)
    try:
        data, people = _listed(case, folder)
        options, budget = product.parse_options(case.options, data.schema), joint_budget([paid.budget] * case.owners)
        product.check_order(data.schema, budget, people, options)
        assert np.isfinite(product.expected_error(data.schema, budget, people, options).value)
    except InputError:
        yield name, "refused"
        return
    release = folder / "release"
    if case.owners > 1:
        release_jointly(product, case.options, [LocalOwner(data, paid, source) for _ in range(case.owners)], release)
    else:
        make_release(product, options, data, paid, MemoryJournal(), case.seed, release, {}, source)
    del data
    _check_files(release, case.options)
    yield name, "delivered"
    for derived, given in case.derived:
        yield f"derived {derived}", _derive(find_product(derived), given, case, release, folder / derived)


def _derive(product, given, case, source, out):
    derivation = product.derivation_from(case.product)
    schema = Schema.parse(json.loads((source / "release.json").read_bytes())["schema"])
    try:
        options = derivation.parse_options(given, schema)
        derivation.check_order(schema, options)
    except InputError:
        return "refused"
    derive_release(product, options, source, case.seed, out, {})
    _check_files(out, given)
    return "delivered"


def _listed(case, folder):
    schema, terms, source = Schema.parse(case.schema), Terms(case.delta), SeededNoise(case.seed)
    write_rows(schema, [_rows(case, schema)], folder)
    schema = without_domains(schema) if case.found else schema
    partitions = ingest(folder / "data.parquet", schema, folder / "stored").partitions
    data, cost = ThreadMapper.over_files(schema, partitions), listing_cost(schema, terms, terms.cost(_CAP))
    people = count_people(data, cost.head_count, MemoryJournal(), source).people
    public = describe(data, cost, MemoryJournal(), source).schema.public()
    return ThreadMapper.over_files(public, [] if case.values == "erased" else partitions), people


def _rows(case, schema):
    rng = np.random.default_rng(case.seed)
    people = np.r_[np.repeat(np.arange(case.people), case.rows_each), np.full(case.heavy_rows, case.people)] + 1
    columns = {schema.person: people} if schema.person else {}
    common = rng.random(len(people)) if case.values == "collinear" else None
    for field in schema.columns:
        is_end = case.values in ("lowest", "highest")
        shares = np.full(len(people), float(case.values == "highest")) if is_end else rng.random(len(people))
        shares = shares if common is None else common
        if field.is_category:
            named = len(field.constraints.enum or field.categories)
            values, missing = np.minimum(shares * named, named - 1).astype(int), len(field.categories)
        else:
            low, high = schema.limits(field.name)
            values, missing = np.clip(low + shares * (high - low), low, high), np.nan
            if field.is_number and case.values in _FAR_VALUES:
                values = np.where(shares < 0.8, 1, -1) * _FAR_VALUES[case.values]
            values = values.round() if field.is_whole else values
            if schema.is_longitude(field.name):
                values[values > 180] -= 360
        if case.values == "missing" and not schema.mobility:
            values[1:] = missing
        columns[field.name] = values
    return columns


def _check_files(release, options):
    for path in release.iterdir():
        assert path.stat().st_size, path.name
        if path.suffix in (".json", ".geojson") or path.name in ("clusters.csv", "errors.csv", "flows.csv"):
            with path.open("rb") as file:
                start = file.read(50_000_000)
            assert not any(word in start for word in (b"NaN", b"Infinity", b"nan,", b"inf,")), path.name
        is_of_zones = "zones" in options and path.suffix == ".csv"
        if is_of_zones or path.name in ("statistics.csv", "totals.csv", "coefficients.csv"):
            _check_intervals(path)
    if options.get("rows"):
        assert pq.read_metadata(release / "data.parquet").num_rows == options["rows"]


def _check_intervals(path):
    with path.open(encoding="utf-8", newline="") as file:
        header, *lines = csv.reader(file)
    written = path.read_bytes()
    make_csv_inert(path)
    assert path.read_bytes() == written, "A buyer's node would rewrite it."
    assert lines or path.name in ("totals.csv", "presence.csv", "trips.csv")
    assert len(set(header)) == len(header)
    for line in lines:
        estimate, low, high = map(float, line[-3:])
        assert -np.inf < low <= estimate <= high < np.inf, (path.name, line[-4:])
