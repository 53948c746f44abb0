"""What the OpenAPI generator cannot work out by itself."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension, OpenApiSerializerFieldExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import Direction
from rest_framework import serializers

from marketplace.core.problems import MEDIA_TYPE
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.attached import MAX_BYTES


class Problem(serializers.Serializer):
    """An RFC 9457 problem."""

    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    detail = serializers.CharField()
    field = serializers.CharField(required=False, help_text="With 400: the input at fault.")
    price = serializers.CharField(required=False, help_text="With 402.")
    available = serializers.CharField(required=False, help_text="With 402.")
    limit = serializers.CharField(required=False, help_text="With 409: the budget limit that was met.")
    largest_order_epsilon = serializers.FloatField(required=False, help_text="With `limit`.")


class SchemaWithProblems(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        if operation := super().get_operation(*args, **kwargs):
            content = {MEDIA_TYPE: {"schema": self.resolve_serializer(Problem(), "response").ref}}
            operation["responses"]["default"] = {"description": "A refusal or a failure.", "content": content}
        return operation


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "marketplace.api.protocol.BearerAuthentication"
    name = "bearer"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class ProductNames(OpenApiSerializerFieldExtension):
    target_class = "marketplace.api.fields.ProductName"

    def map_serializer_field(self, auto_schema: AutoSchema, direction: Direction) -> dict[str, Any]:
        return {"type": "string", "enum": list(PRODUCTS)}


class OptionTypes(OpenApiSerializerFieldExtension):
    target_class = "marketplace.api.fields.ProductOptions"

    def map_serializer_field(self, auto_schema: AutoSchema, direction: Direction) -> dict[str, Any]:
        models: dict[Any, None] = dict.fromkeys(
            orderable.options for product in PRODUCTS.values() for orderable in (product, *product.derivations.values())
        )
        about = (
            f"A file, such as `zones`, goes in as an object, in a body of at most {MAX_BYTES // 2**20} MiB. Answers "
            "state it as an object with `sha256` and `summary`, which can be sent in its place."
        )
        return {
            "anyOf": [auto_schema.resolve_serializer(model, "response").ref for model in models],
            "description": about,
        }


def describe_decimal_choices(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Client generators drop a whole type over an enum of decimals, so the choices become a range and words."""
    for shape in result["components"]["schemas"].values():
        for field in shape.get("properties", {}).values():
            if field.get("type") == "number" and (choices := field.pop("enum", None)):
                words = f"{field.get('description', '')} One of {', '.join(map(str, choices))}."
                field.update(minimum=min(choices), maximum=max(choices), description=words.strip())
    return result
