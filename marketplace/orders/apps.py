from importlib import import_module
from pkgutil import iter_modules

from django.apps import AppConfig, apps


class Orders(AppConfig):
    name = "marketplace.orders"

    def ready(self) -> None:
        """Each file in an app's `kinds` folder registers its own kind of order."""
        for app in apps.get_app_configs():
            for module in iter_modules([f"{app.path}/kinds"]):
                import_module(f"{app.name}.kinds.{module.name}")
