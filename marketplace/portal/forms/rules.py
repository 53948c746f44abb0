"""A draft's rules as forms. Their buttons have the server draw the page again, so no script is needed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django import forms

from marketplace.portal.forms.conditions import read_time
from marketplace.portal.forms.typed_bounds import read_bound, shown_bound
from mechanisms.errors import InputError
from mechanisms.schema.conditions import MAX_CLAUSES
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.statements import MAX_RULES, Condition, StatedRule
from mechanisms.wording import quoted

SIDES = ("if", "then")
_ENDS = ("minimum", "maximum")
_TESTS = {"values": "is", "values-or-missing": "is missing or", "range": "lies in a range", "missing": "is missing"}
_CONTROLS = {"values": ("values",), "values-or-missing": ("values",), "range": _ENDS, "missing": ()}
_NEW = {"implication": "if-1-then-1", "ordered": "ordered"}
_SHAPE = re.compile(r"(\d{1,6}):(?:ordered|if-(\d\d?)-then-(\d\d?))", re.ASCII)


class ColumnChoice(forms.ChoiceField):
    def __init__(self, names: Sequence[str], label: str, unchosen: str = "Choose…", **arguments: Any) -> None:
        choices = [("", unchosen), *((name, name) for name in names)]
        super().__init__(choices=choices, label=label, required=False, **arguments)


def kept_column(form: forms.Form, key: str, schema: Schema) -> Field | None:
    """The column chosen under `key`, or else an error there."""
    name = form.cleaned_data[key]
    if name == schema.person:
        form.add_error(key, f"{quoted(name)} is the person column. Choose another.")
    elif name not in (field.name for field in schema.fields):
        form.add_error(key, f"{quoted(name)} is not kept. Keep it, or choose another." if name else "Choose a column.")
    else:
        return schema[name]
    return None


class ClauseForm(forms.Form):
    test = forms.ChoiceField(label="Comparison", choices=_TESTS, required=False)
    values = forms.CharField(label="Any of these, one a line", required=False, widget=forms.Textarea({"rows": 1}))
    minimum = forms.CharField(label="At least", required=False)
    maximum = forms.CharField(label="At most", required=False)

    def __init__(self, names: Sequence[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.fields = {"column": ColumnChoice(names, "Column", "None"), **self.fields}

    def wanted(self, column: Field, stated: Sequence[Any]) -> Any:
        """What reads as one of those `stated` before is taken just as it was written."""
        typed = _as_typed(self.cleaned_data)
        for earlier in stated:
            if _as_typed(_shown(earlier, column)) == typed:
                return earlier
        test, texts = typed
        if test == "missing":
            return None
        if not any(texts.values()):
            self.add_error(_CONTROLS[test][0], "Give one end or both." if test == "range" else "Give a value.")
        read = {key: self._read(key, lines, column) for key, lines in texts.items()}
        if test == "range":
            return {end: values[0] for end, values in read.items() if values}
        values = read["values"] + [None] * (test == "values-or-missing")
        return values[0] if len(values) == 1 else values

    def _read(self, key: str, texts: list[str], column: Field) -> list[Any]:
        try:
            return [text if column.is_category and key == "values" else _read(text, column) for text in texts]
        except InputError as error:
            self.add_error(key, str(error))
            return []


class RuleForm(forms.Form):
    """An ordering has two fields of its own, and an implication has `sides`."""

    def __init__(self, key: int, sizes: Mapping[str, int], base: Schema, names: Sequence[str], **bound: Any) -> None:
        stated = None if bound else base.rules[key]
        initial = dict(zip(("first", "second"), stated.ordered, strict=True)) if stated and stated.ordered else {}
        super().__init__(prefix=f"rule{key}", initial=initial, **bound)
        self.key, self._base = key, base
        self.sides: dict[str, list[ClauseForm]] = {}
        if not sizes:
            self.fields["first"] = ColumnChoice(names, "This column")
            self.fields["second"] = ColumnChoice(names, "is never more or later than this one")
        for side, condition in zip(sizes, stated.conditions if stated else ({}, {}), strict=False):
            shown = [{"column": name, **_shown(wanted, base[name])} for name, wanted in condition.items()]
            self.sides[side] = [
                ClauseForm(names, prefix=f"{self.prefix}-{side}{at}", initial=next(iter(shown[at:]), None), **bound)
                for at in range(sizes[side])
            ]

    @property
    def shape(self) -> str:
        """What the page sends back, to say which controls it has."""
        return f"{self.key}:{'-'.join(f'{side}-{len(rows)}' for side, rows in self.sides.items()) or 'ordered'}"

    @property
    def parts(self) -> list[forms.Form]:
        return [self, *(clause for clauses in self.sides.values() for clause in clauses)]

    def written(self, schema: Schema) -> dict[str, Any]:
        """It is of use only if no error was added."""
        if not self.sides:
            return {"ordered": [(column := kept_column(self, key, schema)) and column.name for key in self.fields]}
        if not any(clause.cleaned_data["column"] for clause in self.sides["then"]):
            self.sides["then"][0].add_error("column", "Say what must hold, or remove the rule.")
        return {side: self._condition(clauses, schema) for side, clauses in self.sides.items()}

    def _condition(self, clauses: list[ClauseForm], schema: Schema) -> Condition:
        condition: Condition = {}
        for clause in clauses:
            if (name := clause.cleaned_data.get("column")) in condition:
                clause.add_error("column", f"{quoted(name)} is chosen twice. Say all that you want of it in one place.")
            elif not name and not clause.errors and any(_as_typed(clause.cleaned_data)[1].values()):
                clause.add_error("column", "Choose a column, or empty this line.")
            elif name and (column := kept_column(clause, "column", schema)):
                stated = [each[name] for rule in self._base.rules for each in rule.conditions if name in each]
                condition[name] = clause.wanted(column, stated)
        return condition


class RulesForm:
    def __init__(self, base: Schema, names: Sequence[str], **bound: Any) -> None:
        data = bound.get("data") or {}
        self.edit: str = data.get("edit", "")
        """The button that was pressed to add or remove something."""
        self.is_sent = "rules" in data
        self._base = base
        if self.is_sent:
            shapes = _edited(dict(_shapes(data["rules"])), self.edit)
            self.rules = [RuleForm(key, sizes, base, names, **bound) for key, sizes in shapes.items()]
        else:
            self.rules = [RuleForm(key, _sizes(rule), base, names) for key, rule in enumerate(base.rules)]

    @property
    def shapes(self) -> str:
        return " ".join(rule.shape for rule in self.rules)

    @property
    def has_room(self) -> bool:
        return len(self.rules) < MAX_RULES

    @property
    def parts(self) -> list[forms.Form]:
        return [form for rule in self.rules for form in rule.parts]

    def written(self, schema: Schema) -> Sequence[Any]:
        return [rule.written(schema) for rule in self.rules] if self.is_sent else self._base.rules


def _sizes(rule: StatedRule) -> dict[str, int]:
    sizes = (max(len(condition), 1) for condition in rule.conditions)
    return {} if rule.ordered else dict(zip(SIDES, sizes, strict=True))


def _shapes(text: str) -> Iterator[tuple[int, dict[str, int]]]:
    for key, *sizes in _SHAPE.findall(text)[:MAX_RULES]:
        yield int(key), {side: min(max(int(n), 1), MAX_CLAUSES) for side, n in zip(SIDES, sizes, strict=True) if n}


def _edited(shapes: dict[int, dict[str, int]], edit: str) -> dict[int, dict[str, int]]:
    if edit in _NEW and len(shapes) < MAX_RULES:
        return shapes | dict(_shapes(f"{max(shapes, default=-1) + 1}:{_NEW[edit]}"))
    return {
        key: {side: min(size + (edit == f"{side} {key}"), MAX_CLAUSES) for side, size in sizes.items()}
        for key, sizes in shapes.items()
        if edit != f"remove {key}"
    }


def _shown(wanted: Any, column: Field) -> dict[str, str]:
    def text(value: Any) -> str:
        spelt = value if column.is_category else shown_bound(value, column)
        return str(spelt).lower() if isinstance(value, bool) else str(spelt)

    if isinstance(wanted, Mapping):
        return {"test": "range", **{end: text(value) for end, value in wanted.items() if value is not None}}
    values = wanted if isinstance(wanted, list) else [wanted]
    lines = "\n".join(text(value) for value in values if value is not None)
    return {"test": "values" if None not in values else "values-or-missing" if lines else "missing", "values": lines}


def _as_typed(given: Mapping[str, str]) -> tuple[str, dict[str, list[str]]]:
    """The comparison, and the lines of the controls that it uses."""
    test = given.get("test") or "values"
    return test, {key: list(filter(None, map(str.strip, given.get(key, "").splitlines()))) for key in _CONTROLS[test]}


def _read(text: str, column: Field) -> Any:
    return read_time(text, column) if column.has_period else read_bound(text, column)
