"""Each worker runs the chores that call peers, apart from the sweeper."""

import threading
from typing import Any

from celery.signals import worker_ready

from marketplace.federation.peers import schedule
from marketplace.federation.peers.harvest import harvest_if_due
from marketplace.federation.remote.home import follow_orders
from marketplace.federation.remote.offers import follow_offers
from marketplace.federation.remote.owner import expire_forsaken, reject_revoked

CHORES: list[schedule.Chore] = [harvest_if_due, follow_offers, follow_orders, reject_revoked, expire_forsaken]


@worker_ready.connect
def start(**_: Any) -> None:
    threading.Thread(target=schedule.run_forever, args=(CHORES,), name="peers", daemon=True).start()
