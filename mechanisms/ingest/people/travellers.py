"""Who made a trip. Such files often have ids of rides, stations and vehicles, and none of those is a person's."""

from mechanisms.ingest.cells.text_table import TextTable, name_key
from mechanisms.ingest.formats.samples import Sample, sample
from mechanisms.ingest.names.hints import Noun, meaning
from mechanisms.ingest.names.trip_names import names_a_station, names_a_vehicle, sided
from mechanisms.ingest.people.person_check import Doubt
from mechanisms.ingest.people.person_search import Verdict, search
from mechanisms.schema.model import Schema
from mechanisms.wording import quoted

_NEARLY_ALL = 0.95  # an export may repeat a few of its trips
_WAY_OUT = "If a column says who made each trip, name it in privacy.person."


def search_travellers(table: TextTable, first: Sample) -> Verdict:
    return search(table, first, barred={name for name in first.columns if _thing_named(name)})


def is_no_traveller(name: str) -> str:
    """Why the column would not do for the person, if its name says so."""
    if thing := _thing_named(name):
        return (
            f"Column {quoted(name)} seems to name a {thing}, not a person. As the person, it would protect "
            f"each {thing}'s trips, and not someone who uses several."
        )
    return ""


def doubt_traveller(table: TextTable, schema: Schema, trips: int, people: int) -> Doubt | None:
    """As for a table, only a choice that passes over a plain id of people is refused."""
    if not (schema.mobility and schema.mobility.ends and (person := schema.person)):
        return None
    problem, noun = is_no_traveller(person), meaning(person).noun
    names_trips = noun in (Noun.EVENT, Noun.ROW) or people > _NEARLY_ALL * trips
    if not problem and names_trips and trips > 1 and noun is not Noun.PERSON:
        problem = (
            f"The person column {quoted(person)} looks like a trip's own id. "
            "It would protect each single trip, and not someone who makes many."
        )
    if not problem:
        return None
    verdict = search_travellers(table, sample(table))
    found = verdict.person
    if not found or not found.repeated or name_key(name := found.column.name) == name_key(person):
        return Doubt([], f"{problem} {_WAY_OUT}", refuses=False)
    return Doubt(
        [name],
        f"{problem} Column {quoted(name)} looks like a person's id: {verdict.describe(name).meaning}. "
        "If it is one, name it in privacy.person. If not, remove it from the file.",
        refuses=names_trips and found.column.noun is Noun.PERSON,
    )


def _thing_named(name: str) -> str | None:
    if meaning(name).noun < Noun.ANYONE:
        return None
    if names_a_vehicle(name):
        return "vehicle"
    is_of_an_end = sided(name).side and not name[-1].isdigit()
    return "place" if names_a_station(name) or is_of_an_end else None
