"""Sending part of a file, so that a broken download can go on (RFC 9110, section 14)."""

import re
from collections.abc import Iterator

from django.core.files import File
from django.http import FileResponse, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from marketplace.core.problems import problem
from marketplace.orders.models import ReleaseFile

RANGE = OpenApiParameter(
    "Range", str, OpenApiParameter.HEADER, description="One range, such as `bytes=1024-`. The answer is then 206."
)
_ONE_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})", re.IGNORECASE)


def send(request: Request, stored: ReleaseFile, content: File) -> HttpResponseBase:
    tag = f'"{stored.sha256}"'
    is_same_file = request.headers.get("If-Range", tag) == tag
    part = _part(request.headers.get("Range", ""), stored.size) if is_same_file else None
    if part is not None and not part:
        content.close()
        cause = f"The file has {stored.size:,} bytes, and none of them is in this Range."
        return problem(416, cause, {"Content-Range": f"bytes */{stored.size}"})
    headers = {"Accept-Ranges": "bytes", "ETag": tag}
    response = FileResponse(content, as_attachment=True, filename=stored.name, headers=headers)
    if part:
        response.status_code, response.streaming_content = 206, _chunks(content, part)
        response["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{stored.size}"
        response["Content-Length"] = len(part)
    return response


def _part(header: str, size: int) -> range | None:
    """None for the whole file, which is the answer to several ranges or to a malformed one."""
    if not (found := _ONE_RANGE.fullmatch(header)):
        return None
    first, last = found.groups()
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if not last:
        return range(int(first), size)
    return range(int(first), min(int(last) + 1, size)) if int(first) <= int(last) else None


def _chunks(content: File, part: range) -> Iterator[bytes]:
    content.seek(part.start)
    for start in part[:: File.DEFAULT_CHUNK_SIZE]:
        yield content.read(min(File.DEFAULT_CHUNK_SIZE, part.stop - start))
