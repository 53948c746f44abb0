"""What the asking node and an owner say about a part that is held and approved."""

from uuid import UUID

from pydantic import Field

from marketplace.federation.peers.messages import Message
from mechanisms.joint.steps import Step, StepAnswer

CONFIRM, ASK = "joint/confirm", "joint/step"


class Confirm(Message):
    def oldest_receiver(self) -> int:
        return 5  # an earlier owner would refuse a query, and only after the others were charged

    order: UUID
    join_key: str = Field(max_length=64)


class Confirmed(Message):
    pass


class Ask(Message):
    order: UUID
    step: Step


class Reply(Message):
    answer: StepAnswer | None
    """None while a worker has yet to answer. Ask again."""
