"""The hashes from which keys and ids are derived."""

import hashlib


def digest(*parts: str | bytes | int) -> str:
    """Return 128 bits in hex. Parts carry their lengths, so ("a:b", "c") and ("a", "b:c") differ."""
    state = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode()
        state.update(b"%d:%b" % (len(data), data))
    return state.hexdigest()[:32]


def full_digest(text: str) -> str:
    """Return the plain SHA-256, for ids that programs outside Memline compute too."""
    return hashlib.sha256(text.encode()).hexdigest()
