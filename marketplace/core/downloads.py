"""CSV for download, streamed so that its length costs no memory."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice

from django.http import StreamingHttpResponse

ROWS_A_CHUNK = 1000


def csv_download(name: str, rows: Iterator[Iterable[object]]) -> StreamingHttpResponse:
    """The caller has made each cell safe for a spreadsheet."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(_chunks(rows), content_type="text/csv; charset=utf-8", headers=headers)


def _chunks(rows: Iterator[Iterable[object]]) -> Iterator[str]:
    while chunk := list(islice(rows, ROWS_A_CHUNK)):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(chunk)
        yield text.getvalue()
