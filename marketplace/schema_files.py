"""A schema that comes as a file: through a page, a REST call or a command."""

from codecs import BOM_UTF8

from django.core.files import File

from mechanisms.data.schema import Schema
from mechanisms.errors import InputError

MAX_UPLOAD_BYTES = 10 * 2**20


def parse_schema_file(content: bytes) -> Schema:
    """Some Windows editors put a byte-order mark before UTF-8."""
    return Schema.parse(content.removeprefix(BOM_UTF8))


def read_uploaded_schema(file: File) -> Schema:
    if file.size > MAX_UPLOAD_BYTES:
        raise InputError("This is too large to be a schema. Choose a JSON file of at most 10 MiB.", "schema")
    return parse_schema_file(file.read())
