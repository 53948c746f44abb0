"""Owners of a joint release in one process, each with its own partitions and journal."""

from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import mkdtemp

from mechanisms.ingest.partitioning import ingest
from mechanisms.joint.running import Owner, make_joint_release
from mechanisms.joint.steps import Step, answer_step
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import Journal, MemoryJournal
from mechanisms.privacy.mapping import Mapper, ThreadMapper
from mechanisms.privacy.noise import NoiseSource
from mechanisms.releases.running import Guarantee


@dataclass
class LocalOwner:
    mapper: Mapper
    guarantee: Guarantee
    source: NoiseSource | None = None
    journal: Journal = field(default_factory=MemoryJournal)

    def answer(self, step, product):
        sent = Step.model_validate_json(step.model_dump_json())
        return answer_step(sent, product, self.mapper, self.guarantee.budget, self.journal, self.source)


def guarantee(epsilon, delta=1e-9):
    return Guarantee(Decimal(epsilon), delta, Terms(delta).cost(Decimal(epsilon)))


def stored(file, schema, folder):
    return ThreadMapper.over_files(schema.public(), ingest(file, schema, Path(mkdtemp(dir=folder))).partitions)


def release_jointly(product, options, owners, out, seed=0):
    schema = owners[0].mapper.schema
    named = [Owner({"title": f"Part {number}"}, owner.guarantee) for number, owner in enumerate(owners, start=1)]

    def ask(step):
        return [owner.answer(step, product) for owner in owners]

    make_joint_release(product, product.parse_options(options, schema), schema, named, ask, seed, out, {})
