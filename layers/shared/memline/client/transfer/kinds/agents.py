"""Agents' settings. They come after their blocks and threads, so that none starts work without those."""

from collections.abc import Iterator

from memline.client import agents
from memline.client.calls import Plan
from memline.client.transfer.kind import Export, ExportedKind, Import, RecordWithParts
from memline.wire.agents import AgentSettings
from memline.wire.records import AgentRecord
from memline.wire.transfer import ImportAgent


def _export(export: Export) -> Plan[None]:
    for agent in (yield from agents.list_agents(export.space.name)):
        settings = AgentSettings(**agent.model_dump(include=set(AgentSettings.model_fields)))
        export.write(AgentRecord(**agent.model_dump(include=set(AgentRecord.model_fields)), settings=settings))


def _restore(target: Import, items: Iterator[RecordWithParts]) -> Plan[None]:
    for record, _ in items:
        yield from target.send("agent", ImportAgent, record=record)


KIND = ExportedKind(AgentRecord, "agents", _export, _restore)
