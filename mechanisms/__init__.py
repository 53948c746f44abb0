"""The privacy library. It imports neither Django nor Celery."""
