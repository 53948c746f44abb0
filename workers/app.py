"""The Celery app. Every worker also sweeps, so there is no beat process."""

import os

import django
from celery.signals import task_prerun
from django.apps import apps
from django.db import close_old_connections

from marketplace.core.scratch import keep_temporary_files_in_reach
from marketplace.jobs import broker

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "marketplace.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # they would load the whole web site into each worker
if not apps.ready:
    django.setup()
task_prerun.connect(keep_temporary_files_in_reach)
# Celery does this only in forked processes. A spawned one would keep a connection that a database's restart has cut.
task_prerun.connect(close_old_connections)

app = broker.celery_app(include=["workers.tasks"])
app.conf.update(
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_enable_remote_control=False,
    worker_pool_start_method="spawn",  # numerical libraries' threads do not survive a fork
    worker_proc_alive_timeout=120,  # on a busy machine, a process takes longer to load than the usual 4 seconds
    worker_prefetch_multiplier=1,
)
