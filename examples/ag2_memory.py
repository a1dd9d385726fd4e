"""python -m examples.ag2_memory CONVERSATION TEXT: one turn of an AG2 agent, and the prompt that its model received."""

import asyncio
import json
import os
import sys

from ag2 import Agent, KnowledgeConfig
from ag2.events import ModelRequest, ToolCallEvent
from ag2.testing import TestConfig, TrackingConfig

import memline
from memline.integrations.ag2 import MemlineKnowledgeStore, MemlineRecallPolicy, MemlineStorage, MemlineToolkit


async def turn(conversation: str, text: str) -> None:
    calls = [] if text.endswith("?") else [ToolCallEvent("remember", arguments=json.dumps({"text": text}))]
    model = TrackingConfig(TestConfig(*calls, "Noted."))  # Your model's config goes in its place.
    async with memline.connect_async(os.environ.get("MEMLINE_URL") or "memline-data") as client:
        agent = Agent(
            "assistant",
            config=model,
            tools=[MemlineToolkit(client, "ag2-noor")],
            assembly=[MemlineRecallPolicy(client, "ag2-noor", k=1)],
            knowledge=KnowledgeConfig(MemlineKnowledgeStore(client, "ag2-noor")),
        )
        stream = MemlineStorage(client, "ag2-noor").stream(conversation)

        await agent.ask(text, stream=stream)
        turns = sum(isinstance(event, ModelRequest) for event in await stream.history.get_events())

    print(f"Turn {turns} of {conversation}", *model.calls[0].prompt, sep="\n")


asyncio.run(turn(*sys.argv[1:]))
