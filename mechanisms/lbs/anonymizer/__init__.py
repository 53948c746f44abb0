"""The live anonymizer. Its guarantee is k-anonymity towards the location server, not differential privacy."""

from mechanisms.lbs.anonymizer.messages import MAX_K, MAX_NEAREST, MAX_RADIUS, Answer, Ask, Found, Position, Query
from mechanisms.lbs.anonymizer.servers import LocationServer, ServerUnavailable, TableServer
from mechanisms.lbs.anonymizer.service import Anonymizer

__all__ = [
    "MAX_K",
    "MAX_NEAREST",
    "MAX_RADIUS",
    "Anonymizer",
    "Answer",
    "Ask",
    "Found",
    "LocationServer",
    "Position",
    "Query",
    "ServerUnavailable",
    "TableServer",
]
