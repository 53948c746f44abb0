"""What `stoa gateway` serves."""

import os
import threading

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "marketplace.settings")
django.setup()

from marketplace.gateway.app import Application  # noqa: E402
from marketplace.gateway.live import LiveGateways  # noqa: E402

_gateways = LiveGateways()
threading.Thread(target=_gateways.follow_settings, name="settings", daemon=True).start()
application = Application(_gateways)
