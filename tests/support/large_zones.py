"""Two round zones over the towers of `call_records`, with as many vertices as a real file of districts."""

import shapely

CENTRES = {"Harbour": (-74.37, 40.27), "Old <b>Town</b>": (-74.57, 40.47)}
SUMMARY = "2 zones: Harbour and Old <b>Town</b>"


def zones(vertices=120_000, radius=0.1):
    """By default it takes more than 4 MiB as JSON."""
    shapes = {name: shapely.Point(at).buffer(radius, vertices // 8) for name, at in CENTRES.items()}
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shapely.geometry.mapping(shape)}
        for name, shape in shapes.items()
    ]
    return {"type": "FeatureCollection", "features": features}
