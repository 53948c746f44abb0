"""Telling a server that is down, which waiting can mend, from a fault."""

import logging
import sqlite3
from dataclasses import dataclass

import botocore.exceptions
import psycopg
from django import db

RETRY_AFTER = {"Retry-After": "10"}

# A lost connection, too many connections, and a server that is stopping, has crashed or is starting.
_POSTGRES_STATES = ("08", "53300", "57P01", "57P02", "57P03")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outage:
    server: str
    settings: str
    cause: str
    """The driver's words. They name private addresses, so they are for the operator alone."""

    @property
    def for_users(self) -> str:
        return f"The market cannot reach its {self.server}. Try again shortly, and tell the operator if this lasts."

    @property
    def for_the_operator(self) -> str:
        return f"Stoa cannot reach its {self.server}: {self.cause}. Start it, or correct {self.settings}."

    def log(self) -> None:
        log.error("%s", self.for_the_operator)


def outage_behind(error: BaseException | None) -> Outage | None:
    match error:
        case db.OperationalError(__cause__=psycopg.Error(sqlstate=state)):
            # An error has no state when no server answered.
            if state is None or state.startswith(_POSTGRES_STATES):
                return Outage("database", "STOA_DATABASE_URL", _first_line(error))
        case db.OperationalError(__cause__=sqlite3.Error(sqlite_errorcode=sqlite3.SQLITE_CANTOPEN)):
            return Outage("database", "STOA_DATABASE_URL", _first_line(error))
        case botocore.exceptions.ConnectionError() | botocore.exceptions.HTTPClientError():
            return _of_storage(type(error).__name__)  # its message has a file's key, which may name an upload
        case botocore.exceptions.ClientError(response={"ResponseMetadata": {"HTTPStatusCode": status}}):
            if status >= 500:
                return _of_storage(f"it answered with status {status}")
    return None


def _of_storage(cause: str) -> Outage:
    return Outage("file storage", "STOA_STORAGE_ENDPOINT", cause)


def _first_line(error: BaseException) -> str:
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")
