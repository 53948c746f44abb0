"""Records lie on public places, and inside a public outline."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import shapely

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.comparisons import comparisons
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY, SizeOptions
from mechanisms.releases.deriving import derive_release
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.mechanisms.products.synthetic_mobility import samples
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support import mobility_measures as measures
from tests.support.machine import real_data
from tests.support.noise_sources import SeededNoise

pytestmark = pytest.mark.parametrize("method", ["routines", "dp-where"])
AROUND_HOME, AROUND_WORK = (shapely.Point(place[::-1]) for place in (samples.HOME, samples.WORK))
ISLANDS = (AROUND_HOME.buffer(0.02) - AROUND_HOME.buffer(0.008)) | AROUND_WORK.buffer(0.01)


def positions(folder, method, places=None, outline=None):
    """Of a release's records, and of a free draw from it."""
    folder.mkdir(exist_ok=True)
    given = {"source": SeededNoise(), "seed": 0}
    if places is not None:
        given["places"] = folder / "places.csv"
        pd.DataFrame(places, columns=["lon", "lat"]).to_csv(given["places"], index=False)
    if outline:
        given["outline"] = folder / "outline.json"
        given["outline"].write_text(json.dumps(shapely.geometry.mapping(outline)))
    file, options = tables.saved(samples.commuters(1_000), folder / "t.csv"), {"method": method, "people": 200}
    run_trial(SYNTHETIC_MOBILITY, file, samples.schema(), Decimal(3), Terms(), options, folder / "out", **given)
    derive_release(SYNTHETIC_MOBILITY, SizeOptions(people=50), folder / "out", 1, folder / "more", {})
    return pd.concat(pd.read_csv(folder / each / "data.csv") for each in ("out", "more"))[
        ["longitude", "latitude"]
    ].to_numpy()


@pytest.mark.parametrize("outline", [ISLANDS, shapely.box(-73.8, 40.51, -73.7999, 40.5101), None])
def test_no_record_lies_outside_the_outline(tmp_path, method, outline):
    inside = shapely.intersects_xy(outline or ISLANDS, *positions(tmp_path, method, outline=outline).T)
    assert inside.all() if outline else inside.mean() < 0.6


def test_the_provider_is_told_how_many_records_an_outline_leaves_out(tmp_path, method):
    positions(tmp_path, method, outline=(outline := AROUND_HOME.buffer(0.05)))
    file, schema = tmp_path / "t.csv", samples.schema()
    real, rows = ThreadMapper.over_files(schema, ingest(file, schema, tmp_path / "raw").partitions), pd.read_csv(file)
    told = {each.name: each.value for each in comparisons()["synthetic-mobility"](real, tmp_path / "out").figures}
    outside = 1 - shapely.intersects_xy(outline, rows.longitude, rows.latitude).mean()
    assert told["Records outside the outline"] == pytest.approx(outside, abs=0.01)
    assert outside > 0.1


@pytest.mark.parametrize(("count", "outline"), [(1, None), (2_000, None), (20_000, ISLANDS)])
def test_every_record_lies_on_a_place_and_most_near_the_real_ones(tmp_path, method, count, outline):
    places = np.random.default_rng(0).uniform((-74.3, 40.5), (-73.7, 41), (count, 2)).round(6)
    made = positions(tmp_path, method, places, outline)
    allowed = places[shapely.intersects_xy(outline, *places.T)] if outline else places
    assert {*map(tuple, made)} <= {*map(tuple, allowed)}
    near, blurred = (
        shapely.dwithin(AROUND_HOME | AROUND_WORK, shapely.points(each), 0.07).mean()
        for each in (made, positions(tmp_path / "without", method))
    )
    assert count == 1 or near > blurred - 0.03 > {"routines": 0.85, "dp-where": 0.6}[method]


def test_new_yorks_places_bring_its_map_closer(method):
    file, schema_file = real_data("mobility/new-york")
    schema, places = Schema.parse(schema_file.read_bytes()), file.with_name("new-york.places.csv.gz")
    copies = (
        measures.sold_copy(file, schema, 1, method, places=places, source=SeededNoise(at), seed=at) for at in range(5)
    )
    real = measures.read_real(file, schema)
    distance = np.mean([measures.figures(real, copy, schema)["hourly distance"] for copy in copies])
    assert distance < {"routines": 1.1, "dp-where": 2.4}[method]
