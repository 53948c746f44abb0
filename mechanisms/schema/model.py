"""The schema: a Frictionless Table Schema with the keys `privacy`, `mobility`, `history` and `rules`."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, Self

import pydantic

from mechanisms.errors import InputError, explain
from mechanisms.schema import checks, publishing, standard
from mechanisms.schema.domains import Domains
from mechanisms.schema.fields import MAX_ROWS_PER_PERSON, OTHER, Field, Privacy
from mechanisms.schema.number_line import place_of
from mechanisms.schema.statement_checks import check_history, check_rules

Kind = Literal["table", "mobility"]

CURRENT_YEARS = 5  # a column that ended longer ago is taken for one that does not grow, such as dates of birth


class Schema(Domains):
    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_the_standard(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        elsewhere = [*Privacy.names(), "timezone", "constraints", "decimalChar", "groupChar", "latestYear"]
        return standard.without_custom_keys(standard.schema_keys(given), {*cls.model_fields, *cls.names()}, elsewhere)

    @classmethod
    def parse(cls, given: str | bytes | Mapping[str, Any]) -> Self:
        """Read a schema from JSON text or a dictionary."""
        try:
            if isinstance(given, Mapping):
                return cls.model_validate(given)
            # Some Windows editors put a byte-order mark before UTF-8.
            text = given.removeprefix("\ufeff") if isinstance(given, str) else given.removeprefix(BOM_UTF8)
            return cls.model_validate_json(text)
        except pydantic.ValidationError as error:
            raise InputError(f"The schema is not valid. {explain(error)}", "schema") from None

    def to_dict(self) -> dict[str, Any]:
        return publishing.as_written(self)

    @property
    def kind(self) -> Kind:
        return "mobility" if self.mobility else "table"

    @property
    def max_rows(self) -> int:
        """The most rows that one person has in a stored table."""
        if self.mobility:
            raise TypeError("Mobility is stored whole, so each query must bound each person itself.")
        return (self.privacy.max_rows_per_person or MAX_ROWS_PER_PERSON) if self.person else 1

    @property
    def undeclared(self) -> tuple[Field, ...]:
        return tuple(field for field in self.columns if not field.is_declared)

    def declaring(self, names: Iterable[str]) -> "Schema":
        """With these columns too among those whose domain came from the provider."""
        declared = {*(self.privacy.declared or ()), *names}
        ordered = tuple(field.name for field in self.columns if field.name in declared)
        return self.with_privacy(declared=ordered)

    def with_privacy(self, **changes: object) -> "Schema":
        return self.model_copy(update={"privacy": self.privacy.model_copy(update=changes)})

    def public(self) -> "Schema":
        """Without the spellings that only ingest needs, which a proposal may have taken from someone's row."""
        shown = self.model_dump(exclude={"missing_values": True, "privacy": {"listing_share"}, "fields": True})
        has_other = any(field.constraints.enum and OTHER not in field.constraints.enum for field in self.columns)
        fields = [publishing.public_field(self, field) for field in self.fields]
        rules = [publishing.public_rule(self, rule) for rule in self.rules]
        return Schema.parse(shown | {"fields": fields, "rules": rules, "other_value": OTHER if has_other else None})

    def missing_in(self, field: Field) -> tuple[str, ...]:
        return self.missing_values if field.missing_values is None else field.missing_values

    def words(self) -> str:
        """What a search of the catalogue can find in it."""
        texts = (text for f in self.fields for text in (f.name, f.title, f.description, *(f.constraints.enum or ())))
        kind = ["trips"] if self.mobility and self.mobility.ends else []
        return " ".join(dict.fromkeys(text.replace("\0", " ") for text in (*texts, *kind) if text))

    def with_fields(self, fields: list[Field]) -> "Schema":
        return Schema.parse({**dict(self), "fields": fields})

    def extended_until(self, end: str | None) -> "Schema":
        """The schema of a later version, whose dates and times may run to the ISO date `end`, inclusive.

        Beside a column that has kept up, one that ended many years before is left as it is, such as dates of birth.
        """
        if not end:
            return self
        try:
            day = datetime.strptime(end, "%Y-%m-%d").replace(tzinfo=self.zone)
        except ValueError:
            raise InputError(f'"{end}" is not a date such as 2025-01-31.', "period_end") from None
        ends = {"date": day.date().isoformat(), "datetime": day.replace(hour=23, minute=59, second=59).isoformat()}
        ends["yearmonth"] = ends["date"][:7]
        timed = [field for field in self.columns if field.has_period]
        if not timed:
            raise InputError("This data set has no date or time column, so it has no period to extend.", "period_end")
        earlier = [field for field in timed if self.position(field, ends[field.type]) > self.limits(field.name)[1]]
        long_ago = day.replace(year=max(day.year - CURRENT_YEARS, 1), day=1)
        current = [
            field for field in earlier if self.limits(field.name)[1] >= place_of(long_ago, field.type, self.zone)
        ]
        extended = {field.name: field.constrained(maximum=ends[field.type]) for field in current or earlier}
        return self.with_fields([extended.get(field.name, field) for field in self.fields])

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        checks.check_names(self)
        object.__setattr__(self, "fields", tuple(checks.with_inclusive_bounds(self, field) for field in self.fields))
        checks.check_roles(self)
        object.__setattr__(self, "fields", checks.with_one_box(self))
        checks.check_columns(self)
        check_history(self)
        check_rules(self)
        if self.mobility:
            # No product reads another column, so none is stored, published or searched for its domain.
            used = {self.person, *self.mobility.model_dump(exclude={"timezone", "tower", "end_tower"}).values()}
            object.__setattr__(self, "fields", tuple(field for field in self.fields if field.name in used))
        return self


def is_text(field: Field, schema: Schema) -> bool:
    """Whether the column is stored as text, and not on the number line."""
    return field.is_category or field.name == schema.person
