"""The portal's words for each phrase of a message that names a key of the schema or of REST, or a flag.

It works as a translator's catalogue does. `{}` stands for any text, and “curly quotes” name a control on a page.
A phrase has several words, so that no column's name is taken for it.
"""

from typing import NamedTuple

from mechanisms.ingest.cells.source import where_to_pick


class Phrase(NamedTuple):
    for_programs: str
    on_page: str
    once_listed: str | None = None
    """Where that differs, since a listed data set's columns cannot be changed."""


TYPE_NAMES = {
    "string": "Category",
    "integer": "Whole number",
    "number": "Decimal number",
    "boolean": "True or false",
    "date": "Date",
    "datetime": "Date and time",
    "time": "Time of day",
    "yearmonth": "Month",
}
_PERSON = "“Which column tells one person from another?”"
_MISSING = "“Values that mean missing”"
_LAST_YEAR = "“Last year that two digits mean”"
_ANEW = "upload the file as a new data set on the same ledger"
_WIDEN = "Correct the file, or first use “Widen the domains”."
_WHOLE_DATES = "Write them in the file as 2025-01-31."

_OPENING = [
    Phrase(where_to_pick("sheet"), "under “Sheet”"),
    Phrase(f"encoding, such as cp1252 or utf-16, {where_to_pick('encoding')}", "“Encoding”, such as Windows-1252"),
    Phrase(f"one, such as cp1252, {where_to_pick('encoding')}", "“Encoding”, such as Windows-1252"),
    Phrase("or give a schema that names those", "or upload it with a “Schema file” that names those"),
    Phrase("Correct the name in the schema or in the file's header.", "Correct the file's header."),
    Phrase("Leave some columns out of the schema, or upload", "Untick some columns, or upload", "Upload"),
    Phrase(
        "Leave the columns with the longest text out of the schema, or shorten their values.",
        "Untick the columns with the longest text, or shorten their values.",
        "Shorten the longest values.",
    ),
    Phrase("that the schema leaves out", "that you did not keep"),
]

_VALUES = [
    Phrase("The schema is not valid. ", ""),
    *(Phrase(f"cannot be read as {kind} for", f"cannot be read as “{name}” for") for kind, name in TYPE_NAMES.items()),
    *(Phrase(f"which is no usable {kind}.", f"which is no usable “{name}”.") for kind, name in TYPE_NAMES.items()),
    Phrase(
        "Change the column's type or its format in the schema, or add the value to missingValues if it means missing.",
        f"Change its “Type” or “Date format”, or add the value to {_MISSING}.",
        "Correct them in the file, or leave those cells empty.",
    ),
    Phrase(
        "Change the column's type{} in the schema, or add the value to missingValues if it means missing.",
        f"Change its “Type”, or add the value to {_MISSING}.",
        "Correct them in the file, or leave those cells empty.",
    ),
    Phrase("edit the missing values (missingValues)", f"take it out of {_MISSING}"),
    Phrase(
        "Correct the enum in the schema, or remove it.", "Correct its “Categories”, or choose “Find privately”.", _WIDEN
    ),
    Phrase(
        "declare the column's categories (enum) with",
        "choose “Declare as public”, and type its “Categories” with",
        "use “Widen the domains” to have its categories with",
    ),
    Phrase(
        'Set decimalChar in the schema to the right one, "." or ",".',
        "Choose its “Decimal mark”.",
        "Write them in the file as 1234 or 1234.50.",
    ),
    Phrase(', or set its decimalChar to "."', ", or choose the point as its “Decimal mark”", ""),
    Phrase("has the same decimalChar and groupChar", "has its “Decimal mark” as its thousands mark too"),
    Phrase("Set latestYear in the schema to {} is 1926.", f"Set {_LAST_YEAR} to {{}} is 1926.", _WHOLE_DATES),
    Phrase("change the latest year (latestYear)", f"change {_LAST_YEAR}"),
    Phrase("that the column can hold (latestYear)", f"that the column can hold, under {_LAST_YEAR}"),
    Phrase("Choose a format in the schema, such as {}y.", "Give its “Date format”, such as {}y.", _WHOLE_DATES),
    Phrase(". Choose a format.", ". Give its “Date format”."),
    Phrase("choose the type date and the format", "choose the “Type” Date and the “Date format”"),
]

