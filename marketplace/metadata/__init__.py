"""The catalogue as DCAT, and releases as Croissant. Both are made on request, and nothing is stored."""
