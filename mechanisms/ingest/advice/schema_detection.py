"""A schema for the provider to confirm, detected from their file.

It never holds a domain, since that would copy values from the file into what is public.
"""

from collections.abc import Collection
from pathlib import Path

from mechanisms.errors import InputError
from mechanisms.ingest.advice.column_advice import ColumnAdvice, advise_columns
from mechanisms.ingest.advice.identifiers import HOLDS_IDS, reason_to_drop
from mechanisms.ingest.advice.place_advice import sample_coordinates
from mechanisms.ingest.advice.trip_advice import near_miss, suggest_trips
from mechanisms.ingest.cells.source import File
from mechanisms.ingest.formats.recognising import open_table
from mechanisms.ingest.formats.samples import sample
from mechanisms.ingest.formats.track_paths import RULES, describe_rule, owners, suggest_rule
from mechanisms.ingest.formats.track_table import TrackTable
from mechanisms.ingest.names.hints import Noun
from mechanisms.ingest.names.roles import is_axis, suggest_mobility, zone_of
from mechanisms.ingest.names.trip_names import names_a_vehicle
from mechanisms.ingest.people.id_shapes import Shape
from mechanisms.ingest.people.id_standing import MANY, could_be_an_id
from mechanisms.ingest.people.person_search import Verdict, search
from mechanisms.ingest.people.travellers import is_no_traveller, search_travellers
from mechanisms.ingest.proposal import Proposal
from mechanisms.schema.domains import MAX_COLUMNS
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.wording import quoted

_NO_PERSON = (
    "No column seems to say whose each record is. Choose one (privacy.person), or add one to the file: "
    "taking each record for a different person would not protect someone who has many."
)
_NO_TRAVELLER = (
    "No column seems to say who made each trip. Choose one (privacy.person), or add one to the file: "
    "a trip's own id would protect each single trip, and not someone who makes many."
)
_NO_ZONE = "Times will be taken as UTC unless you set the time zone (mobility.timezone) to where the people are."
_ZONE = "Local time is taken to be that of {}, where most of the points lie (mobility.timezone)."
_FEW_ROWS = 100  # below this, whether ids repeat says little


def propose(source: File, towers: Path | None = None) -> Proposal:
    table = open_table(source, None)
    if len(table.names) > MAX_COLUMNS:
        raise InputError(
            f"The file has {len(table.names):,} columns, and a data set takes {MAX_COLUMNS}. "
            "Remove some, or give a schema that names those to keep.",
            "file",
        )
    if not table.names:
        raise InputError("The file has no column of plain values. Flatten its lists and records.", "file")
    paths = table.paths if isinstance(table, TrackTable) else []
    rules = {rule: describe_rule(rule, paths) for rule in RULES if any(rule in owners(path) for path in paths)}
    first = sample(table)
    advice = advise_columns(table, first.columns, rules)
    fields, sampled = list(advice.fields), first.columns
    if any(field.made_from for field in fields):  # so that the search sees the columns that ingest will
        table = open_table(source, Schema(fields=tuple(fields)))
        first = sample(table)
    places = sample(open_table(towers, None)).columns if towers else sampled
    if towers:
        fields += [Field(name=name, type="number") for name in filter(is_axis, places) if not table.has(name)]
    coordinates = sample_coordinates(fields, places) if any(field.is_time for field in fields) else {}
    if trips := suggest_trips(fields, sampled, places if towers else ()):
        mobility: dict[str, str] | None = trips | ({"timezone": zone} if (zone := zone_of(fields, coordinates)) else {})
        fields = _with_degrees(fields, trips)
        verdict = search_travellers(table, first)
    else:
        mobility = suggest_mobility(fields, towers is not None, coordinates)
        verdict = search(table, first)
    asked: list[str] = []
    if paths:
        person = suggest_rule(paths)
    elif mobility or towers:
        person, asked = _owner_of_records(verdict, (mobility or {}).values(), towers is not None)
        if not (trips or towers or asked or verdict.trail or (person and _has_many_records(verdict, person))):
            mobility = None  # separate events, or people with one place each
    else:
        person, asked = verdict.person.column.name if verdict.person else None, verdict.asked_names
    vehicles = _vehicles(verdict) if trips else []
    drop = _better_dropped(advice, verdict, person, asked + vehicles)

    used = {*mobility.values()} if mobility else {field.name for field in fields} - drop.keys()
    used = ({*used, person, *asked} - rules.keys()) if person else {*used, *asked, *rules}
    questions = {name: text for name, text in advice.questions.items() if _needs_answer(advice, name, used)}
    remarks = {name: text for name, text in advice.questions.items() if name not in questions}
    if mobility:
        zone = mobility.get("timezone")
        _add(remarks, mobility["time"], _ZONE.format(zone) if zone else _NO_ZONE)
    else:
        for name, lacking in near_miss(fields, sampled).items():
            _add(remarks, name, lacking)
    if asked:
        _add(questions, asked[0], _ask_between(asked, mobility is not None))
    elif not (person or paths) and (time := mobility["time"] if mobility else verdict.trail):
        _add(questions, time, _NO_TRAVELLER if trips else _NO_PERSON)
    if vehicles and not person:
        _add(questions, asked[0] if asked else (mobility or {})["time"], is_no_traveller(vehicles[0]))
    return Proposal(
        schema=Schema(fields=tuple(fields), missing_values=tuple(sorted(advice.missing))),
        suggested_person=person,
        suggested_mobility=mobility,
        drop=drop,
        questions=questions,
        candidates=[verdict.describe(name) for name in asked],
        remarks=remarks,
        header_in_doubt=advice.header_in_doubt,
        coordinates=coordinates,
    )


