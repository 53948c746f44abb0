"""What `stoa gateway` serves."""

import atexit
import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "marketplace.settings")
django.setup()

from marketplace.gateway import callers, counts, live  # noqa: E402
from marketplace.gateway.app import Application  # noqa: E402
from marketplace.gateway.threads import attempt, repeat  # noqa: E402

_gateways, _callers, _tally = live.LiveGateways(), callers.Callers(), counts.Tally()
# A thread each, so that a table which is slow to load does not delay a revocation.
repeat("Reading the gateways' settings", _gateways.refresh, live.REFRESH_SECONDS)
repeat("Reading the gateways' tokens", _callers.refresh, callers.REFRESH_SECONDS)
repeat("Writing the gateways' counts", _tally.write, counts.WRITE_SECONDS)
atexit.register(attempt, "Writing the gateways' last counts", _tally.write)
application = Application(_gateways, _callers, _tally)
