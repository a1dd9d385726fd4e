"""The list of tenants, for work that visits them all. API keys cannot serve as one, as a queued event needs no key."""

from memline.ports.store import Key, Put, Store, get_one
from memline.service.storage.keys import Prefix, partition

_PARTITION = partition(Prefix.DEPLOYMENT, "tenants")


def register_tenant(store: Store, tenant: str) -> list[Put]:
    """Return the write that lists the tenant, unless it is listed."""
    key = Key(_PARTITION, tenant)
    return [] if get_one(store, key) else [Put(key, b"")]


def tenants(store: Store) -> list[str]:
    return [item.key.sort for item in store.scan(_PARTITION, page=1000)]
