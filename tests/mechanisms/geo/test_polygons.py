import json

import pytest
import shapely

from mechanisms.errors import InputError
from mechanisms.geo.frame import Box, polygon
from mechanisms.geo.polygons import MAX_VERTICES, MAX_ZONES, check_meet_box, named_polygons, outline
from tests.support.zone_measures import collection

SQUARE, BESIDE = polygon(-74, 40, -73, 41), polygon(-73, 40, -72, 41)
RING = SQUARE["coordinates"][0]


def having(*properties):
    return {"features": [{"properties": each, "geometry": SQUARE} for each in properties]}


def ring(*positions):
    return collection(Soho={"type": "Polygon", "coordinates": [list(positions)]})


def test_holes_islands_heights_and_either_winding_are_read():
    hole = polygon(-73.75, 40.25, -73.25, 40.75)["coordinates"][0]
    parts = [[[[*position, 12] for position in RING[::-1]], hole], polygon(0, 0, 2, 1)["coordinates"]]
    given = collection(Isles={"type": "MultiPolygon", "coordinates": parts}) | {"crs": {"type": "name"}}
    assert named_polygons("\ufeff" + json.dumps(given))["Isles"].area == 2.75


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (having({"NAME": "b", "id": 1}, {"Name": " a "}), ["b", "a"]),
        (having({"name": 7}, {"name": 8.0}), ["7", "8"]),
        (having({"BoroName": "x", "NTAName": "a", "id": 1}, {"BoroName": "x", "NTAName": "b", "id": 2}), ["a", "b"]),
        (having({"area": 0.5, "boro_cd": 101}, {"area": 0.7, "boro_cd": 102}), ["101", "102"]),
        ({"type": "Feature", "id": "Ely", "geometry": SQUARE}, ["Ely"]),
        (SQUARE, ["zone"]),
    ],
)
def test_names_are_found_where_real_files_keep_them(given, names):
    assert list(named_polygons(given)) == names


REFUSED = {
    'Zone "Soho" is not a valid polygon: self-intersection at 0.5, 0.5': ring([0, 0], [1, 1], [1, 0], [0, 1], [0, 0]),
    'Zone "Soho" is not a valid polygon: a ring has under three corners': ring([0, 0], [1, 1], [0, 0]),
    'Zone "Soho" seems projected': collection(Soho=polygon(980_000, 190_000, 990_000, 200_000)),
    'Zone "Soho" has its latitudes first': collection(Soho=polygon(20, -104, 21, -103)),
    'Zone "Soho" has a position that is not': ring([0, 0], [1, "1"], [1, 0], [0, 0]),
    r"a position that is not \[longitude": ring([0, 0], [1, float("nan")], [1, 0], [0, 0]),
    r"a position that is not \[longitude, lat": ring([0, 0], 5, [1, 0], [0, 0]),
    'Zone "Soho" is a Point': collection(Soho={"type": "Point", "coordinates": [0, 0]}),
    'Zone "Soho" has no geometry': collection(Soho=None),
    'Zone "Soho" has empty or misshapen': collection(Soho={"type": "MultiPolygon", "coordinates": [[]]}),
    'Zones 1 and 3 are both named "a"': having({"name": "a", "id": 1}, {"name": "b", "id": 2}, {"name": "a", "id": 3}),
    'Zone 2 has no name. Its properties are "size"': having({"name": "a"}, {"size": 3}),
    "at most 200 printable characters": having({"name": "a\0b"}),
    "There are 2,001 zones, and the most is 2,000": having(*[{}] * (MAX_ZONES + 1)),
    'the most is 500,000. Zone "Soho" has 500,001': ring(*[None] * (MAX_VERTICES + 1)),
    "has no features": {"type": "FeatureCollection", "features": []},
    "not a GeoJSON FeatureCollection": {"type": "Topology", "objects": {}},
    "not JSON": "[" * 100_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_polygons_are_refused_by_name(cause):
    with pytest.raises(InputError, match=cause):
        named_polygons(REFUSED[cause])


def test_an_outline_needs_no_names_and_is_all_of_its_polygons():
    assert outline({"features": [{"geometry": SQUARE}, {"geometry": BESIDE}]}).equals(shapely.box(-74, 40, -72, 41))


@pytest.mark.parametrize(("corner", "cause"), [((40, -74), "latitudes first"), ((0, 51), "outside the data's area")])
def test_polygons_that_miss_the_box_are_told_why(corner, cause):
    box, missing = Box(40.5, 41, -74.3, -73.7), shapely.Point(corner).buffer(1)
    check_meet_box([missing, shapely.geometry.shape(SQUARE)], box, "It")
    with pytest.raises(InputError, match=cause):
        check_meet_box([missing], box, "It")
