"""Making a peer's files safe to open. An honest owner's pass byte for byte, since it writes them by the same rules."""

from pathlib import Path
from xml.parsers import expat

from mechanisms.schema.formulas import make_csv_inert

_DATA = (".json", ".geojson", ".parquet", ".onnx")
_SHAPES = {"svg", "g", "title", "desc", "text", "tspan", "rect", "path", "line", "polyline", "polygon", "circle"}


def screen(file: Path) -> None:
    """Raises `ValueError`, with the cause, for a file that cannot be made safe."""
    if file.suffix == ".csv":
        make_csv_inert(file)
    elif file.suffix == ".svg":
        _check_picture(file)
    elif file.suffix not in _DATA:
        raise ValueError("is a kind of file that no product makes")


def _check_picture(file: Path) -> None:
    """A browser runs the scripts in a picture that is opened from a disk."""

    def refuse(*_: object) -> None:
        raise ValueError("holds more than shapes and text")

    def check(tag: str, attributes: dict[str, str]) -> None:
        if tag not in _SHAPES or any(name.lower().startswith("on") for name in attributes):
            refuse()

    parser = expat.ParserCreate()
    parser.StartElementHandler = check
    parser.StartDoctypeDeclHandler = parser.ProcessingInstructionHandler = refuse
    try:
        with file.open("rb") as content:
            parser.ParseFile(content)
    except (expat.ExpatError, LookupError):
        raise ValueError("is not a picture") from None
