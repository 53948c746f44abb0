"""The quick look-up beside Shapely and h3 themselves."""

import h3
import numpy as np
import pytest
import shapely

from mechanisms.errors import InputError
from mechanisms.geo.frame import Box
from mechanisms.products.zone_counts.districts import Districts, hardest
from mechanisms.products.zone_counts.hexagons import Hexagons, about_how_many
from mechanisms.products.zone_counts.packing import pack, pack_polygons, unpack, unpack_polygons
from mechanisms.products.zone_counts.zoning import BORDER

CITY, FIJI = Box(40.5, 41, -74.3, -73.7), Box(-17, -16, 179.5, 180.5)


def awkward_shapes(rng):
    def star(x, y, radius):
        turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
        return shapely.Polygon((x, y) + radius * rng.uniform(0.2, 1, (40, 1)) * np.c_[np.cos(turns), np.sin(turns)])

    specks = shapely.multipolygons([star(-74.2 + at / 50, 40.9, 2e-5) for at in range(9)])
    holed = shapely.box(-74.25, 40.55, -74.05, 40.75).difference(star(-74.15, 40.65, 0.05))
    stars = [star(*rng.uniform((-74.35, 40.45), (-73.65, 41.05)), 0.15) for _ in range(8)]
    sliver = shapely.Polygon([(-75, 40.6), (-73, 40.9), (-73, 40.90001)])
    return unpack_polygons(pack_polygons([specks, sliver, shapely.box(-74.3, 40.5, -74.25, 40.8), holed, *stars]))


def found(zoning, longitude, latitude):
    x, y = (np.minimum(axis, np.nextafter(1, 0)) for axis in zoning.box.position(latitude, longitude))
    return zoning.zones_at(x, y)


def scattered(box, rng):
    corners = [(x, y) for x in (box.west, box.east) for y in (box.south, box.north)]
    points = np.r_[rng.uniform((box.west, box.south), (box.east, box.north), (20_000, 2)), corners]
    return points.round(7)


def share_misplaced(seed):
    rng = np.random.default_rng(seed)
    shapes = awkward_shapes(rng)
    vertices = shapely.get_coordinates(shapes)
    points = np.r_[scattered(CITY, rng), vertices, *rng.normal(vertices, 1e-5, (10, *vertices.shape)).round(7)]
    points = points[shapely.intersects_xy(shapely.box(CITY.west, CITY.south, CITY.east, CITY.north), *points.T)]
    holds = np.r_[shapely.intersects_xy(shapes[:, None], *points.T), np.ones((1, len(points)), bool)]
    zoning = Districts(CITY, shapes)
    assert (zoning.raster == BORDER).mean() < 0.05
    return (found(zoning, *points.T) != holds.argmax(axis=0)).mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_point_is_in_the_first_polygon_that_holds_it(seed):
    assert share_misplaced(seed) == 0


def test_borders_that_are_traced_too_sparsely_misplace_points(monkeypatch):
    monkeypatch.setattr("mechanisms.products.zone_counts.districts._STEP", 3)
    assert share_misplaced(0) > 0


def test_polygons_on_both_sides_of_180_degrees_hold_their_points():
    sides = [
        shapely.box(179, -17, 179.8, -16),
        shapely.box(-179.8, -17, -179, -16),
        shapely.box(179.9, -17, 180.1, -16),
    ]
    zoning = Districts(FIJI, unpack_polygons(pack_polygons(sides)))
    assert found(zoning, np.array([179.6, -179.6, -179.95, 179.85]), np.full(4, -16.5)).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("box", "resolution"),
    [
        (CITY, 6),
        (CITY, 0),
        (FIJI, 4),
        (Box(85, 90, -180, 180), 2),
        (Box(-90, 90, -180, 180), 0),
        (Box(64, 65, 10, 11), 4),
    ],
)
def test_a_point_is_in_the_hexagon_that_h3_gives(box, resolution):
    points, zoning = scattered(box, np.random.default_rng(0)), Hexagons(box, resolution)
    exact = [h3.latlng_to_cell(latitude, longitude, resolution) for longitude, latitude in points]
    assert np.array([*zoning.names, "none"])[found(zoning, *points.T)].tolist() == exact
    assert 0.3 < zoning.count / about_how_many(box, resolution) < 2
    assert (zoning.raster == BORDER).mean() < 0.15


