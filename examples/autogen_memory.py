"""python -m examples.autogen_memory CONVERSATION TEXT: one turn of an AutoGen agent, and what its model received."""

import asyncio
import os
import sys

from autogen_agentchat.agents import AssistantAgent
from autogen_core.memory import MemoryContent, MemoryMimeType
from autogen_ext.models.replay import ReplayChatCompletionClient

import memline
from memline.integrations.autogen import MemlineChatCompletionContext, MemlineMemory


async def turn(conversation: str, text: str) -> None:
    model = ReplayChatCompletionClient(["Noted."])  # Your model client goes in its place.
    async with memline.connect_async(os.environ.get("MEMLINE_URL") or "memline-data") as client:
        memory = MemlineMemory(client, "autogen-noor", k=1)
        history = MemlineChatCompletionContext(client, "autogen-noor", conversation)
        agent = AssistantAgent("assistant", model, memory=[memory], model_context=history)

        await agent.run(task=text)
        if not text.endswith("?"):
            await memory.add(MemoryContent(content=text, mime_type=MemoryMimeType.TEXT))

    for message in model.create_calls[0]["messages"]:
        print(f"{message.type}: {message.content}")


asyncio.run(turn(*sys.argv[1:]))
