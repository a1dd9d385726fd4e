"""Events, grouped into epochs. Each epoch is a memory in the category "epoch", and the newest is the current one."""

from memline.client.memories import Numbers
from memline.domain.errors import InvalidInputError
from memline.integrations.agentmemory.category import number_of, numbered
from memline.integrations.agentmemory.client import category_named
from memline.integrations.agentmemory.main import MemoryId, create_memory, get_memories, new_memory
from memline.integrations.agentmemory.records import MemoryDict, MetadataDict
from memline.integrations.agentmemory.tracing import traced

_EPOCHS = "epoch"
_EVENTS = "events"


def _latest() -> tuple[str, int]:
    """Return the id and the number of the current epoch."""
    epochs = category_named(_EPOCHS)
    for memory in epochs.listed(order="-id", most=1):
        return memory.id, int(memory.content)
    # A fixed id, so that two programs that start together write one record.
    epochs.put([new_memory("1", None, id=numbered(0))])
    return numbered(0), 1


@traced
def get_epoch(*, debug: bool = False) -> int:
    return _latest()[1]


@traced
def set_epoch(epoch: int, *, debug: bool = False) -> None:
    try:
        number = int(str(epoch))
    except ValueError:
        raise InvalidInputError("must be a whole number", field="epoch") from None
    create_memory(_EPOCHS, str(number))


@traced
def increment_epoch(*, debug: bool = False) -> int:
    """Start the next epoch and return it. Programs that do so at once get different ones."""
    epochs, (latest_id, latest) = category_named(_EPOCHS), _latest()
    new_id = epochs.next_id()
    # Each id that was given out in between is another program's increment.
    before = number_of(latest_id)
    epoch = latest + (1 if before is None else max(int(new_id) - before, 1))
    epochs.add([new_memory(str(epoch), None, id=new_id)])
    return epoch


@traced
def reset_epoch(*, debug: bool = False) -> None:
    category_named(_EPOCHS).wipe()
    _latest()


@traced
def create_event(
    text: str, metadata: MetadataDict | None = None, embedding: Numbers | None = None, *, debug: bool = False
) -> MemoryId:
    return create_memory(_EVENTS, text, {**(metadata or {}), "epoch": _latest()[1]}, embedding)


@traced
def get_events(
    epoch: int | None = None, n_results: float = 10, filter_metadata: MetadataDict | None = None, *, debug: bool = False
) -> list[MemoryDict]:
    """Return the newest events first, of one epoch or of all."""
    where = {**(filter_metadata or {}), **({} if epoch is None else {"epoch": epoch})}
    return get_memories(_EVENTS, filter_metadata=where, n_results=n_results)
