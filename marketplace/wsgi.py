import os

from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application
from django.urls import reverse

from marketplace.core.scratch import keep_temporary_files_in_reach
from mechanisms.products.registry import load_products

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "marketplace.settings")
application = get_wsgi_application()
request_started.connect(keep_temporary_files_in_reach)
# These load every view and product once, before the server forks, and not in a first request.
reverse("portal:catalogue")
load_products()
