"""What a product is. `mechanisms.products.registry` lists them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pydantic
from pydantic_core import to_json

from mechanisms.errors import InputError, explain
from mechanisms.geo.ground import Ground
from mechanisms.listing.charts import Chart
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator, Measurer
from mechanisms.releases.attached import Attached
from mechanisms.releases.fidelity import RawData, Report
from mechanisms.releases.manifest import MANIFEST
from mechanisms.releases.period_option import PeriodText, forecasting_its_period, seeing_its_period
from mechanisms.releases.query_rules import Rules
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Kind, Schema
from mechanisms.schema.periods import canonical, narrowed


@dataclass(frozen=True)
class Detail:
    """What follows a choice and a colon in an entry: one of `choices`, which map to their words, or else a number."""

    label: str
    choices: Mapping[str, str] = field(default_factory=dict)
    default: str = ""
    """The words for leaving it out. Without them, it must be given."""
    is_whole: bool = False


@dataclass(frozen=True)
class Choice:
    words: str
    detail: Detail | None = None


@dataclass(frozen=True)
class Entries:
    """A list of entries such as `town` or `date:month`. Each is picked from a menu, and may then take a detail."""

    label: str
    choices: Mapping[str, Choice]


@dataclass(frozen=True)
class FileChoice:
    """A file to choose, or else one of `choices`, which map to their words."""

    label: str
    description: str
    choices: Mapping[str, str]
    default: str
    """The words for choosing nothing."""


@dataclass(frozen=True)
class Hint:
    """What the order form needs to know of an option, beyond its type."""

    choices: Sequence[str] = ()
    """A menu, or tick boxes if the option is a list."""
    note: str = ""
    placeholder: str = ""
    hidden: bool = False
    entries: Entries | None = None
    file: FileChoice | None = None
    """For an option that is `attachable`."""
    is_condition: bool = False
    """The form builds it from the schema's columns and their domains."""
    description: str = ""
    """In place of the option's own, where that explains a syntax that the form has no need of."""


CONDITION = Hint(is_condition=True, description="A row must meet all of these. A range includes both of its ends.")


