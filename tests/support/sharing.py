"""One version's kept stages in memory, so that orders can share them with no node."""

from dataclasses import dataclass, field
from decimal import Decimal

from mechanisms.privacy.budget import Budget, Terms
from mechanisms.privacy.journal import MemoryJournal, Replay
from mechanisms.releases.running import Guarantee, Stage, release_stages
from mechanisms.releases.stages import plan
from tests.support.noise_sources import SeededNoise


@dataclass(frozen=True)
class Kept:
    units: int
    wishes: dict
    seed: int
    replay: Replay
    can_continue: bool


@dataclass
class Shelf:
    mapper: object
    delta: float = 1e-9
    seed: int = 0
    people: int | None = None
    charged: int = 0
    runs: dict = field(default_factory=dict)
    orders: int = 0

    def cost(self, epsilon):
        return Terms(self.delta).cost(Decimal(str(epsilon)))

    def order(self, product, epsilon, out, fresh=False, **options):
        """Writes the release to `out`, and gives its plan."""
        chosen = product.parse_options(options, self.mapper.schema)
        planned, stages = self.staged(product, epsilon, chosen, fresh)
        guarantee = Guarantee(Decimal(str(epsilon)), self.delta, self.cost(epsilon), people=self.people)
        release_stages(product, chosen, self.mapper, guarantee, stages, out, {}, SeededNoise(self._order_seed))
        return planned

    def staged(self, product, epsilon, chosen, fresh=False):
        """Charges for an order, and gives its plan and its stages, which must be run before the next order's."""
        schema, budget, journal = self.mapper.schema, self.cost(epsilon), MemoryJournal()
        runs = self.runs.setdefault((product.name, chosen.topic(chosen.narrowed(schema)).model_dump_json()), [])
        planned = plan(() if fresh else runs, budget, product.own_share(schema), chosen.wished())
        self.orders += 1
        seed, replay, run = self._order_seed, Replay(journal), list(planned.shared)
        stages = [Stage(Budget(budget.currency, each.units), each.replay, each.seed, each.wishes) for each in run]
        for at, new in enumerate(planned.new):
            stages.append(Stage(Budget(budget.currency, new.units), journal, seed + at, new.wishes))
            run = [*run, Kept(new.units, new.wishes, seed + at, replay, bool(product.extend))]
            runs.append(run)
        self.charged += planned.new_units
        return planned, stages

    @property
    def _order_seed(self):
        return 1000 * self.seed + 10 * self.orders
