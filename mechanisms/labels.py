"""The column that a tree predicts, or that attributes are ranked by."""

import pydantic

from mechanisms.data.schema import Field, Schema
from mechanisms.errors import InputError
from mechanisms.product import Options

MAX_CLASSES = 50


class LabelOptions(Options):
    label: str = pydantic.Field(title="Label", description="The category column to predict.")

    def check(self, schema: Schema) -> None:
        names = [field.name for field in schema.columns if field.is_category]
        if self.label not in (field.name for field in schema.columns):
            problem = f'This data set has no column "{self.label}". Its category columns are: {", ".join(names)}.'
        elif self.label not in names:
            problem = f'"{self.label}" has no classes. Choose a category column: {", ".join(names)}.'
        elif schema[self.label].is_declared and not 2 <= len(classes_of(schema[self.label])) <= MAX_CLASSES:
            problem = f'"{self.label}" must have from 2 to {MAX_CLASSES} classes. Choose another column.'
        elif len(schema.columns) < 2:
            problem = "This data set has no other column to predict it from."
        else:
            return
        raise InputError(f"label: {problem}", "options")


def classes_of(label: Field) -> tuple[str, ...]:
    """Rows with any other label, or none, are left out."""
    return label.constraints.enum or label.categories


def features(schema: Schema, label: str) -> list[Field]:
    return [field for field in schema.columns if field.name != label]
