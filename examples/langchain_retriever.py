"""python -m examples.langchain_retriever TEXT...: stores statements, and gives questions to a LangChain agent."""

import os
import sys
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

import memline
from memline.integrations.langchain import MemlineVectorStore


class ScriptedModel(BaseChatModel):  # Your chat model goes in its place.
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *args: Any, **kwargs: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        reply = AIMessage("", tool_calls=[{"name": "recall", "args": {"query": messages[-1].text}, "id": "1"}])
        if isinstance(messages[-1], ToolMessage):
            reply = AIMessage(f"I was given:\n{messages[-1].text}")
        return ChatResult(generations=[ChatGeneration(message=reply)])


with memline.connect(os.environ.get("MEMLINE_URL") or "memline-data") as client:
    store = MemlineVectorStore(client, "langchain-noor")
    store.add_texts(text for text in sys.argv[1:] if not text.endswith("?"))

    agent = create_agent(ScriptedModel(), [store.as_search_tool(k=1)])
    for question in (text for text in sys.argv[1:] if text.endswith("?")):
        print(agent.invoke({"messages": [HumanMessage(question)]})["messages"][-1].text)