class Options(pydantic.BaseModel):
    """A product's typed options. Field titles and descriptions appear on the order form and in the API document."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")

    unmeasured: ClassVar[tuple[str, ...]] = ()
    """The options that only `write` reads, such as a number of rows. Other values of them ask nothing new."""
    wishes: ClassVar[tuple[str, ...]] = ()
    """The options that only an order's last stage serves. Other values of them pay for that stage alone."""
    attachable: ClassVar[tuple[str, ...]] = ()
    """The options that, given as an object, are a whole file. Records then hold its digest and `file_in_words`."""
    error_unit: ClassVar[str] = ""
    """What the product's expected error counts, such as "people", unless it is a share."""

    period: PeriodText = None
    """A product need do nothing about it: it is given the period's schema and rows, as if there were no others."""

    @pydantic.model_serializer(mode="wrap")
    def _with_any_period_last(self, dump: pydantic.SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Nodes that know of no periods refuse the key. A return type would replace the API document's."""
        options = dump(self)
        period = options.pop("period", None)
        return options | {"period": period} if period else options

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _is_no_boolean(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("This cannot be true or false")
        return value

    @classmethod
    def check_schema(cls, schema: Schema) -> None:
        """Raise `InputError`, blaming "product", if no choice of options could work."""

    @classmethod
    def hints(cls, schema: Schema) -> Mapping[str, Hint]:
        return {}

    @classmethod
    def idle(cls, options: Mapping[str, Any]) -> Collection[str]:
        """The options that do nothing beside the others, which pages and mail leave out."""
        return ()

    @classmethod
    def entry_in_words(cls, option: str, entry: str) -> str:
        """One entry of a list, or what an `attachable` option has in place of a file, as pages and mail show it."""
        return entry

    def file_in_words(self, option: str) -> str:
        return "a file"

    def files(self) -> dict[str, Attached]:
        values = {name: getattr(self, name) for name in self.attachable}
        return {name: Attached(to_json(value)) for name, value in values.items() if isinstance(value, dict)}

    def stated(self) -> dict[str, Any]:
        """As JSON that is short enough for any list."""
        files = self.files()
        short = {name: {"sha256": file.sha256, "summary": self.file_in_words(name)} for name, file in files.items()}
        return short | self.model_dump(mode="json", exclude=set(files))

    @classmethod
    def example(cls, schema: Schema) -> dict[str, Any]:
        """A value for each option that has no default, with which the audit and the tests try the product."""
        return {}

    def narrowed(self, schema: Schema) -> Schema:
        """As the product sees it. Narrowing it again changes nothing."""
        return narrowed(schema, self.period)

    def check(self, schema: Schema) -> None:
        """Raise `InputError` if these options cannot work, judging by the public schema alone."""

    def topic(self, schema: Schema) -> Self:
        """What `fit` is given. Orders with one topic share their answers, so override it to spell equal ones alike."""
        fields = type(self).model_fields
        return self.model_copy(update={name: fields[name].default for name in (*self.unmeasured, *self.wishes)})

    def wished(self) -> dict[str, Any]:
        """Those of `wishes` that the buyer has, as JSON."""
        return {name: value for name, value in self.model_dump(mode="json", include=set(self.wishes)).items() if value}


OpenFile = Callable[[str], IO[bytes]]
O = TypeVar("O", bound=Options)  # noqa: E741
M = TypeVar("M")


@dataclass(frozen=True)
class ExpectedError:
    measure: str
    value: float
    explanation: str
    mostly_noise: bool
    """Whether the release would show more of the noise than of the data. Each product has its own rule."""
    interval: tuple[float, float] | None = None
    """Holds the error nine times in ten."""


def percent(share: float) -> str:
    """An expected error in hundredths, with one decimal, or with as many as it takes not to read as none."""
    return (
        f"{100 * share:.1f}"
        if share >= 0.001
        else np.format_float_positional(100 * share, 1, fractional=False, trim="-")
    )


@dataclass(frozen=True)
class Loading:
    """Lines of Python that read `file` into `table` with pandas. They are fixed, so no one's text can become code."""

    file: str
    lines: str


def number_fields(*names: str) -> list[Field]:
    return [Field.model_construct(name=name, type="number") for name in names]


@dataclass(frozen=True)
class _Orderable(Generic[O]):
    options: type[O]

    def parse_options(self, given: Mapping[str, Any], schema: Schema) -> O:
        self.options.check_schema(schema)
        try:
            options = self.options.model_validate(given)
        except pydantic.ValidationError as error:
            known = ", ".join(sorted(self.options.model_fields, key="period".__eq__))
            is_misnamed = any(each["type"] == "extra_forbidden" and len(each["loc"]) == 1 for each in error.errors())
            raise InputError(explain(error) + f" The options are {known}." * is_misnamed, "options") from None
        if options.period:
            try:
                options = options.model_copy(update={"period": canonical(options.period, schema)})
            except InputError as error:
                raise InputError(f"period: {error}", "options") from None
        options.check(options.narrowed(schema))
        return options


@dataclass(frozen=True)
class Derivation(_Orderable[O]):
    """Makes a product from the files of an earlier release. It has no curator, so it costs no budget."""

    derive: Callable[[Path, O, np.random.Generator, Path], None]
    check_order: Callable[[Schema, O], None] = lambda *_: None
    """Raises `InputError` for an order that cannot be made."""

    def __post_init__(self) -> None:
        """It has its source's period, so it takes none, although a product's options may extend its own."""
        keys: dict[str, Any] = {"__annotations__": {"period": ClassVar[None]}, "period": None}
        keys |= {"__doc__": self.options.__doc__, "__module__": self.options.__module__}
        object.__setattr__(self, "options", type(self.options.__name__, (self.options,), keys))


@dataclass(frozen=True)
class Product(_Orderable[O], Generic[O, M]):
    name: str
    title: str
    summary: str
    takes: tuple[Kind, ...]
    fit: Callable[[Curator, Schema, Budget, O, np.random.Generator], M]
    write: Callable[[M, O, np.random.Generator, Path], None]
    expected_error: Callable[[Schema, Budget, int, O], ExpectedError]
    """From the public schema, the budget and the noisy head count."""
    question: str = ""
    """What a buyer wants to know, in their own words. A listing leads from it to the product."""
    error_in_brief: str = "The {measure} is about {value}."
    """An expected error in one line, to compare offers by. A share reads better as `{percent}`."""
    extend: Callable[[Curator, M, Budget, Budget, O, np.random.Generator], M] | None = None
    """Sharpens an earlier model, given what that has cost so far, and then the budget to spend now.

    The result should be about as good as a `fit` with both. Without it, a larger order starts afresh.
    """
    own_share: Callable[[Schema], float] = lambda _: 0
    """The last part of every order's budget, which `extend` spends, and the only one that sees the `wishes`."""
    facts: Callable[[M, O], Mapping[str, Any]] = lambda *_: {}
    """What `release.json` tells in the words of the buyer's own options, which `fit` does not see."""
    tables: Callable[[Schema, Mapping[str, Any]], Mapping[str, Sequence[Field]]] = lambda *_: {}
    """The columns of its CSV and Parquet files, from a release's options. The files' names must be fixed."""
    loading: Loading | None = None
    """By default, the lines to paste read its first table, or `release.json` if it has none."""
    compare_with_raw: Callable[[RawData, Path], Report] | None = None
    """Has no noise, so only `mechanisms.products.comparisons` may read it."""
    charts: Callable[[OpenFile, Schema, Mapping[str, Any]], list[Chart]] | None = None
    """What a listing shows of a release if its provider chooses so, from the release's files and options."""
    makes_up_cut_rows: bool = False
    """Whether the release replaces the rows that bounding a person scales away."""
    derivations: Mapping[str, Derivation[Any]] = field(default_factory=dict)
    """By the name of the earlier release's product."""
    grounded: Callable[[M, Ground], M] | None = None
    """The model for `write`, given what is public about the land. No measurement ever sees that."""
    joint_fit: Callable[[Measurer, Schema, Budget, O, np.random.Generator], M] | None = None
    """`fit` again, if it can do with noisy measurements alone."""
    joint_queries: Rules = field(default_factory=dict)
    """All that `joint_fit` may ask. An owner answers another node no other kind of query."""
    most_bytes: Callable[[Schema, int, O], int] = lambda *_: 0
    """A bound on its files, from the noisy head count, if they can be large."""
    check_order: Callable[[Schema, Budget, int, O], None] = lambda *_: None
    """Raises `InputError` for an order that cannot be made, or would be empty. It sees what `expected_error` sees.

    Unlike `Options.check`, it never runs after the charge, so a new limit here fails no order that was paid for.
    """

    def __post_init__(self) -> None:
        """Callers give the whole data set's facts, and the product judges an order by those of its period."""
        object.__setattr__(self, "expected_error", forecasting_its_period(self.expected_error))
        for name in ("check_order", "most_bytes"):
            object.__setattr__(self, name, seeing_its_period(getattr(self, name)))

    def check_kind(self, schema: Schema) -> None:
        if schema.kind not in self.takes:
            raise InputError(f"{self.name} needs {' or '.join(self.takes)} data, not {schema.kind} data.", "product")

    def parse_options(self, given: Mapping[str, Any], schema: Schema) -> O:
        self.check_kind(schema)
        return super().parse_options(given, schema)

    def in_brief(self, error: ExpectedError) -> str:
        value = np.format_float_positional(error.value, 2, fractional=False, trim="-")
        return self.error_in_brief.format(measure=error.measure, value=value, percent=percent(error.value))

    def loading_for(self, schema: Schema, options: Mapping[str, Any]) -> Loading:
        if self.loading:
            return self.loading
        if file := next(iter(self.tables(schema, options)), None):
            return Loading(file, f'table = pandas.read_{Path(file).suffix[1:]}("{file}")')
        return Loading(MANIFEST, f'table = pandas.read_json("{MANIFEST}", typ="series")')

    def derivation_from(self, source: str) -> Derivation[Any]:
        if source not in self.derivations:
            raise InputError(f"{self.name} cannot be derived from a {source} release.", "product")
        return self.derivations[source]
