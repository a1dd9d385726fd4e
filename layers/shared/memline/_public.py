"""What `import memline` offers."""

from memline.client.clients import AsyncClient, Client
from memline.domain.errors import (
    ConfigurationError,
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    MemlineError,
    NotFoundError,
    ThrottledError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)
from memline.local.connect import connect, connect_async
from memline.wire.documents import DocumentInfo, Ingested
from memline.wire.events import EventStatus
from memline.wire.files import FileInfo
from memline.wire.memories import Added, AddResult, Citation, Failure, Forgotten, Memory, MemoryPage, NewMemory
from memline.wire.queries import Embedding, Hit, QueryResult
from memline.wire.spaces import SpaceInfo, Stats
from memline.wire.threads import Appended, ThreadInfo, ThreadMessage, ThreadState
from memline.wire.transfer import Exported, Imported

__all__ = [
    "AddResult",
    "Added",
    "Appended",
    "AsyncClient",
    "Citation",
    "Client",
    "ConfigurationError",
    "ConflictError",
    "DocumentInfo",
    "Embedding",
    "EventStatus",
    "Exported",
    "Failure",
    "FileInfo",
    "ForbiddenError",
    "Forgotten",
    "Hit",
    "Imported",
    "Ingested",
    "InvalidInputError",
    "MemlineError",
    "Memory",
    "MemoryPage",
    "NewMemory",
    "NotFoundError",
    "QueryResult",
    "SpaceInfo",
    "Stats",
    "ThreadInfo",
    "ThreadMessage",
    "ThreadState",
    "ThrottledError",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
    "connect",
    "connect_async",
]
