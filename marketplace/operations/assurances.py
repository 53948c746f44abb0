"""The guarantee and its limits in plain words, for the assessment and the registry's record alike."""

from marketplace.datasets.models import Dataset
from marketplace.gateway.models import Gateway
from mechanisms.schema.model import Schema

TRUSTED = (
    "The node's operator, and anyone who can read its storage, memory or backups, can read the raw data, which is "
    "stored unencrypted."
)
_NOT_COVERED = (
    TRUSTED,
    "Releases are meant to show facts about groups, and such a fact says something of each member of the group.",
    "Someone who appears under two ids or on two ledgers is taken for two people, and their losses add up. The same "
    "goes for a household.",
    "Titles, descriptions, the names and types of columns, and declared domains are published as they are.",
    "The provider's own choices after looking at the data, such as which columns to list, are not hidden. Neither are "
    "results of “stoa try” that it has shared.",
    "How long a run takes depends on the data, mostly on its size, and a buyer can time it.",
    "An erasure does not reach releases that were already sold, other data sets, the provider's own files or backups.",
    "A purpose is the buyer's own statement. Stoa cannot check it, or control what is done with a downloaded file.",
)


def person(schema: Schema) -> str:
    if not schema.person:
        return "No column names the person, so each row counts as one. Anyone with several rows is less protected."
    most = schema.privacy.max_rows_per_person if not schema.mobility else None
    kept = f" Of each person's rows, no more than {most:,} are kept." if most else ""
    return f"All rows with the same value of “{schema.person}” are one person. No release holds these values.{kept}"


def guarantee(dataset: Dataset) -> str:
    ledger = dataset.ledger
    return (
        "Leaving out any one person, with all their rows, changes the odds of what buyers see by a limited factor. "
        "This holds even if all buyers pool everything that they ever buy, of every version. In exact terms it is "
        f"differential privacy with ε = {ledger.highest_epsilon_cap.normalize():f} and δ = {ledger.delta:g}. "
        "A smaller ε protects more. Stoa takes no order that would pass the cap, and raising it needs an admin's "
        "recorded consent."
    )


def not_covered(dataset: Dataset) -> list[str]:
    limits = [*_NOT_COVERED]
    if dataset.require_schema().mobility:
        limits.append("Any places, towers and outline that the provider made public are published as they are.")
    if Gateway.objects.filter(dataset=dataset).exists():
        limits.append("This data set has a location gateway, which gives only k-anonymity.")
    return limits