def around_corners(cell):
    """A box around the cell, and points ever nearer to the corners and the edges in it."""
    rng, resolution, (latitude, longitude) = np.random.default_rng(0), h3.get_resolution(cell), h3.cell_to_latlng(cell)
    reach = 4 * h3.average_hexagon_edge_length(resolution) / 111
    box = Box(latitude - reach, latitude + reach, longitude - reach, longitude + reach)
    rings = [np.array(h3.cell_to_boundary(each))[:, ::-1] for each in h3.grid_disk(cell, 1)]
    marks = np.concatenate([*rings, *((ring + np.roll(ring, 1, axis=0)) / 2 for ring in rings)])
    points = rng.normal(marks, np.geomspace(1e-9, 0.1, 60)[:, None, None] * reach).reshape(-1, 2)
    return box, np.r_[marks, points, scattered(box, rng)[:2_000]]


def misplaced_near_edges(cell):
    (box, points), resolution = around_corners(cell), h3.get_resolution(cell)
    zoning, exact = Hexagons(box, resolution), [h3.latlng_to_cell(y, x, resolution) for x, y in points]
    named = np.array([*zoning.names, "none"])[zoning.look_up(*points.T)]
    return np.count_nonzero(named != np.where(np.isin(exact, zoning.names), exact, "none"))


@pytest.mark.parametrize("resolution", [2, 3, 6, 9, 14, 15])
def test_a_point_by_an_edge_is_where_h3_puts_it_even_by_a_pentagon(resolution):
    cells = [*h3.get_pentagons(resolution)[2:5], h3.latlng_to_cell(40.7, -74, resolution)]
    assert [misplaced_near_edges(cell) for cell in cells] == [0] * len(cells)


def test_with_no_margin_a_point_on_an_edge_would_be_misplaced(monkeypatch):
    for name in ("_CLEAR", "_LEAST_CLEAR"):
        monkeypatch.setattr(f"mechanisms.products.zone_counts.honeycomb.{name}", 0.0)
    assert misplaced_near_edges(h3.latlng_to_cell(40.7, -74, 9))


def test_h3_is_asked_about_few_of_the_points(monkeypatch):
    zoning, points, asked = Hexagons(CITY, 7), scattered(CITY, np.random.default_rng(0)), []
    found(zoning, *points.T)
    monkeypatch.setattr("h3.api.basic_int.latlng_to_cell", lambda *point: asked.append(point) or 0)
    found(zoning, *points.T)
    assert 0 < len(asked) < len(points) / 100


def test_the_work_for_a_point_counts_only_the_zones_around_it():
    apart = [shapely.box(at, 0, at + 0.5, 1) for at in range(50)]
    comb = shapely.union_all([shapely.box(70, 0, 90, 0.1), *(shapely.box(at, 0, at + 0.5, 1) for at in range(70, 90))])
    assert hardest(np.array(apart))[0] == hardest(np.array(apart[:1]))[0]
    assert hardest(np.array(apart[:1] * 50))[0] == 50 * hardest(np.array(apart))[0]
    assert hardest(np.array([*apart, comb]))[1] == 50


def test_packing_loses_nothing_and_unpacks_no_more_than_its_limit():
    numbers = np.array([0, -1, 2**40, -(2**40), 7])
    assert unpack(pack(numbers)).tolist() == numbers.tolist()
    with pytest.raises(InputError, match="malformed"):
        unpack(pack(np.zeros(2_000_001)))


def overlapping_parts():
    speck = shapely.box(-74.00001, 40.70001, -74, 40.70002)
    return np.array([shapely.MultiPolygon([speck, speck])]), np.array([-74.000005]), np.array([40.700015])


def test_a_record_is_in_the_same_zone_whether_or_not_another_was_placed_before_it():
    shapes, x, y = overlapping_parts()
    districts = Districts(CITY, shapes)
    assert len({int(districts.look_up(x, y)[0]) for _ in range(4)}) == 1


def test_a_shape_that_was_only_prepared_would_place_its_first_record_differently():
    shapes, x, y = overlapping_parts()
    shapely.prepare(shapes)
    assert len({bool(shapely.intersects_xy(shapes[0], x, y)[0]) for _ in range(4)}) == 2
