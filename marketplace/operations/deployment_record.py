"""A data set as a draft record for OpenDP's registry of deployments.

It follows `schemas/deployments-schema.yaml` of opendp/deployments-registry-data at commit e97625e. A record is meant to
be published, so it holds only what a listing shows: no buyer, purpose, erasure or exact figure.
"""

import re
from typing import Any

from marketplace.accounts.models import User
from marketplace.datasets.models import Dataset
from marketplace.operations import assurances
from marketplace.operations.assessment import require_assessable
from mechanisms.schema.model import Schema

_MARKUP = re.compile(r"[\\`*_\[\]<>&$#|~{}]")


def record_of(by: User, dataset: Dataset) -> dict[str, Any]:
    schema, provider = require_assessable(by, dataset), _text(dataset.provider.name)
    deployment = {
        "name": _text(dataset.title),
        "data_curator": provider,
        "description": _text(dataset.description) or "Releases of one data set, made to order on a Stoa marketplace.",
        "intended_use": f"Buyers order releases under this licence: {_text(dataset.licence)}",
        "data_product_type": "Dataset",
        "data_product_region": "Not stated",
        "publication_date": dataset.versions.earliest("number").created_at.date().isoformat(),
        "dp_flavor": _flavor(dataset, schema),
        "privacy_loss": _loss(dataset, schema),
        "model": _model(dataset),
        "accounting": _accounting(dataset),
        "implementation": _implementation(dataset),
        "additional_information": "Not covered:\n\n" + "\n".join(f"- {x}" for x in assurances.not_covered(dataset)),
    }
    return {"status": "Draft", "registry_authors": [provider], "tier": 3, "deployment": deployment}


def _text(typed: str) -> str:
    """The registry shows each string as Markdown with LaTeX, where a character's number is only ever that character."""
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", " ".join(typed.split()))


def _flavor(dataset: Dataset, schema: Schema) -> dict[str, str]:
    declared = schema.privacy.declared
    which = "any that the provider declared" if declared is None else _text(", ".join(declared)) or "no column"
    return {
        # Not zCDP alone: finding categories spends a part of δ.
        "name": "Approximate DP" if dataset.ledger.delta else "Pure DP",
        "data_domain": f"Tables with the columns {_text(', '.join(field.name for field in schema.fields))}.",
        "unprotected_quantities": f"The listing's words, the columns' names and types, and the domains of: {which}.",
    }


def _loss(dataset: Dataset, schema: Schema) -> dict[str, Any]:
    ledger = dataset.ledger
    return {
        "privacy_unit": "Person",
        "privacy_unit_description": "Adjacent data sets differ by adding or removing one person with all their rows. "
        + _text(assurances.person(schema)),
        "privacy_parameters": {"epsilon": float(ledger.highest_epsilon_cap), "delta": ledger.delta},
        "privacy_parameters_description": assurances.guarantee(dataset),
    }


def _model(dataset: Dataset) -> dict[str, Any]:
    return {
        "model_name": "Central",
        "actors": f"The provider and the operator are trusted. {assurances.TRUSTED} Buyers and peers are not trusted.",
        "is_many_release": True,
        "is_many_release_description": "One lifetime budget covers all releases and versions, and is never refreshed.",
        "is_dynamic": dataset.versions.filter(only_widens=False).count() > 1 or dataset.pace is not None,
        "is_interactive": True,
        "is_interactive_description": "A buyer chooses a product, its options and its ε. All buyers draw on one "
        f"budget, so they may collude. One organisation may use {(dataset.buyer_share * 100).normalize():f}% of it.",
    }


def _accounting(dataset: Dataset) -> dict[str, str]:
    in_rho = (
        "Charges add up in zero-concentrated DP, which is converted to ε by the bound of Canonne, Kamath and Steinke "
        "(2020). A part of δ is set aside for finding categories."
    )
    return {
        "post_processing": "Models, made-up rows and intervals come from noisy answers alone. Reselling a release, "
        "or deriving from it, reads no raw row.",
        "composition": in_rho if dataset.ledger.delta else "Charges in ε add up, by sequential composition.",
    }


def _implementation(dataset: Dataset) -> dict[str, str]:
    noise = "discrete Gaussian noise and the exponential mechanism"
    if not dataset.ledger.delta:
        noise = "discrete Laplace noise and permute-and-flip"
    return {
        "pre_processing_eda_hyperparameter_tuning": "Each row is read by a schema that the provider confirmed after "
        "seeing the data, which no budget pays for. The head count, undeclared domains and bounds on a person's "
        "contribution are found with noise, and charged to the budget.",
        "mechanisms": f"Stoa bounds each person's contribution in integers, and uses {noise} from OpenDP's exact "
        "samplers. Each charge buys one draw, which a retry replays.",
        "justification": "The provider chose the cap, within the ceiling that the marketplace's admins set.",
    }
