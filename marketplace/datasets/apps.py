from django.apps import AppConfig
from django.db.models.signals import post_migrate, post_save


class Datasets(AppConfig):
    name = "marketplace.datasets"

    def ready(self) -> None:
        from marketplace.datasets import search_index

        post_migrate.connect(search_index.install, self)
        post_save.connect(search_index.follow_dataset, "datasets.Dataset")
        post_save.connect(search_index.follow_provider, "accounts.Organisation")