_PEOPLE = [
    Phrase("Choose one (privacy.person)", f"Choose one under {_PERSON}"),
    Phrase("Choose the column (privacy.person)", f"Choose the column under {_PERSON}"),
    Phrase("a different person (privacy.eachRowIsAPerson)", "a different person"),
    Phrase("Name the column in privacy.person.", f"Choose it under {_PERSON}", f"To name the person, {_ANEW}."),
    Phrase("name it in privacy.person.", f"choose it under {_PERSON}", f"{_ANEW}."),
    Phrase(
        "Set privacy.person to another.",
        f"Choose another under {_PERSON}",
        "Zip the tracks with one folder for each person.",
    ),
    Phrase(
        "name no person and set privacy.eachRowIsAPerson to true",
        "choose “None: each row is a different person”",
        "say so under “What should happen?”",
    ),
    Phrase(
        "set privacy.eachRowIsAPerson to true",
        "tick “I confirm that each row is a different person” at the review",
        "choose “I confirm that each row is a different person” at the review",
    ),
    Phrase(
        " Raise or remove privacy.maxRowsPerPerson to keep them.",
        " To keep them, raise or empty “Most rows for one person” under “Change the columns”.",
        "",
    ),
]

_STATEMENTS = [
    Phrase("Name it in privacy.person, or remove history", f"Choose it under {_PERSON}"),
    Phrase("or a time, or declare its categories in order, with categoriesOrdered", "or a time"),
]

_PLACES = [
    Phrase("set the time zone (mobility.timezone) to", "set “Time zone” to"),
    Phrase("the points lie (mobility.timezone)", "the points lie"),
    Phrase(
        "Swap the two in the file, or change mobility.time and mobility.endTime.",
        "Swap the two in the file, or under “Time” and “End time”.",
        "Swap the two in the file.",
    ),
    Phrase(
        "Name their columns in mobility.tower and mobility.endTower.",
        "Choose their columns under “Tower” and “End tower”.",
        "Send this file with no table of towers.",
    ),
    Phrase("give a table of towers too,", "upload the file again with a table of towers,"),
    Phrase("in the file, or in the schema.", "in the file, or under “Latitude” and “Longitude”.", "in the file."),
    Phrase(
        "Correct the bounds of {} in the schema, or extend the period.",
        "Correct the “Minimum” and “Maximum” of {}.",
        "Correct {} in the file, or send it again with a day under “Extend the period until”.",
    ),
    Phrase("Correct the bounds in the schema.", "Correct the box with “Draw the box”.", _WIDEN),
    Phrase(
        "Check the columns that the schema names under mobility, and the time's format.",
        "Check “Time”, “Latitude” and “Longitude”, and the time's “Date format”.",
        "Write times and places as the earlier files did.",
    ),
    Phrase(
        "needs a schema with the key mobility. Add it, or give no towers.",
        "is for location data. Tick “This is location data”, or upload the file again with no towers.",
    ),
    Phrase("The schema takes places from the tower ids", "Places come from the tower ids"),
    Phrase(
        "Name the column of tower ids in mobility.tower.",
        "Choose the column of tower ids under “Tower”.",
        "Give the column of tower ids the same name in both files.",
    ),
]

_BUDGETS = [
    Phrase(
        "Declare its {} in the schema, or spend more on finding them: a higher ε, or a higher privacy.listingShare.",
        "Choose “Declare as public” for its {}, or raise “Share of the budget for finding domains”.",
        f"To list it, {_ANEW}, and declare its {{}}.",
    ),
    Phrase(
        " If it holds ids or free text, remove it from the schema.", " If it holds ids or free text, untick it.", ""
    ),
    Phrase("Declare them in the schema.", "Choose “Declare as public” for them."),
    Phrase("Declare more domains in the schema,", "Choose “Declare as public” for more columns,"),
    Phrase("ledger ({}), or with fresh_budget.", "ledger, or with a second budget."),
    Phrase("ledger ({}), or ask for a fresh budget (fresh_budget).", "ledger."),
    Phrase(
        'Append only the new rows (only_new), or use the mode "replace".',
        "Choose “Old rows and new ones” or “All rows, to replace the old”.",
    ),
    Phrase("with a higher max_price.", "with a higher “Top price”."),
    Phrase("which is above max_price.", "which is more than you were shown."),
]

PHRASES = [*_OPENING, *_VALUES, *_STATEMENTS, *_PEOPLE, *_PLACES, *_BUDGETS]
"""They are applied in this order."""
