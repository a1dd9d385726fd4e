"""Blocks, with their history."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from memline.client import blocks
from memline.client.calls import Plan, batched
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.domain import limits
from memline.wire.blocks import Block
from memline.wire.records import BlockRecord, BlockVersionRecord
from memline.wire.transfer import ImportBlock


def _export(export: Export) -> Plan[None]:
    for block in (yield from blocks.list_blocks(export.space.name)):
        yield from export.record_with_parts(partial(_write, block))


def _write(block: Block, export: Export) -> Plan[None]:
    earlier = [old for old in (yield from blocks.history(export.space.name, block.name)) if old.version < block.version]
    export.write(BlockRecord(**vars(block), earlier_versions=len(earlier)))
    for seq, version in enumerate(earlier, 1):
        export.write(BlockVersionRecord(**vars(version), seq=seq))


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for record, versions in items:
        first, *more = list(batched(versions, limits.BLOCK_VERSIONS)) or [[]]
        yield from target.send("block", ImportBlock, record=record, parts=first)
        for parts in more:
            yield from replace(target, outcomes=Counter()).send("block", ImportBlock, record=record, parts=parts)


KIND = ExportedKind(BlockRecord, "blocks", _export, _restore, (BlockVersionRecord,))
