"""What detection suggests to a provider. It quotes their file, so it is theirs alone."""

import warnings

import pydantic

from mechanisms.data.schema import Schema

# Pydantic keeps a deprecated method named `schema`, which nothing calls.
warnings.filterwarnings("ignore", 'Field name "schema" in "Proposal"')


class Proposal(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True)

    schema: Schema = pydantic.Field()  # type: ignore[assignment]
    """Every column of the file, those in `drop` too."""
    suggested_person: str | None
    drop: dict[str, str]
    """Columns that are better left out, each with the reason."""
    questions: dict[str, str]
    """Columns that the provider must decide on, each with what is ambiguous."""
    suggested_mobility: dict[str, str] | None = None
    """The columns for `time`, `latitude`, `longitude` and maybe `mode` or `tower`, if these look like locations."""
    header_in_doubt: bool = False
    """Whether the names may be someone's row."""
    coordinates: dict[str, list[float | None]] = pydantic.Field(default={}, repr=False)
    """Some rows of the columns that could be degrees, for the map on which the box is drawn."""

    @pydantic.field_serializer("schema")
    def _as_written(self, schema: Schema) -> dict[str, object]:
        return schema.to_dict()

    def advised(self) -> Schema:
        """With the suggested person and mobility, and without the columns that are better left out."""
        person = self.suggested_person
        if person and self.suggested_mobility:
            return Schema.parse(
                {**dict(self.schema), "privacy": {"person": person}, "mobility": self.suggested_mobility}
            )
        kept = [field for field in self.schema.fields if field.name == person or field.name not in self.drop]
        if all(field.name == person for field in kept):
            kept = list(self.schema.fields)
        return Schema.parse({**dict(self.schema), "fields": kept, "privacy": {"person": person}})
