"""What nodes send each other."""

from pydantic import BaseModel, ConfigDict, field_validator

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_ANSWER_BYTES = 32 * 2**20


class Message(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _is_storable(cls, value: object) -> object:
        if isinstance(value, str) and "\0" in value:
            raise ValueError("Text may not hold a null character")
        return value
