from itertools import count

import pyarrow.parquet as pq
import pytest

from mechanisms.ingest.partitioning import ingest
from mechanisms.schema.model import Schema


@pytest.fixture
def save(tmp_path):
    """Write text or bytes under a name that tells nothing, and that trips careless quoting."""
    numbers = count()

    def write(content):
        path = tmp_path / f"it's \"[{next(numbers)}]*"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def stored(save, tmp_path):
    """Ingest some content, and give the stored rows and the report."""
    numbers = count()

    def run(content, schema, previous=()):
        report = ingest(save(content), Schema.parse(schema), tmp_path / f"o'ut*{next(numbers)}", previous)
        tables = [pq.ParquetFile(path).read() for path in report.partitions]
        return [tuple(row.values()) for table in tables for row in table.to_pylist()], report

    return run
