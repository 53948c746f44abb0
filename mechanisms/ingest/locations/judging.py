"""Whether the schema fitted a file of location records, and what its provider is told."""

from collections import Counter

from mechanisms.ingest.cells.findings import describe_findings
from mechanisms.ingest.cells.spellings import Finding
from mechanisms.ingest.locations.account import FATE, Account
from mechanisms.ingest.locations.fates import Fate, check_fates, describe_fates
from mechanisms.ingest.locations.reading import RecordReader
from mechanisms.ingest.locations.roles import names_by_role
from mechanisms.ingest.tables import staging
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import MAX_RECORDS_A_PERSON
from mechanisms.wording import counted

_DROPPED = {
    **dict.fromkeys((Fate.NO_END, Fate.BACKWARDS), "unusable"),
    **dict.fromkeys((Fate.NO_TIME, Fate.UNKNOWN_TOWER, Fate.NO_PLACE, Fate.ZERO, Fate.IMPOSSIBLE), "unusable"),
    **dict.fromkeys((Fate.OUTSIDE_BOX, Fate.END_OUTSIDE_BOX, Fate.SWAPPED), "box"),
    Fate.OUTSIDE_PERIOD: "period",
}


def judge(account: Account, reader: RecordReader, schema: Schema, is_later: bool) -> staging.Staged:
    assert schema.mobility
    counts, noun, names = account.counts, schema.mobility.row_noun, names_by_role(schema)
    staging.check_rows(reader.table, schema, counts["read"], counts["read_people"], counts["nameless"])
    read = counts["read"] + counts["nameless"]
    lost = staging.describe_losses(account.notes, counts["nameless"], account.first_nameless)
    notes = staging.describe_reading(reader.table, reader.columns.values(), read, lost)
    unreadable = dict.fromkeys(names.values(), 0)
    for role in (role for role in names if role != "person"):
        field = schema[names[role]]
        findings = {Finding(code): tally for code, tally in account.tallies(role).items()}
        staging.check_column(field, findings, is_later)
        notes += describe_findings(field, findings) if role == "mode" else []
        unreadable[field.name] = staging.unreadable_values(findings)
    fates = {Fate(code): tally for code, tally in account.tallies(FATE).items()}
    check_fates(schema, fates)
    notes += describe_fates(fates, noun)
    if counts["stored"]:
        notes.append(f"Added them to the last version's {counted(counts['stored'], noun)}.")
    if counts["duplicates"]:
        same = "start and end" if schema.mobility.ends else "time and place"
        notes.append(f"Dropped {counted(counts['duplicates'], f'duplicate {noun}')}: the same person, {same}.")
    if counts["surplus"]:
        notes.append(
            f"Dropped {counted(counts['surplus'], noun)} of people with more than "
            f"{MAX_RECORDS_A_PERSON:,}. Each keeps their earliest."
        )
    notes.append(f"Kept {counted(counts['kept'], noun)} of {counted(counts['people'], 'person')}.")
    records = Counter(unusable=counts["nameless"])
    for fate in fates.keys() & _DROPPED.keys():
        records[_DROPPED[fate]] += fates[fate].values
    return staging.Staged(notes, unreadable, {cause: count / read for cause, count in records.items()})
