"""Who has spaces, for work that concerns all of them. Keys do not tell: a queued event needs none."""

from memline.ports.store import Key, Put, Store, get_one
from memline.service.storage.keys import Prefix, partition

_PARTITION = partition(Prefix.DEPLOYMENT, "tenants")


def register_tenant(store: Store, tenant: str) -> list[Put]:
    """Return the write that lists the tenant, unless it is listed."""
    key = Key(_PARTITION, tenant)
    return [] if get_one(store, key) else [Put(key, b"")]


def tenants(store: Store) -> list[str]:
    return [item.key.sort for item in store.scan(_PARTITION, page=1000)]
