"""Ties a data folder or a table to the embedder that it was created with."""

from memline.domain.errors import ConfigurationError, MemlineError
from memline.domain.recall.statements import RULES_VERSION
from memline.domain.text.variants import TERMS_VERSION
from memline.ports.embedder import Embedder
from memline.ports.store import ABSENT, Key, Put, Store, get_one
from memline.service.storage.codec import Stored
from memline.service.storage.keys import Prefix, partition
from memline.service.storage.transactions import retry_on_conflict

_KEY = Key(partition(Prefix.DEPLOYMENT), "embedder")
_REMOTE = ("bedrock:", "openai:")


class Pin(Stored):
    """The embedder that this data was created with."""

    setting: str
    name: str
    width: int
    term_rules: int = 0
    """The version of the rules by which every stored memory has had its keyword terms indexed."""
    statement_rules: int = 0
    """The version of the rules by which every stored memory has had its statements found."""


def pinned_embedder(store: Store) -> Pin | None:
    item = get_one(store, _KEY)
    return Pin.decode(item.body) if item else None


def pin_embedder(store: Store, embedder: Embedder, setting: str) -> None:
    """Remember the embedder on first use, and refuse any other from then on."""

    def attempt() -> Pin:
        pin = pinned_embedder(store)
        if pin is None:
            if setting.startswith(_REMOTE):  # The pin is permanent, and only a call shows a mistyped model or URL.
                try_out(embedder)
            pin = Pin(setting=setting, name=embedder.name, width=embedder.width, statement_rules=RULES_VERSION)
            pin.term_rules = TERMS_VERSION
            store.commit([Put(_KEY, pin.encode(), ABSENT)])
        return pin

    check_embedder(retry_on_conflict(attempt), embedder)


def lacks_statements(store: Store) -> bool:
    """Whether an earlier release stored memories that no rebuild has looked at for statements yet."""
    pin = pinned_embedder(store)
    return pin is not None and pin.statement_rules < RULES_VERSION


def lacks_terms(store: Store) -> bool:
    """Whether an earlier release indexed memories by fewer terms, and no rebuild has made up for that yet."""
    pin = pinned_embedder(store)
    return pin is not None and pin.term_rules < TERMS_VERSION


def note_rebuilt(store: Store, statement_rules: int, term_rules: int) -> None:
    """Record the versions of the rules that a finished rebuild has applied to every memory."""
    if item := get_one(store, _KEY):
        pin = Pin.decode(item.body)
        if pin.statement_rules < statement_rules or pin.term_rules < term_rules:
            pin.statement_rules = max(pin.statement_rules, statement_rules)
            pin.term_rules = max(pin.term_rules, term_rules)
            store.commit([Put(_KEY, pin.encode(), item.revision)])


def try_out(embedder: Embedder) -> None:
    """Embed one text, and raise `ConfigurationError` if that fails."""
    try:
        embedder.embed(["a first text"], "passage")
    except MemlineError as error:
        raise ConfigurationError(f"the embedder {embedder.name} does not work: {error}") from error


def check_embedder(pin: Pin, embedder: Embedder) -> None:
    if (pin.name, pin.width) != (embedder.name, embedder.width):
        raise ConfigurationError(
            f"this data was created with the embedder {pin.name} ({pin.width} wide), "
            f"and cannot be opened with {embedder.name} ({embedder.width} wide); "
            "another embedder needs a new folder or stack",
            code="embedder_mismatch",
        )
