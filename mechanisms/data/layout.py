"""How stored partitions are sized, named and marked."""

FORMAT_METADATA = {"stoa.format": "1"}
ROWS_A_PARTITION = 1_000_000
MAX_RECORDS_A_PERSON = 2_000_000


def partition_name(number: int) -> str:
    return f"part-{number:04}.parquet"
