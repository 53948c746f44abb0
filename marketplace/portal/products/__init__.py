"""A release's picture. A product's folder here has `page.html`, and may have `page.py` and `static/`."""