def _with_degrees(fields: list[Field], trips: dict[str, str]) -> list[Field]:
    """Whole degrees are numbers too, and those of a trip's last station are no column of either file."""
    names = [trips[key] for key in ("latitude", "longitude", "endLatitude", "endLongitude")]
    known = {field.name: field for field in fields}
    degrees = {name: known.get(name, Field(name=name)).model_copy(update={"type": "number"}) for name in names}
    return list((known | degrees).values())


def _vehicles(verdict: Verdict) -> list[str]:
    """Their ids, and not their makes or types."""
    return [name for name, look in verdict.columns.items() if names_a_vehicle(name) and could_be_an_id(look)]


def _needs_answer(advice: ColumnAdvice, name: str, used: Collection[str]) -> bool:
    """A word that is taken as missing needs none, nor does a column that is left out, unless it is someone's row."""
    return (name in used or advice.header_in_doubt) and "(missingValues)" not in advice.questions[name]


def _owner_of_records(verdict: Verdict, roles: Collection[str], has_towers: bool) -> tuple[str | None, list[str]]:
    """The person of location records, or those to ask about. A trip's id groups them just as a person's does."""
    found = verdict.person
    if found and (found.column.noun not in (Noun.ANYONE, Noun.UNKNOWN) or found.fixes_sex_or_birth):
        return found.column.name, []
    # The records of a few people have too few ids to look like any.
    is_of_few = has_towers or verdict.trail or max(look.rows for look in verdict.columns.values()) < _FEW_ROWS
    named = [
        name
        for name, look in verdict.columns.items()
        if look.noun <= Noun.ANY_NAME and look.noun is not Noun.ANYONE and name not in roles
        if (look.shape is not Shape.QUANTITY or look.meaning.says_id) and look.values
        if is_of_few or (look.noun <= Noun.BELONGING and look.shape is not Shape.WORDS and look.values < MANY)
    ]
    crossing = [other for other in verdict.repeating if named and not verdict.covers(named[0], other)]
    if len(named) == 1 and not crossing:
        return named[0], []
    return None, verdict.asked_names or [other.column.name for other in verdict.repeating]


def _has_many_records(verdict: Verdict, person: str) -> bool:
    found = verdict.ids.get(person)
    return not found or found.rows < _FEW_ROWS or bool(found.repeated)


def _better_dropped(advice: ColumnAdvice, verdict: Verdict, person: str | None, asked: list[str]) -> dict[str, str]:
    ids, drop = {*asked, *verdict.other_ids}, {}
    for field in advice.fields:
        name = field.name
        reason = reason_to_drop(field, verdict.columns[name], advice.values[name]) if name in verdict.columns else None
        if name != person and (reason := reason or (HOLDS_IDS if name in ids else None)):
            drop[name] = reason
    return drop


def _ask_between(names: list[str], is_mobility: bool) -> str:
    doubt = " or ".join(map(quoted, names))
    other = "add a column that says so" if is_mobility else "confirm that each row is a different person"
    key = "" if is_mobility else " (privacy.eachRowIsAPerson)"
    return f"It is unclear who the person is: it could be {doubt}. Choose the column (privacy.person), or {other}{key}."


def _add(texts: dict[str, str], column: str, text: str) -> None:
    texts[column] = f"{texts.get(column, '')} {text}".strip()
