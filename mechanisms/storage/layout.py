"""How stored partitions are sized, named and marked."""

import os

from mechanisms.format_versions import Format

FORMAT = Format(version=1)
FORMAT_KEY = "stoa.format"
FORMAT_METADATA = {FORMAT_KEY: str(FORMAT.version)}
IN_FILE_ORDER = "stoa.in_file_order"
"""Marks a table's partition in which the order of each person's rows owes nothing to other people."""
ROWS_A_PARTITION = int(os.environ.get("STOA_ROWS_A_PARTITION") or 1_000_000)
BYTES_A_PARTITION = 256 * 2**20  # decoded; it binds where a row has more than about 30 numbers
COMPRESSION = "lz4"  # numbers decode four times as fast as from zstd, and every pass over large data decodes them
ROWS_A_GROUP = 100_000  # more packs better, and takes more memory to write and to read in batches
MAX_RECORDS_A_PERSON = 2_000_000  # all of a person's records must fit in one partition's memory


def partition_name(number: int) -> str:
    return f"part-{number:04}.parquet"
