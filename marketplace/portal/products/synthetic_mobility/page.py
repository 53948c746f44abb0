"""What the page of a `synthetic-mobility` release says of its size, and of what was not measured."""

from typing import Any

from marketplace.portal.products.files import OwnedFiles
from mechanisms.geo.frame import period_days
from mechanisms.products.synthetic_mobility.product import SizeOptions
from mechanisms.schema.model import Schema


def context(files: OwnedFiles) -> dict[str, Any]:
    written = files.json("model.json")
    model, schema = written["model"], Schema.parse(written["schema"])
    size = SizeOptions.model_validate({name: files.release.options.get(name) for name in SizeOptions.unmeasured})
    return {
        "head_count": model["people"],
        "people": size.people_for(model["people"]),
        "days": len(size.calendar(schema)),
        "period_days": len(period_days(schema)),
        # One area has no flows to measure, and dp-where and the first format have no areas.
        "has_commutes": len(model.get("commute_areas", ())) > 1,
        "has_trips": len(model.get("trip_areas", ())) > 1,
        "is_where": written["method"] == "dp-where",
    }
