"""What the numbers of a Stata, SPSS or SAS column stand for, by its display format and its value labels."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mechanisms.ingest.cells.text_table import as_text, name_key
from mechanisms.schema.fields import Field
from mechanisms.schema.number_line import SECONDS_A_DAY

_LABELLED_ROWS, _LABELLED_VALUES = 0.9, 0.75  # less would take a scale with named ends for categories
_NO_ANSWER = re.compile(
    r"\W*(-?\d+\W+)?(.*\bmissing\b.*|(do ?n.?t|do not|does ?n.?t) know.*|dk|refus(ed|al).*|no answer|n/?a|n\.a\."
    r"|iap|niu|(not |in)applicable.*|not (asked|answered|stated|known|ascertained|in universe).*|unknown"
    r"|prefer not to .*|keine angabe|wei(ß|ss) nicht|verweigert|ne sait pas|no sabe.*|no contesta|ns/nc)\W*",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_TRUTHS = frozenset({"true", "false", "yes", "no"})
_1960, _1582 = (int(np.datetime64(day, "s").astype(int)) for day in ("1960-01-01", "1582-10-14"))
_FIRST, _LAST = (int(np.datetime64(day, "s").astype(int)) for day in ("0001-01-01", "9999-12-31T23:59:59"))
_SAS_DAYS = (
    r"(DATE|DAY|DOWNAME|WEEKDAT[EX]|WEEKDAY|WORDDAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON"
    r"|MONNAME|MONTH|QTRR?|YEAR|JULIAN|(E|B|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX))"
)
_SAS_MOMENTS = r"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|(E|B|IS)8601D[NTXZ]|NLDATM[A-Z]*|EURDFDT)"
_CLOCKS = r"(TIME|TIMEAMPM|TOD|HHMM|(E|B|IS)8601T[MZ])"
_TIMES: dict[str, dict[str, tuple[str, float, int]]] = {
    # For each display format: what it shows, the seconds in its unit, and the second at which it is 0.
    "Stata": {
        r"%-?t[cC]_?[Hh][^DdNnYyCJjL]*": ("clock", 0.001, _1960),
        r"%-?t[cC].*": ("moment", 0.001, _1960),
        r"%-?t?d.*": ("day", SECONDS_A_DAY, _1960),
    },
    "SPSS": {
        r"(DATETIME|YMDHMS)[\d.]*": ("moment", 1, _1582),
        r"([AEJS]?DATE|QYR|MOYR|WKYR)[\d.]*": ("day", 1, _1582),
        r"TIME[\d.]*": ("clock", 1, 0),
    },
    "SAS": {
        rf"(?i){_SAS_MOMENTS}[\d.]*": ("moment", 1, _1960),
        rf"(?i){_SAS_DAYS}[\d.]*": ("day", SECONDS_A_DAY, _1960),
        rf"(?i){_CLOCKS}[\d.]*": ("clock", 1, 0),
    },
}
_PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


class Meaning:
    """Under a schema, its field and the file's own header alone decide how a value is read."""

    def __init__(self, stored: pa.Field, maker: str, field: Field | None, is_proposing: bool) -> None:
        shown = stored.metadata[b"format"].decode()
        self._time = next((time for pattern, time in _TIMES[maker].items() if re.fullmatch(pattern, shown)), None)
        period = re.match(r"%-?t([wmqh])", shown)
        self._periods = _PERIODS_A_YEAR[period[1]] if period else 0
        self.holds_text = stored.type == pa.string()
        self._labels = {
            self._text(code): label.strip()
            for code, label in json.loads(stored.metadata[b"labels"])
            if isinstance(code, str) == self.holds_text and label.strip()
        }
        self._field = field
        self._declared = set(map(name_key, (field and field.constraints.enum) or ()))
        self._as_categories = None if is_proposing else bool(field and field.type == "string")

    def read(self, column: pa.Array) -> pa.Array:
        if not self.holds_text and (self._time or self._periods):
            return self._moments(column.cast(pa.float64()).to_numpy(zero_copy_only=False))
        if not self._labels and column.type == pa.float64() and self._field and not self._field.is_category:
            return column
        encoded = column.dictionary_encode()
        codes = as_text(encoded.dictionary) if self.holds_text else _spelt(encoded.dictionary)
        if self._labels:
            at = pc.index_in(codes, pa.array(self._labels, pa.string()))
            if self._as_categories is None:  # only for a proposal, whose schema then settles it
                self._as_categories = _mostly_labelled(np.asarray(at.is_valid()), encoded.indices)
            meanings = pa.array([self._meant(code, label) for code, label in self._labels.items()], pa.string())
            codes = pc.coalesce(meanings.take(at), codes)
        return pa.DictionaryArray.from_arrays(encoded.indices, codes)

    def _text(self, code: str | float) -> str:
        return code.strip() if isinstance(code, str) else str(_spelt(pa.array([code], pa.float64()))[0].as_py())

    def _meant(self, code: str, label: str) -> str:
        if name_key(label) in self._declared:
            return label
        if name_key(code) in self._declared:
            return code
        if self._as_categories or _NUMBER.fullmatch(label):
            return label
        if self._field and self._field.type == "boolean" and label.lower() in _TRUTHS:
            return label
        return "" if _NO_ANSWER.fullmatch(label) else code

    def _moments(self, numbers: np.ndarray) -> pa.Array:
        """One outside the calendar is missing."""
        numbers = np.where(np.abs(numbers) < 1e16, numbers, np.nan)
        if self._time:
            shown, unit, origin = self._time
            seconds = np.floor(np.round(numbers * unit, 3)) + origin
        else:
            shown, seconds = "day", _period_starts(numbers, self._periods)
        known = (seconds >= _FIRST) & (seconds <= _LAST)
        moments = pa.array(np.where(known, seconds, 0).astype(np.int64), pa.timestamp("s"), mask=~known)
        return moments.cast({"day": pa.date32(), "clock": pa.time32("s"), "moment": moments.type}[shown])


def _spelt(numbers: pa.Array) -> pa.Array:
    """Whole numbers with all their digits, since ids and codes are stored as floats."""
    wide = numbers.cast(pa.float64())
    is_whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**62))
    return pc.coalesce(pc.if_else(is_whole, wide, None).cast(pa.int64()).cast(pa.string()), numbers.cast(pa.string()))


def _mostly_labelled(is_labelled: np.ndarray, indices: pa.Array) -> bool:
    uses = np.bincount(np.asarray(indices.drop_null()), minlength=len(is_labelled))
    of_rows = uses[is_labelled].sum() >= _LABELLED_ROWS * uses.sum()
    return bool(of_rows and is_labelled.sum() >= _LABELLED_VALUES * len(is_labelled))


def _period_starts(numbers: np.ndarray, a_year: int) -> np.ndarray:
    """Stata counts weeks, months, quarters and halves from 1960, and starts its first week on each 1 January."""
    known = np.abs(numbers) < 10**6
    years, part = np.divmod(np.where(known, numbers, 0).astype(np.int64), a_year)
    months = np.datetime64("1960-01") + 12 * years + part * (12 // a_year)
    days = months.astype("datetime64[D]") + (7 * part if a_year == _PERIODS_A_YEAR["w"] else 0)
    return np.where(known, days.astype(np.int64) * SECONDS_A_DAY, np.nan)
