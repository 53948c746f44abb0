"""A schema that comes as a file: through a page or a REST call."""

from django.core.files import File

from mechanisms.errors import InputError
from mechanisms.schema.model import Schema

MAX_UPLOAD_BYTES = 10 * 2**20


def read_uploaded_schema(file: File) -> Schema:
    if file.size > MAX_UPLOAD_BYTES:
        raise InputError("This is too large to be a schema. Choose a JSON file of at most 10 MiB.", "schema")
    return Schema.parse(file.read())
