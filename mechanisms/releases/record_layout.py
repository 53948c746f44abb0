"""The columns of a mobility release, which are the same whatever the provider called theirs."""

from mechanisms.schema.model import Schema


def record_layout(schema: Schema) -> Schema:
    return Schema.parse(
        {
            "fields": [
                {"name": "person", "type": "integer"},
                {"name": "time", "type": "datetime"},
                {"name": "latitude", "type": "number"},
                {"name": "longitude", "type": "number"},
            ],
            "privacy": {"person": "person"},
            "mobility": {"time": "time", "latitude": "latitude", "longitude": "longitude", "timezone": schema.zone.key},
        }
    )
