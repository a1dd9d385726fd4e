"""Operations on files and counters."""

from itertools import count
from typing import Any

from memline.client.calls import Plan, ask, drain, given, space_path, uploads, write_key
from memline.domain import limits
from memline.domain.errors import ConflictError, InvalidInputError, NotFoundError, UnavailableError
from memline.wire.fields import check_name
from memline.wire.files import (
    AppendFileRequest,
    Counter,
    DeletedFiles,
    DeleteFilesRequest,
    FileContent,
    FileInfo,
    FilePage,
    IncrementRequest,
    KeyOrder,
    ListFilesRequest,
    PutFileRequest,
    ReadFileRequest,
    Written,
)
from memline.wire.problems import validate

_READ_ATTEMPTS = 5


def put(
    space: str, key: str, content: bytes, *, if_absent: bool = False, idempotency_key: str | None = None
) -> Plan[bool]:
    """Create or replace a file of any length, all at once. Return False if `if_absent` found one there."""
    fields = {"key": key, "if_absent": if_absent}
    try:
        yield from _write(PutFileRequest, "PUT", space_path(space, "/files"), content, fields, idempotency_key)
    except ConflictError as error:
        if error.code != "file_exists":
            raise
        return False
    return True


def append(space: str, key: str, content: bytes, *, idempotency_key: str | None = None) -> Plan[int]:
    """Append to a file, creating it if need be. Return the offset of the content's first byte."""
    path = space_path(space, "/files/append")
    return (yield from _write(AppendFileRequest, "POST", path, content, {"key": key}, idempotency_key)).offset


def _write(
    kind: type[AppendFileRequest], method: str, path: str, content: bytes, fields: dict[str, Any], key: str | None
) -> Plan[Written]:
    if not isinstance(content, bytes | bytearray):
        raise InvalidInputError(f"must be bytes, not {type(content).__name__}", field="content")
    size, key = limits.FILE_PART_BYTES, write_key(key)
    parts = [bytes(content[start : start + size]) for start in range(0, len(content) or 1, size)]
    for number, (part, upload) in enumerate(uploads(parts, key)):
        request = validate(kind, {**fields, "content_base64": part, **upload})
        answer = yield from ask(Written, method, path, request, once=write_key(key, number))
    return answer


def get(space: str, key: str, *, start: int = 0, end: int | None = None) -> Plan[bytes | None]:
    """Return a file, or its bytes from `start` up to `end`, clamped. None means that there is no such file."""
    path = space_path(space, "/files/content")
    validate(ReadFileRequest, {"key": key, "start": start, "end": end})
    for _ in range(_READ_ATTEMPTS):
        try:
            parts = [(yield from ask(FileContent, "GET", path, key=key, start=start, end=end))]
            stop = parts[0].size if end is None else min(end, parts[0].size)
            while parts[-1].next is not None and parts[-1].etag == parts[0].etag:
                parts.append((yield from ask(FileContent, "GET", path, key=key, start=parts[-1].next, end=stop)))
        except NotFoundError as error:
            if error.field != "key":  # A wrong URL must not pass for a missing file.
                raise
            return None
        if parts[-1].etag == parts[0].etag:
            return b"".join(part.content_base64 for part in parts)
    raise UnavailableError("the file keeps being replaced while it is read", code="contention")


def list_files(
    space: str, prefix: str = "", *, order: KeyOrder = "key", after: str | None = None, limit: int | None = None
) -> Plan[list[FileInfo]]:
    """Return the files whose keys start with a prefix, in order: all, or up to `limit` past the key `after`."""
    options = given(prefix=prefix or None, order=order, after=after, limit=limit and min(limit, limits.PAGE))
    validate(ListFilesRequest, options)
    files: list[FileInfo] = []
    cursor = None
    while True:
        page = yield from ask(FilePage, "GET", space_path(space, "/files"), **options, cursor=cursor)
        files += page.files
        if (cursor := page.next) is None or (limit and len(files) >= limit):
            return files[:limit]


def children(space: str, prefix: str = "", *, delimiter: str = "/") -> Plan[list[str]]:
    """Return the sorted names just below a prefix. That of a folder ends in the delimiter."""
    options = given(prefix=prefix or None, delimiter=delimiter)
    validate(ListFilesRequest, options)
    pages = yield from drain(FilePage, space_path(space, "/files"), **options)
    return sorted(key[len(prefix) :] for page in pages for key in [*(file.key for file in page.files), *page.prefixes])


def delete(space: str, key: str, *, idempotency_key: str | None = None) -> Plan[bool]:
    """Delete a file, and return whether it existed."""
    return bool((yield from _delete(space, {"key": key}, write_key(idempotency_key))))


def delete_prefix(space: str, prefix: str, *, idempotency_key: str | None = None) -> Plan[int]:
    """Delete every file whose key starts with a prefix, which must not be empty. Return how many there were."""
    return (yield from _delete(space, {"prefix": prefix}, write_key(idempotency_key)))


def _delete(space: str, selector: dict[str, str], key: str) -> Plan[int]:
    request, deleted = validate(DeleteFilesRequest, selector), 0
    for number in count():
        answer = yield from ask(
            DeletedFiles, "POST", space_path(space, "/files/delete"), request, once=write_key(key, number)
        )
        deleted += answer.deleted
        if not answer.more:
            break
    return deleted


def _counter_path(space: str, name: str) -> str:
    return space_path(space, f"/counters/{check_name(name, 'counter')}")


def counter(space: str, name: str) -> Plan[int]:
    """Return a counter's value. One that was never incremented is 0."""
    return (yield from ask(Counter, "GET", _counter_path(space, name))).value


def increment(space: str, name: str, by: int = 1, *, idempotency_key: str | None = None) -> Plan[int]:
    """Add to a counter atomically, and return its new value."""
    request = validate(IncrementRequest, {"by": by})
    return (yield from ask(Counter, "POST", _counter_path(space, name), request, once=write_key(idempotency_key))).value
