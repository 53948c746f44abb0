"""Rows saved as spreadsheets and databases save them."""

import csv
import io
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter


def as_csv(rows, spell=lambda cell: cell, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([spell(cell) for cell in row] for row in rows)
    return out.getvalue()


def as_parquet(rows):
    out = io.BytesIO()
    pq.write_table(pa.table({name: cells for name, *cells in zip(*rows, strict=True)}), out)
    return out.getvalue()


def as_workbook(sheets, corner=(0, 0), hidden=()):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        looks = {date: "dd/mm/yy", datetime: "m/d/yy h:mm"}
        formats = {kind: book.add_format({"num_format": look}) for kind, look in looks.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for down, row in enumerate(rows, corner[0]):
                for across, cell in enumerate(row, corner[1]):
                    sheet.write(down, across, cell, formats.get(type(cell)))
    return out.getvalue()
