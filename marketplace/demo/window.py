"""What the demo's provider says about the listings that it shows to visitors. The city is not one of them."""

from typing import Any


def _public(tags: str, update_frequency: str, **columns: tuple[str, str]) -> dict[str, Any]:
    notes = {name: {"description": description, "unit": unit} for name, (description, unit) in columns.items()}
    return {"public": True, "tags": tags, "update_frequency": update_frequency, "columns": notes}


SUBSCRIBERS = _public(
    "customers, subscriptions, churn",
    "never",
    age=("The subscriber's age", "years"),
    region=("Where they live", ""),
    plan=("Their latest plan", ""),
    joined=("The day on which they signed up", ""),
    monthly_spend=("What they pay in a usual month", "euros"),
    left=("Whether they have cancelled", ""),
)
TAXI_RIDES = _public(
    "transport, taxis",
    "never",
    rider=("The passenger", ""),
    start=("When they were picked up", ""),
    from_latitude=("Where they were picked up", "degrees north"),
    from_longitude=("Where they were picked up", "degrees east"),
    end=("When they were set down", ""),
    to_latitude=("Where they were set down", "degrees north"),
    to_longitude=("Where they were set down", "degrees east"),
)
SALES = _public(
    "customers, retail",
    "monthly",
    customer=("The holder of a loyalty card", ""),
    day=("The day of the purchase", ""),
    department=("Where in the shop it was made", ""),
    amount=("The price paid, with tax", "euros"),
)
