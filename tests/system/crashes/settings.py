"""A node whose processes can be stopped at any step."""

from marketplace.settings import *  # noqa: F403

INSTALLED_APPS += ["tests.system.crashes.hooks.Hooks"]  # noqa: F405
FILE_UPLOAD_MAX_MEMORY_SIZE = 0  # a small file then goes through a temporary one, as a large one does
