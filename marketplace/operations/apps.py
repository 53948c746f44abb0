from django.apps import AppConfig


class Operations(AppConfig):
    name = "marketplace.operations"
    label = "oversight"  # its tables and migrations are stored under this name
