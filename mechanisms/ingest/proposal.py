"""What detection suggests to a provider. It quotes their file, so it is theirs alone."""

import warnings

import pydantic

from mechanisms.schema.model import Schema
from mechanisms.wording import counted, listed, quoted

# Pydantic keeps a deprecated method named `schema`, which nothing calls.
warnings.filterwarnings("ignore", 'Field name "schema" in "Proposal"')


class Candidate(pydantic.BaseModel):
    """What it would mean to take a column for the person."""

    model_config = pydantic.ConfigDict(frozen=True)

    column: str
    people: int
    rows: int
    most_rows: int
    fixed: list[str]
    """Columns that stay the same in one person's rows."""
    varying: list[str]
    """Columns of sex or birth that do not, though a person's would."""
    one_row_for_each: str | None
    """A column such as the year, of which no person has a value twice."""
    is_of_whole_file: bool

    @property
    def meaning(self) -> str:
        where = "" if self.is_of_whole_file else " near the top of the file"
        each = "one each" if self.most_rows == 1 else f"up to {self.most_rows:,} each"
        parts = [f"{counted(self.people, 'person')} in {counted(self.rows, 'row')}{where}, {each}"]
        parts += [f"one row for each {quoted(self.one_row_for_each)}"] if self.one_row_for_each else []
        parts += [f"always the same {listed(self.fixed, 4)}"] if self.fixed else []
        parts += [f"not always the same {listed(self.varying, 2)}"] if self.varying else []
        return "; ".join(parts)


class Proposal(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True)

    schema: Schema = pydantic.Field()  # type: ignore[assignment]
    """Every column of the file, those in `drop` too."""
    suggested_person: str | None
    drop: dict[str, str]
    """Columns that are better left out, each with the reason."""
    questions: dict[str, str]
    """Columns that the provider must decide on, each with what is ambiguous."""
    candidates: list[Candidate] = []
    """Where the person is unclear: the columns to choose between. The first one has the question."""
    remarks: dict[str, str] = {}
    """What is worth knowing about a column, and needs no answer."""
    suggested_mobility: dict[str, str] | None = None
    """The schema's `mobility`, if these look like location records or trips."""
    header_in_doubt: bool = False
    """Whether the names may be someone's row."""
    coordinates: dict[str, list[float | None]] = pydantic.Field(default={}, repr=False)
    """Some rows of the columns that could be degrees, for the map on which the box is drawn."""

    @pydantic.field_serializer("schema")
    def _as_written(self, schema: Schema) -> dict[str, object]:
        return schema.to_dict()

    @property
    def needs_answer(self) -> bool:
        """Whether the provider must decide something before `advised` can be listed."""
        return bool(self.questions)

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
