"""When odd values are a few people's, which is noted, and when they show that the schema does not fit.

A refusal counts people and never rows, and takes at least two. It costs nothing, and only the provider sees it.
"""

from dataclasses import dataclass

from mechanisms.errors import InputError
from mechanisms.ingest.cells.spellings import Finding
from mechanisms.schema.fields import OTHER, Field
from mechanisms.wording import counted, listed, quoted

UNREADABLE_SHARE = 0.1  # lower refuses files with some dirt, and higher lets a wrong type empty a column
AMBIGUOUS_SHARE = 0.01  # low, since the ambiguous values are no random few: they are, say, all from 1,000 up
UNDECLARED_SHARE = 0.95  # high, since a provider may declare only a few categories on purpose
SHORTENED = (
    "that a spreadsheet has shortened. Their last digits are lost, so different ones now look the same. "
    "Export the file again from its source, with this column as text."
)


@dataclass(frozen=True)
class Tally:
    values: int
    people: int
    share: float
    """Of the column's values, with each person's values together weighing the same."""
    example: str


def check_findings(field: Field, tallies: dict[Finding, Tally]) -> None:
    def widespread(finding: Finding, share: float) -> Tally | None:
        tally = tallies.get(finding)
        return tally if tally and tally.people > 1 and tally.share >= share else None

    # Shortening makes many people look like one, so here one id is enough if it is on most rows.
    tally = tallies.get(Finding.SHORTENED)
    if tally and tally.values > 1 and tally.share >= (AMBIGUOUS_SHARE if tally.people > 1 else 0.5):
        problem = f"has ids such as {tally.example} {SHORTENED}"
    elif tally := widespread(Finding.AMBIGUOUS, AMBIGUOUS_SHARE):
        problem = f"has values such as {tally.example} that {_ambiguity(field)}"
    elif tally := widespread(Finding.UNREADABLE, UNREADABLE_SHARE):
        problem = (
            f"cannot be read as {field.type} for {counted(tally.people, 'person')}, "
            f"with values such as {tally.example}. {_remedy(field)}"
        )
    elif (against := widespread(Finding.AGAINST_MARK, AMBIGUOUS_SHARE)) and (tally := widespread(Finding.BY_MARK, 0)):
        problem = f"has {against.example}, so values such as {tally.example} {_ambiguity(field)}"
    elif tally := widespread(Finding.UNDECLARED, UNDECLARED_SHARE):
        problem = (
            f"has values such as {tally.example}, and almost none of its declared categories "
            f"({listed(list(field.constraints.enum or ()))}). Correct the enum in the schema, or remove it."
        )
    else:
        return
    raise InputError(f"Column {quoted(field.name)} {problem}", "schema")


def describe_findings(field: Field, tallies: dict[Finding, Tally]) -> list[str]:
    fates = {
        Finding.UNREADABLE: "could not be read, and became missing",
        Finding.AMBIGUOUS: "could be read in two ways, and became missing",
        Finding.UNDECLARED: f'outside the declared categories will count as "{OTHER}"',
        Finding.ROUNDED: "had to be rounded",
        Finding.SHORTENED: "may have lost digits in a spreadsheet",
    }
    return [
        f"Column {quoted(field.name)}: {counted(tally.values, 'value')} {fates[finding]}, such as {tally.example}."
        for finding, tally in tallies.items()
        if finding in fates
    ]


def _ambiguity(field: Field) -> str:
    if "%y" in (field.time_format or "") and field.latest_year is None:
        return (
            "do not say their century. Set latestYear in the schema to the last year that the column can hold: "
            "with 2025, the year 25 is 2025 and 26 is 1926."
        )
    if field.type == "yearmonth":
        return "could be in another century, or be days. Choose a format in the schema, such as %b-%y."
    if field.is_time:
        return (
            "could be day first or month first, or in another century. "
            "Choose a format in the schema, such as %d/%m/%Y or %m/%d/%y."
        )
    return 'could have a decimal mark or a thousands mark. Set decimalChar in the schema to the right one, "." or ",".'


def _remedy(field: Field) -> str:
    setting = "trueValues and falseValues" if field.type == "boolean" else "" if field.is_number else "format"
    return (
        f"Change the column's type{setting and ' or its '}{setting} in the schema, "
        "or add the value to missingValues if it means missing."
    )
