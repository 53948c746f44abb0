"""A release's `croissant.json`. It is each buyer's own, since it states the licence that their order accepted."""

import hashlib

from marketplace.orders.models import Release, ReleaseFile
from mechanisms.products.registry import find_product
from mechanisms.releases import croissant
from mechanisms.releases.manifest import Manifest


def croissant_of(release: Release, licence: str) -> tuple[ReleaseFile, bytes]:
    """The file's row, which is never saved, and its content."""
    datasets = release.datasets
    publication = croissant.Publication(
        find_product(release.product),
        release.options,
        release.schema,
        titles=[dataset.title for dataset in datasets],
        providers=sorted({dataset.provider.name for dataset in datasets}),
        licence=licence,
        version=release.version.number,
        day=release.created_at.date(),
        keywords=[*dict.fromkeys(tag for dataset in datasets for tag in dataset.tags)],
        notes={column.name: (column.description, column.unit) for column in release.dataset.columns},
    )
    files = [croissant.File(file.name, file.size, file.sha256) for file in release.files.all()]
    content = croissant.describe(publication, Manifest.model_validate(release.manifest), files)
    checksum = hashlib.sha256(content).hexdigest()
    return ReleaseFile(release=release, name=croissant.FILE, size=len(content), sha256=checksum), content
