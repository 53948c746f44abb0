import io
import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
import shapely

from mechanisms.errors import InputError
from mechanisms.geo.ground import NO_GROUND, Ground
from mechanisms.geo.places import Place, Places
from mechanisms.privacy.budget import Terms
from mechanisms.products.lbs_cache.product import LBS_CACHE
from mechanisms.releases.ground import FILE, check_ground, ground_of, read_outline, united, usable, write_ground
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.mechanisms.products.synthetic_mobility import samples
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support import call_records
from tests.support.noise_sources import SeededNoise

SCHEMA = Schema.parse(call_records.SCHEMA)
WEST, EAST, AT_SEA = shapely.box(-76, 39, -74.6, 42), shapely.box(-74.4, 40.1, -74.1, 40.9), shapely.box(0, 0, 1, 1)


def places(*points, name="Pier"):
    return Places([Place(str(at), name, "sight", y, x) for at, (x, y) in enumerate(points)])


def written(ground, folder, schema=SCHEMA):
    write_ground(usable(ground, schema), schema, folder)
    features = json.loads((folder / FILE).read_bytes())["features"] if (folder / FILE).exists() else []
    return [(each["properties"], shapely.geometry.shape(each["geometry"])) for each in features]


def test_a_product_gets_the_ground_after_measurements_that_it_does_not_change(tmp_path):
    file, seen = tables.saved(samples.commuters(300, 5), tmp_path / "t.csv"), []
    product = replace(LBS_CACHE, grounded=lambda model, ground: seen.append(ground) or model)
    (tmp_path / "places").write_text("lat,lon\n40.62,-74.18\n")
    (tmp_path / "outline").write_text(shapely.to_geojson(EAST))
    for name, given in {"bare": {}, "full": {"places": tmp_path / "places", "outline": tmp_path / "outline"}}.items():
        order = product, file, samples.schema(), Decimal(1), Terms(0), {}, tmp_path / name
        run_trial(*order, source=SeededNoise(), seed=0, **given)
    assert (tmp_path / "bare/cache.geojson").read_bytes() == (tmp_path / "full/cache.geojson").read_bytes()
    assert [(ground.points.tolist(), ground.outline.equals(EAST)) for ground in seen] == [([[-74.18, 40.62]], True)]
    assert [(tmp_path / name / FILE).exists() for name in ("bare", "full")] == [False, True]


def test_the_file_holds_the_outline_within_the_box_and_a_bounded_number_of_its_places(tmp_path):
    inside = np.random.default_rng(0).uniform((-75, 40), (-74, 41), (9_000, 2))
    (facts, outline), *shown = written(ground_of(places((2, 48), *inside), WEST | EAST, None), tmp_path)
    assert (facts, outline.bounds, len(outline.geoms)) == ({"kind": "outline"}, (-75, 40, -74.1, 41), 2)
    assert 1_500 < len(shown) <= 2_000
    assert shown[0][0] == {"kind": "place", "name": "Pier", "category": "sight"}
    assert shapely.total_bounds([point for _, point in shown]) == pytest.approx([-75, 40, -74, 41], abs=0.01)


def test_what_misses_a_box_that_was_found_later_is_left_out(tmp_path):
    ground = ground_of(places((2, 48)), AT_SEA, None)
    assert (usable(ground, SCHEMA).outline, len(usable(ground, SCHEMA).points)) == (None, 0)
    assert written(ground, tmp_path) == []
    check_ground(ground, samples.schema(declared=False))


@pytest.mark.parametrize(
    ("points", "outline", "field", "says"),
    [
        ([(2, 48)], None, "places", "latitudes 40 to 41"),
        ([(40.5, -74.5)], None, "places", "swapped"),
        ([], AT_SEA, "outline", "outside the data's area"),
        ([(-74.5, 40.5)], EAST, "outline", "holds none of the places"),
    ],
)
def test_what_could_do_nothing_is_refused_with_the_cause(points, outline, field, says):
    with pytest.raises(InputError, match=says) as refusal:
        check_ground(ground_of(places(*points), outline, None), SCHEMA)
    assert refusal.value.field == field


def test_an_outline_that_is_no_geojson_is_refused_by_name():
    with pytest.raises(InputError, match=r"The outline cannot be used\. The file is not JSON"):
        read_outline(io.BytesIO(b"PK\x03\x04\xff"))


def test_one_owners_ground_binds_no_other_owners_people():
    west, east = ground_of(places((-74.8, 40.5)), WEST, None), ground_of(places((-74.2, 40.5)), EAST, None)
    assert (len(united([west, east]).points), united([west, east]).outline.equals(WEST | EAST)) == (2, True)
    assert (len(united([west, NO_GROUND]).points), united([west, NO_GROUND]).outline) == (0, None)
    assert not len(united([west, Ground(outline=EAST)]).points)
