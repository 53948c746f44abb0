from django.apps import AppConfig


class Peers(AppConfig):
    name = "marketplace.federation.peers"
    label = "federation"  # its tables and migrations are stored under this name
