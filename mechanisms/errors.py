"""The one error that is meant for users."""

from pydantic import ValidationError


class InputError(ValueError):
    """Bad input. The message names the thing, the cause and the way out; `field` names the input that holds it."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


def explain(error: ValidationError) -> str:
    """Pydantic's findings as sentences, each led by the key that it concerns."""
    sentences = []
    for finding in error.errors():
        place = ".".join(str(part) for part in finding["loc"])
        cause = finding["msg"].removeprefix("Value error, ").rstrip(".")
        if finding["type"] == "extra_forbidden":
            cause = "This is not a known name"
        sentences.append(f"{place}: {cause}." if place else f"{cause}.")
    return " ".join(sentences)
