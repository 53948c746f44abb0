"""Carrying a request out once, however often it is sent. `portal/resends.py` and `api/resends.py` name the request.

Claim it, act, and then finish or release the claim. In one transaction, that is exactly once. Outside one, for work
too long to hold a lock, it is at most once: a crash leaves the claim open, and a resend is told so.
"""

import hashlib
import json
import time
from datetime import timedelta
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from marketplace.accounts.models import Submission
from marketplace.core.errors import Conflict

PATIENCE = timedelta(seconds=10)  # a resend waits this long for the first, and keeps a web thread meanwhile
_POLL_SECONDS = 0.05


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def contents(files: "MultiValueDict[str, UploadedFile]") -> dict[str, list[str]]:
    """A corrected file often keeps its name and its size."""
    return {field: [_checksum(file) for file in each] for field, each in files.lists()}


def _checksum(file: UploadedFile) -> str:
    file.seek(0)
    checksum = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    return checksum


def claim(key: str, request: str) -> Any:
    """None if the caller is the first, and must act. Otherwise the first's outcome. The unique key is the guard."""
    while True:
        first, is_new = Submission.objects.get_or_create(key=key, defaults={"request": request})
        if is_new:
            return None
        if first.request != request:
            raise Conflict("This Idempotency-Key was used for a different request. Send a new key.")
        if first.outcome is not None:
            return first.outcome
        if timezone.now() - first.created_at >= PATIENCE:
            raise Conflict(
                "This form was already sent, and is still under way or broke off. "
                "Look whether it took effect. If it did not, open the form afresh and send it again."
            )
        time.sleep(_POLL_SECONDS)


def is_claimed(key: str) -> bool:
    return Submission.objects.filter(key=key).exists()


def finish(key: str, outcome: object) -> None:
    Submission.objects.filter(key=key).update(outcome=outcome)


def release(key: str) -> None:
    """It was refused, so it may be sent again."""
    Submission.objects.filter(key=key).delete()
