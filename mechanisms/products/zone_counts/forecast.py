"""How fine an order can go, and which orders cannot be made, from the public schema and the noisy head count."""

from mechanisms.errors import InputError
from mechanisms.geo.frame import Box
from mechanisms.geo.polygons import check_meet_box
from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.shared.questions import blaming
from mechanisms.products.zone_counts.districts import MAX_TESTS
from mechanisms.products.zone_counts.hexagons import MAX_HEXAGONS, about_how_many, across, finest_with, how_many
from mechanisms.products.zone_counts.options import Polygons, ZoneOptions
from mechanisms.products.zone_counts.queries import most_tests
from mechanisms.releases.contract import ExpectedError
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, quoted

MAX_JOINT_BYTES = 650_000  # of packed polygons, which leaves a step room for the places that it keeps
_BYTES_A_VERTEX = 4.5
_L1_PENALTY = 2.5  # a person's L1 norm beside their L2 norm
_MARGIN = {Currency.RHO: 24, Currency.EPSILON: 90}
"""Of a zone's count of people, in deviations of `_blur`. Three cities had medians of 18 to 27, and 68 to 115."""
_HALF_HIDDEN = 0.6  # zones for each of the crowd that hide half the trips; off by up to about 0.2 on three cities
_LEAST_COVERED = 1 / 7  # of the box; less takes small zones for finer ones, though they may leave most trips outside
_ZONES_FOR_TRIPS = 20  # times the cube root of the crowd; more gives finer default hexagons, and hides more trips
_CROWD_A_ZONE = 2  # for its count of people to stand out, where people gather as they do in cities
_CROWD_A_BAND = 4  # for each zone and band, for trips between the busiest zones to be told by the hour
_FEWEST = 20  # of the crowd; below it, even one zone's count is mostly noise


def usual_resolution(box: Box, budget: Budget, people: float) -> int:
    return finest_with(box, _zones_for_trips(people / _blur(budget)))


def expected_error(schema: Schema, budget: Budget, people: int, options: ZoneOptions) -> ExpectedError:
    box, crowd, margin = Box.of(schema), people / _blur(budget), _MARGIN[budget.currency] * _blur(budget)
    for_people = max(crowd / _CROWD_A_ZONE, 1)
    if options.polygons:
        zones, fineness = len(options.polygons.shapes), _fineness(options.polygons, box)
        yours = counted(zones, "zone")
    else:
        resolution = options.zones if isinstance(options.zones, int) else usual_resolution(box, budget, people)
        fineness = zones = how_many(box, resolution)
        yours = f"about {counted(zones, 'hexagon')} of resolution {resolution}, each {across(resolution)} across"
    explanation = (
        f"A zone's count of people will be within about ±{margin:,.0f}. The data can bear about "
        f"{counted(_roughly(for_people), 'zone')} for people (H3 resolution {finest_with(box, for_people)}). "
        f"This order has {yours}. {_of_trips(schema, crowd, fineness)}"
    )
    value = float(f"{margin:.3g}")
    is_noise = crowd < _FEWEST or zones > 4 * for_people
    return ExpectedError("margin in people", value, explanation, is_noise, (_tidy(value / 3), _tidy(value * 3)))


def _fineness(polygons: Polygons, box: Box) -> float:
    """How many zones of their size would fill the box. A buyer's zones lie where people are, and hexagons need not."""
    covered: float = (
        sum(each.area for each in polygons.shapes.values()) / (box.east - box.west) / (box.north - box.south)
    )
    return len(polygons.shapes) / min(max(covered, _LEAST_COVERED), 1)


def _of_trips(schema: Schema, crowd: float, fineness: float) -> str:
    left_out = fineness / (fineness + _HALF_HIDDEN * max(crowd, 0))
    share = f"Roughly {min(round(left_out, 1), 0.9):.0%}" if left_out >= 0.05 else "Few"
    bands = min(int(crowd / fineness / _CROWD_A_BAND), 24)
    sentences = [f"{share} of the trips will be left out, as too thin to tell from noise."]
    if left_out >= 0.5:
        sentences.append("Most flows that are shown may be only noise. For trips, choose larger zones or a larger ε.")
    else:
        by_hour = f"in up to {bands} bands" if bands > 1 else "mostly for the whole day"
        sentences.append(f"Expect the busiest pairs' trips {by_hour}.")
    if schema.mobility and not schema.mobility.end_time:
        sentences.append("This is not a file of trips, so more are left out if people's records are hours apart.")
    return " ".join(sentences)


def check_order(schema: Schema, budget: Budget, people: int, options: ZoneOptions) -> None:
    box = Box.of(schema)
    with blaming("zones"):
        if options.polygons:
            _check_polygons(options.polygons, box, budget.owners)
        elif isinstance(options.zones, int) and (count := about_how_many(box, options.zones)) > MAX_HEXAGONS:
            raise InputError(
                f"Resolution {options.zones} has about {count:,.0f} hexagons in this area, and the most is "
                f"{MAX_HEXAGONS:,}. Choose {finest_with(box, MAX_HEXAGONS)} or less."
            )
    if people < (noise := Noise.bought(budget, ONE_PERSON).deviation):
        raise InputError(
            f"Noise of at least {counted(round(noise), 'person')} a zone would hide all of the data. Raise ε.",
            "epsilon",
        )


def _check_polygons(polygons: Polygons, box: Box, owners: int) -> None:
    first, *others = polygons.shapes
    subject = f"Zone {quoted(first)}" + ", like all the others," * bool(others)
    check_meet_box(list(polygons.shapes.values()), box, subject)
    tests, zone = most_tests(polygons.packed)
    if tests > MAX_TESTS:
        raise InputError(
            f"Around zone {quoted(polygons.names[zone])}, placing one record would take {tests:,} tests, and the most "
            f"is {MAX_TESTS:,}. Simplify the polygons, or let fewer of them overlap."
        )
    if owners > 1 and len(polygons.packed) > MAX_JOINT_BYTES:
        raise InputError(
            f"The polygons pack into {len(polygons.packed):,} bytes, and a joint order may have {MAX_JOINT_BYTES:,}. "
            f"Simplify them to about {_roughly(MAX_JOINT_BYTES / _BYTES_A_VERTEX):,} vertices or fewer."
        )


def _blur(budget: Budget) -> float:
    """The noise that the whole budget buys, in people. The crowd is the head count in these units."""
    return Noise.bought(budget, ONE_PERSON).deviation * (_L1_PENALTY if budget.currency is Currency.EPSILON else 1)


def _zones_for_trips(crowd: float) -> float:
    return float(max(min(crowd / _CROWD_A_ZONE, _ZONES_FOR_TRIPS * max(crowd, 0) ** (1 / 3)), 1))


def _tidy(number: float) -> float:
    return float(f"{number:.2g}")


def _roughly(count: float) -> int:
    return round(_tidy(count))
