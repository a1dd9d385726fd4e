"""Everything that an export holds, in its order. A new kind needs a module, and a place here."""

from memline.client.transfer.kinds import (
    agents,
    blocks,
    conversations,
    counters,
    deliveries,
    documents,
    files,
    memories,
    spaces,
    threads,
)

KINDS = {
    module.KIND.record: module.KIND
    for module in (spaces, memories, threads, files, counters, documents, blocks, agents, deliveries, conversations)
}
