"""The options of a product that predicts one column, or ranks the others by it."""

from collections.abc import Mapping
from typing import Any

import pydantic

from mechanisms.errors import InputError
from mechanisms.products.shared.labels import MAX_CLASSES, classes_of, has_classes, labels_of, require_labels
from mechanisms.releases.contract import Hint, Options
from mechanisms.schema.model import Schema


class LabelOptions(Options):
    label: str = pydantic.Field(title="Label", description="The column to predict: categories, or a few whole numbers.")

    @classmethod
    def check_schema(cls, schema: Schema) -> None:
        require_labels(schema)

    @classmethod
    def hints(cls, schema: Schema) -> Mapping[str, Hint]:
        return {"label": Hint(labels_of(schema))}

    @classmethod
    def example(cls, schema: Schema) -> dict[str, Any]:
        """The category column of fewest classes."""
        classes = {field.name: len(classes_of(field)) for field in schema.columns if field.is_category}
        label = min(classes, key=lambda name: (classes[name] < 2, classes[name]), default=schema.columns[0].name)
        return {"label": label}

    def check(self, schema: Schema) -> None:
        names = labels_of(schema)
        if self.label not in (field.name for field in schema.columns):
            problem = f'This data set has no column "{self.label}". Those with classes are: {", ".join(names)}.'
        elif not has_classes(schema[self.label]):
            suited = f"a category column, or one of at most {MAX_CLASSES} whole numbers"
            problem = f'"{self.label}" has no classes. Choose {suited}: {", ".join(names)}.'
        elif self.label not in names:
            problem = f'"{self.label}" must have from 2 to {MAX_CLASSES} classes. Choose another column.'
        else:
            return
        raise InputError(f"label: {problem}", "options")
