"""Files: bytes under a key, of any length."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel

from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.errors import ConflictError, NotFoundError
from memline.domain.time import from_micros
from memline.ports import Ports
from memline.ports.store import Delete, Item, Put, Store, Write, get_one, revision_of
from memline.service.cursors import from_cursor, to_cursor
from memline.service.storage.idempotency import STEP_WRITES, Ledger, Progress, Step
from memline.service.storage.keys import Kind, Scope
from memline.service.storage.logs import (
    Label,
    clear_soon,
    join,
    let_go,
    new_strand,
    piece_key,
    put_piece,
    read_pieces,
    stage,
)
from memline.service.storage.spaces import Space, open_space
from memline.service.storage.transactions import uncontended
from memline.wire.files import (
    AppendFileRequest,
    DeletedFiles,
    DeleteFilesRequest,
    FileContent,
    FileInfo,
    FilePage,
    ListFilesRequest,
    PutFileRequest,
    ReadFileRequest,
    Written,
)

_PIECE_BYTES = 256 * limits.KIB
_PIECES_PER_READ = 5000
_DELETED_AT_ONCE = STEP_WRITES // 2
_DELETED_PER_CALL = 1000
_LAST_CHARACTER = "\U0010ffff"


class File(BaseModel):
    strand: str
    size: int = 0
    updated_at: int = 0

    @classmethod
    def of(cls, item: Item) -> "File":
        return cls.model_validate_json(item.body)


def write_file(ports: Ports, space: Space, request: AppendFileRequest, ledger: Ledger) -> Written:
    """Replace the file if the request is a put, and otherwise append to it. Either creates it."""
    content, upload = request.content_base64, request.upload

    def step() -> Step:
        scope = open_space(ports.store, space, lambda current: current.created(ledger.at)).scope
        key, now = scope.key(Kind.FILE, request.key), ports.clock.now()
        item = get_one(ports.store, key)
        if item and isinstance(request, PutFileRequest) and request.if_absent:
            raise ConflictError("a file with this key exists", code="file_exists", field="key")
        old = File.of(item) if item else None
        staged, length = upload and digest(request.key, upload.id)[:16], len(content) + (upload.offset if upload else 0)
        if upload and staged:
            stage_bytes(ports, scope, staged, upload.offset, content)
            if not upload.last:
                return [], {"offset": upload.offset, "size": length, "staged": True, "released": []}
        file = File(strand=staged or new_strand()) if old is None or isinstance(request, PutFileRequest) else old
        if staged:
            writes = join(ports.store, scope, staged, length, file.strand, file.size)
        else:
            writes, _ = _pieces(scope, file.strand, file.size, content)
        new = File(strand=file.strand, size=file.size + length, updated_at=now)
        released = [old.strand] if old and old is not file else []
        writes += [
            Put(key, new.model_dump_json().encode(), revision_of(item)),
            *(let_go(scope, s, now) for s in released),
        ]
        return writes, {"offset": file.size, "size": new.size, "released": released}

    progress = ledger.once(step)
    clear_soon(ports, space.scope, progress["released"])
    return Written.model_validate(progress)


def stage_bytes(ports: Ports, scope: Scope, strand: str, offset: int, content: bytes) -> None:
    def write(strand: str, position: int, done: int) -> tuple[list[Write], int]:
        return _pieces(scope, strand, position, content[done : done + limits.FILE_PART_BYTES])

    stage(ports, scope, strand, offset, len(content), write)


def _pieces(scope: Scope, strand: str, position: int, content: bytes) -> tuple[list[Write], int]:
    parts = {start: content[start : start + _PIECE_BYTES] for start in range(0, len(content), _PIECE_BYTES)}
    ends = ((position + start + len(part), part) for start, part in parts.items())
    return [put_piece(piece_key(scope, strand, end), Label(length=len(part)), part) for end, part in ends], len(content)


def read_file(ports: Ports, space: Space, request: ReadFileRequest) -> FileContent:
    """Return the bytes from `start` up to `end`, clamped to the file, or as many of them as fit."""

    def attempt() -> FileContent:
        if (item := get_one(ports.store, space.scope.key(Kind.FILE, request.key))) is None:
            raise NotFoundError("there is no such file", field="key")
        return read_range(ports.store, space.scope, File.of(item), request.start, request.end)

    return uncontended(attempt)


def read_range(store: Store, scope: Scope, file: File, start: int, end: int | None) -> FileContent:
    wanted = file.size if end is None else min(end, file.size)
    end = min(wanted, start + limits.FILE_PART_BYTES)
    content = bytearray()
    for position, piece in islice(read_pieces(store, scope, file.strand, start, end), _PIECES_PER_READ):
        begin = position - piece.label.length
        content += piece.payload[max(start - begin, 0) : end - begin]
    reached = start + len(content)
    return FileContent(
        content_base64=bytes(content), size=file.size, etag=file.strand, next=reached if reached < wanted else None
    )


def _under(store: Store, scope: Scope, prefix: str, after: str | None, descending: bool, page: int) -> Iterator[Item]:
    """Yield the files whose keys start with the prefix, from a key on."""
    partition, ceiling = scope.partition(Kind.FILE), _past(prefix)
    # Scans leave out their bounds, and the prefix may be a key itself.
    itself = get_one(store, scope.key(Kind.FILE, prefix)) if prefix else None
    if descending:
        yield from store.scan(
            partition, after=prefix, before=min(after or ceiling, ceiling), descending=True, page=page
        )
    if itself and (after is None or (prefix < after if descending else prefix > after)):
        yield itself
    if not descending:
        yield from store.scan(partition, after=max(after or "", prefix), before=ceiling, page=page)


def _past(prefix: str) -> str:
    """Return a text that sorts after every key with this prefix, and before all later keys."""
    return prefix + _LAST_CHARACTER * ((limits.ID_BYTES - len(prefix.encode())) // 4 + 1)


def list_files(ports: Ports, space: Space, request: ListFilesRequest) -> FilePage:
    prefix, descending = request.prefix or "", request.order == "-key"
    position = from_cursor(request.order, request.cursor) or request.after
    page = FilePage(files=[], prefixes=[], next=None)
    size = min(request.limit + 1, 100) if request.delimiter else request.limit + 1
    items = _under(ports.store, space.scope, prefix, position, descending, size)
    while item := next(items, None):
        if len(page.files) + len(page.prefixes) == request.limit:
            page.next = to_cursor(request.order, position)
            break
        position = item.key.sort
        if request.delimiter and (found := position.find(request.delimiter, len(prefix))) >= 0:
            page.prefixes.append(folder := position[: found + len(request.delimiter)])
            position = folder if descending else _past(folder)  # Skips the folder, however much it holds.
            items = _under(ports.store, space.scope, prefix, position, descending, size)
        else:
            file = File.of(item)
            page.files.append(FileInfo(key=position, size=file.size, updated_at=from_micros(file.updated_at)))
    return page


def delete_files(ports: Ports, space: Space, request: DeleteFilesRequest, ledger: Ledger) -> DeletedFiles:
    scope = space.scope
    released: list[str] = []

    def step(progress: Progress) -> Step | None:
        if progress and (not progress["more"] or progress["deleted"] >= _DELETED_PER_CALL):
            return None
        if request.prefix:
            found = list(islice(_under(ports.store, scope, request.prefix, None, False, 100), _DELETED_AT_ONCE + 1))
        else:
            found = list(ports.store.get([scope.key(Kind.FILE, request.key or "")]).values())
        doomed, now = found[:_DELETED_AT_ONCE], ports.clock.now()
        strands = [File.of(item).strand for item in doomed]
        released.extend(strands)
        writes: list[Write] = [
            *(Delete(item.key, item.revision, shred=True) for item in doomed),
            *(let_go(scope, s, now) for s in strands),
        ]
        return writes, {"deleted": progress.get("deleted", 0) + len(doomed), "more": len(found) > len(doomed)}

    progress = ledger.run(step)
    clear_soon(ports, scope, released)
    return DeletedFiles(**progress)
