"""The column that a tree predicts, or that attributes are ranked by."""

from mechanisms.errors import InputError
from mechanisms.privacy.marginals import Axis
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

MAX_CLASSES = 50


def labels_of(schema: Schema) -> list[str]:
    """The columns that can be a label."""
    classed = (field for field in schema.columns if has_classes(field))
    return [field.name for field in classed if not field.is_declared or 2 <= len(classes_of(field)) <= MAX_CLASSES]


def require_labels(schema: Schema) -> list[str]:
    if not (names := labels_of(schema)):
        raise InputError(
            f"No column of this data set can be a label, which needs from 2 to {MAX_CLASSES} categories "
            "or whole numbers.",
            "product",
        )
    if len(schema.columns) < 2:
        raise InputError("This data set has no other column to predict a label from.", "product")
    return names


def has_classes(field: Field) -> bool:
    """Categories, or whole numbers with few values, such as 0 and 1."""
    if field.is_category or field.type != "integer":
        return field.is_category
    return not field.is_declared or len(_whole_values(field)) <= MAX_CLASSES


def classes_of(label: Field) -> tuple[str, ...]:
    """Rows with any other label, or none, are left out."""
    return (label.constraints.enum or label.categories) if label.is_category else tuple(map(str, _whole_values(label)))


def label_axis(schema: Schema, label: str) -> Axis:
    """Its first cells are the classes."""
    if schema[label].is_category:
        return Axis(label)
    return Axis(label, tuple(map(float, _whole_values(schema[label])[1:])), codes=tuple(schema.codes(label)))


def _whole_values(field: Field) -> range:
    low, high = (int(float(bound or 0)) for bound in (field.constraints.minimum, field.constraints.maximum))
    return range(low, high + 1)


def features(schema: Schema, label: str) -> list[Field]:
    return [field for field in schema.columns if field.name != label]
