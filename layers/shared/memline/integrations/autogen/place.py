"""Where the data of a dumped component is: its folder or URL, tenant and space. It never holds an API key."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from memline.client.clients import AsyncClient
from memline.domain.errors import ConfigurationError
from memline.local.connect import connect_async
from memline.settings import Settings


class Place(BaseModel):
    model_config = ConfigDict(extra="forbid")

    location: str
    tenant: str | None = None
    space: str

    def connect(self) -> AsyncClient:
        """Open a client, with MEMLINE_API_KEY for a server."""
        if "://" in self.location:
            if (Settings().optional("MEMLINE_URL") or self.location).rstrip("/") != self.location.rstrip("/"):
                raise ConfigurationError(f"the component names {self.location}, and the key is for MEMLINE_URL")
        elif not Path(self.location).expanduser().is_dir():
            raise ConfigurationError(f"there is no data folder at {self.location}")
        return connect_async(self.location, tenant=self.tenant)


def place_of(client: AsyncClient, space: str) -> dict[str, Any]:
    return {"location": client.location, "tenant": client.tenant, "space": space}
