"""Importing blocks and agents. An agent's conversation comes as a thread."""

from memline.domain import limits
from memline.domain.time import to_micros
from memline.ports import Ports
from memline.ports.store import Write
from memline.service.agents.agents import agent_writes, check_tools
from memline.service.agents.state import StoredAgent, find_agent
from memline.service.contexts.blocks import BlockEdit, put_version
from memline.service.storage.new_memories import check_and_set_text_embedder
from memline.service.storage.spaces import Space, open_space
from memline.service.storage.transactions import retry_on_conflict
from memline.wire.blocks import Block, BlockRequest, BlockVersion
from memline.wire.transfer import ImportAgent, ImportBlock, Outcome, Outcomes


def import_block(ports: Ports, space: Space, request: ImportBlock) -> Outcomes:
    """Import a block. Its history is imported only if the stored block is exactly the one in the record."""
    block, store, scope = Block.model_validate(vars(request.record)), ports.store, space.scope
    wanted = BlockRequest(**block.model_dump(include=set(BlockRequest.model_fields)))

    def attempt() -> Outcome:
        edit = BlockEdit(ports, scope, block.name)
        same = edit.old is not None and all(getattr(edit.old, f) == v for f, v in wanted if f in Block.model_fields)
        outcome = request.outcome(known=edit.known, alive=edit.old is not None, same=same)
        writes, current = list[Write](), edit.old
        if request.writes(outcome):
            open_space(store, space, lambda now: now.created(ports.clock.now()))
            current, writes = edit.put(wanted) if edit.known else (block, edit.writes(block))
        if current == block and not request.dry_run:
            earlier = (p for p in request.parts if 0 < block.version - p.version < limits.BLOCK_VERSIONS)
            puts = {put.key: put for put in (put_version(scope, block.name, BlockVersion(**vars(p))) for p in earlier)}
            writes += [puts[key] for key in puts.keys() - store.get(puts).keys()]
        if writes:
            store.commit(writes)
        return outcome

    return Outcomes(outcomes=[retry_on_conflict(attempt)])


def import_agent(ports: Ports, space: Space, request: ImportAgent) -> Outcomes:
    record = request.record
    check_tools(record.settings)

    def attempt() -> Outcome:
        old = find_agent(ports.store, space.scope, record.name)
        outcome = request.outcome(
            known=bool(old),
            alive=bool(old),
            same=bool(old and old.settings.model_dump() == record.settings.model_dump()),
        )
        if request.writes(outcome):
            open_space(
                ports.store, space, lambda now: check_and_set_text_embedder(ports, now, ports.clock.now(), "record")
            )
            new = (old or StoredAgent.blank(record.name, 0)).next_version(record.settings)
            new.version = max(record.version, new.version)
            new.created_at, new.updated_at = to_micros(record.created_at), to_micros(record.updated_at)
            ports.store.commit(agent_writes(ports, space.scope, old, new))
        return outcome

    return Outcomes(outcomes=[retry_on_conflict(attempt)])
