"""A program that writes a Stata, SPSS or SAS file as Arrow. Its input is the JSON of a request.

ReadStat is native code, which a damaged file could crash or lead to take all memory, so it runs in a process of its
own. Dates stay numbers, since the library gives up a whole file for one that is outside the calendar.
"""

import json
import sys
from typing import IO, Any

import pyarrow as pa
import pyreadstat

from mechanisms.ingest.formats.confinement import WRONG_ENCODING, confine

_FIRST_CELLS = 2_000_000  # as many as a proposal samples
_MOST_CELLS = 16_000_000  # more takes more memory, but a packed file is read from its start again for each chunk


def write_columns(request: dict[str, Any], out: IO[bytes]) -> None:
    """With no `columns`, only the layout: each field's metadata has its display format and value labels."""
    read = getattr(pyreadstat, f"read_{request['format']}")
    options = {"output_format": "dict", "disable_datetime_conversion": True}
    if request["encoding"] and request["format"] != "por":
        options["encoding"] = request["encoding"]
    about = read(request["path"], metadataonly=True, **options)[1]
    fields = [_field(name, about) for name in request["columns"] or about.column_names]
    layout = pa.schema(fields, {"rows": str(about.number_rows or 0)})
    with pa.ipc.new_stream(out, layout) as writer:
        start, cells = 0, _FIRST_CELLS
        while request["columns"]:
            limit = max(1, cells // len(fields))
            chunk = read(request["path"], usecols=layout.names, row_offset=start, row_limit=limit, **options)[0]
            columns = [pa.array(chunk.pop(field.name), field.type, from_pandas=True) for field in fields]
            writer.write_table(pa.table(columns, schema=layout), request["rows"])
            out.flush()
            start, cells = start + limit, _MOST_CELLS
            if len(columns[0]) < limit or start == about.number_rows:
                break


def _field(name: str, about: Any) -> pa.Field:
    kind = {"string": pa.string(), "float": pa.float32()}.get(about.readstat_variable_types[name], pa.float64())
    labels = list(about.variable_value_labels.get(name, {}).items())
    shown = about.original_variable_types.get(name) or ""
    return pa.field(name, kind, metadata={"format": shown, "labels": json.dumps(labels)})


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    confine(asked["memory"], asked["seconds"])
    try:
        write_columns(asked, sys.stdout.buffer)
    except (UnicodeError, pyreadstat.ReadstatError) as error:
        sys.exit(WRONG_ENCODING if isinstance(error, UnicodeError) or "encoding" in str(error) else 1)
