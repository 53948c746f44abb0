"""The values that calls share. Services hold the rules; these give each value its JSON form."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from marketplace.api import reuse
from marketplace.billing.money import parse_credits
from marketplace.datasets.drafts import read_uploaded_schema
from mechanisms.errors import InputError
from mechanisms.ingest.versions.widening import parse_domains
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.schema.model import Schema


class Input(serializers.Serializer):
    """Refuses unknown and repeated fields: a misspelt limit would otherwise fall back to its default unseen."""

    @classmethod
    def read(cls, given: object) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            raise InputError("The body must be a JSON object.")
        body = reuse.serializer(cls)
        for name in given:
            if name not in body.fields:
                raise InputError(f'This call takes no "{name}". Its fields are {", ".join(body.fields)}.', name)
            if isinstance(given, QueryDict) and len(given.getlist(name)) > 1:
                raise InputError(f"{name} is given more than once. Send one.", name)
        return dict(body.run_validation(given))


@extend_schema_field({"type": ["number", "string"], "examples": [1]})
class Epsilon(serializers.Field):
    def to_internal_value(self, data: object) -> Decimal:
        return parse_epsilon(data, str(self.field_name))


@extend_schema_field({"type": "string", "format": "decimal", "examples": ["10.00"]})
class Credits(serializers.Field):
    def to_internal_value(self, data: object) -> Decimal:
        return parse_credits(data, str(self.field_name))

    def to_representation(self, value: Decimal) -> str:
        return f"{value:.2f}"


@extend_schema_field({"type": "number"})
class Number(serializers.CharField):
    """Passed on as it was written, for a service to judge."""


class Flag(serializers.BooleanField):
    default_empty_html = serializers.empty  # a form that leaves it out does not say no


@extend_schema_field({"type": ["object", "string"]})
class GivenSchema(serializers.Field):
    """An object, JSON text, or a file of it."""

    def to_internal_value(self, data: object) -> Schema:
        if isinstance(data, UploadedFile):
            return read_uploaded_schema(data)
        if not isinstance(data, str | dict):
            raise InputError("schema must be a JSON object with fields.", "schema")
        return Schema.parse(data)


@extend_schema_field({"type": ["object", "string"], "examples": [{"shop": {"enum": ["Rye"]}, "age": {"maximum": 99}}]})
class Domains(serializers.Field):
    """An object, or JSON text. A service judges what it holds."""

    def to_internal_value(self, data: object) -> object:
        return parse_domains(data) if isinstance(data, str) else data


@extend_schema_field({"type": ["array", "string"], "items": {"type": "string"}, "examples": [["health", "survey"]]})
class Tags(serializers.Field):
    """A service judges what it holds."""

    def to_internal_value(self, data: object) -> object:
        return data


@extend_schema_field({"type": "object", "examples": [{"age": {"description": "At the interview", "unit": "years"}}]})
class ColumnNotes(serializers.JSONField):
    pass


@extend_schema_field({"type": "object"})
class JsonObject(serializers.JSONField):
    pass


class ProductName(serializers.CharField):
    """The OpenAPI document lists the registry's names for it."""


class ProductOptions(serializers.JSONField):
    """The OpenAPI document lists the registry's option types for it."""


class Purpose(serializers.CharField):
    def __init__(self, help_text: str = "What the release is for. The provider sees it, and may require it.") -> None:
        super().__init__(required=False, allow_null=True, allow_blank=True, help_text=help_text)
