"""Settings of the REST API and its OpenAPI document."""

from typing import Any

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["marketplace.api.protocol.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["marketplace.api.protocol.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "marketplace.api.protocol.OneFormat",
    "DEFAULT_PAGINATION_CLASS": "marketplace.api.protocol.Pages",
    "DEFAULT_SCHEMA_CLASS": "marketplace.api.openapi.SchemaWithProblems",
    "DEFAULT_THROTTLE_CLASSES": ["marketplace.api.protocol.CallsPerMinute"],
    "NUM_PROXIES": 0,  # or else a caller could name their own address
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "marketplace.api.error_handling.handle",
    # To the minute, since how long a run took depends on the data.
    "DATETIME_FORMAT": "%Y-%m-%dT%H:%M:00Z",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Stoa",
    "DESCRIPTION": "A data marketplace that sells only differentially private releases.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    # Enums stay in place: named after their fields, those of two products' options could collide.
    "POSTPROCESSING_HOOKS": ["marketplace.api.openapi.describe_decimal_choices"],
}
