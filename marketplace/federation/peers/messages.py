"""What nodes send each other."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, field_validator

PROTOCOL = 6
"""Raise it when an earlier node could no longer follow, and say so on each message that needs the new one."""
MAX_MESSAGE_BYTES = 4 * 2**20
MAX_ANSWER_BYTES = 32 * 2**20


class Message(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    oldest_sender: ClassVar[int] = 1
    """The earliest protocol whose nodes can read the answer."""
    added_in: ClassVar[dict[str, int]] = {}
    """The protocol that brought each later field of an answer. An earlier node would refuse it, and is sent none."""
    most_bytes: ClassVar[int] = MAX_MESSAGE_BYTES

    def oldest_receiver(self) -> int:
        """The earliest protocol whose nodes can do what it leads to."""
        return 1

    @field_validator("*")
    @classmethod
    def _is_storable(cls, value: object) -> object:
        if isinstance(value, str) and "\0" in value:
            raise ValueError("Text may not hold a null character")
        return value
