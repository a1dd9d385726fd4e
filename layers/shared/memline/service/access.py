"""API keys, and what their holders may do."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memline.domain.errors import ForbiddenError, InvalidInputError, NotFoundError, UnauthorizedError
from memline.domain.time import from_micros
from memline.ports.store import ABSENT, Key, Put, Store, get_one
from memline.service.storage.codec import Stored
from memline.service.storage.keys import Prefix, partition
from memline.settings import DEFAULT_SPACE
from memline.wire.fields import check_name

DEFAULT_TENANT = "default"

_PARTITION = partition(Prefix.API_KEY)
_KEY = re.compile(r"ml_(?P<id>[0-9a-f]{12})(?:_[0-9a-f]{48})?")


@dataclass(frozen=True)
class Access:
    """What the holder of an API key may do."""

    tenant: str
    read_only: bool = False
    spaces: frozenset[str] | None = None
    """The spaces that the key covers, or None for every space."""

    def covers(self, space: str | None) -> bool:
        return self.spaces is None or space in self.spaces

    def check(self, space: str | None, *, writing: bool) -> None:
        if not self.covers(space):
            raise ForbiddenError(f"this key does not cover the space {space}", code="space_not_allowed")
        if writing and self.read_only:
            raise ForbiddenError("this key is read-only", code="read_only")

    def unnamed_space(self, *, required: bool) -> str:
        """Return the space for a request that names none: the key's only space if it has just one, or the default."""
        if self.spaces is not None and len(self.spaces) == 1:
            return next(iter(self.spaces))
        if required:
            raise InvalidInputError(
                "must be named, as this server has no default", code="space_required", field="space"
            )
        return DEFAULT_SPACE

    def check_reading(self, spaces: Sequence[str]) -> None:
        for space in spaces:
            self.check(space, writing=False)


class ApiKey(Stored):
    id: str
    tenant: str
    read_only: bool
    spaces: list[str] | None
    created_at: datetime
    revoked_at: datetime | None = None
    sha256: str


def _hash(key: str) -> str:
    # The secret has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()


def _find(store: Store, key_or_id: str) -> ApiKey | None:
    parts = _KEY.fullmatch(key_or_id)
    item = get_one(store, Key(_PARTITION, f"ml_{parts['id']}")) if parts else None
    return ApiKey.decode(item.body) if item else None


def create_key(store: Store, now: int, tenant: str, *, read_only: bool = False, spaces: Sequence[str] = ()) -> str:
    """Return a new key. Only its hash is stored, so it cannot be shown again."""
    key_id = f"ml_{secrets.token_hex(6)}"
    key = f"{key_id}_{secrets.token_hex(24)}"
    record = ApiKey(
        id=key_id,
        tenant=check_name(tenant, "tenant"),
        read_only=read_only,
        spaces=[check_name(space, "space") for space in spaces] or None,
        created_at=from_micros(now),
        sha256=_hash(key),
    )
    store.commit([Put(Key(_PARTITION, key_id), record.encode(), ABSENT)])
    return key


def list_keys(store: Store) -> list[ApiKey]:
    keys = [ApiKey.decode(item.body) for item in store.scan(_PARTITION)]
    return sorted(keys, key=lambda key: key.created_at)


def revoke_key(store: Store, now: int, key_or_id: str) -> ApiKey:
    record = _find(store, key_or_id)
    if record is None:
        raise NotFoundError("there is no such key")
    record.revoked_at = record.revoked_at or from_micros(now)
    store.commit([Put(Key(_PARTITION, record.id), record.encode())])
    return record


def authenticate(store: Store, key: str) -> Access:
    """Return what the key may do. It is looked up on every request, so that a revocation holds at once."""
    record = _find(store, key)
    if record is None or not hmac.compare_digest(record.sha256, _hash(key)) or record.revoked_at:
        raise UnauthorizedError("the API key is unknown or revoked")
    return Access(record.tenant, record.read_only, None if record.spaces is None else frozenset(record.spaces))
