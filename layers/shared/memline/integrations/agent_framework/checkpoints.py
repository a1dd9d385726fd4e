"""Workflow checkpoints, in files. They hold pickles, so only the client decodes them, and only with an allow-list."""

import json
import pickle
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote

from agent_framework import WorkflowCheckpoint

# The framework has no public codec for checkpoints.
from agent_framework._workflows._checkpoint_encoding import decode_checkpoint_value, encode_checkpoint_value
from agent_framework.exceptions import WorkflowCheckpointException

from memline.client.clients import AsyncClient
from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError
from memline.domain.time import parse_time
from memline.domain.values import check_text
from memline.integrations.agent_framework.names import thread_name
from memline.integrations.binding import checked


class MemlineCheckpointStorage:
    """A `CheckpointStorage` over the files of `space`. It sees only the checkpoints of its `scope`, such as a job's id.

    `allowed_checkpoint_types` names your own classes that a checkpoint may hold, each as "module:qualname".

    A checkpoint is one file under its id, and an empty entry under its workflow and time. The entry is written last
    and deleted first, so an interrupted call lists nothing that cannot be loaded.
    """

    def __init__(
        self, client: AsyncClient, space: str, scope: str, *, allowed_checkpoint_types: Iterable[str] = ()
    ) -> None:
        client, self._space = checked(client, space)
        if not isinstance(scope, str) or not scope:
            raise InvalidInputError("must be a text that is not empty", field="scope")
        if isinstance(allowed_checkpoint_types, str):
            raise InvalidInputError("must be a list of names", field="allowed_checkpoint_types")
        self._files, self._root = client.files, f"agent-framework/checkpoints/{thread_name(scope)}/"
        self._allowed = frozenset(allowed_checkpoint_types)

    async def save(self, checkpoint: WorkflowCheckpoint) -> str:
        """Store a checkpoint, unless it holds a type that `load` would refuse."""
        key, entry = self._key(checkpoint.checkpoint_id), self._entry(checkpoint.to_dict())
        check_text(entry, limits.ID_BYTES, field="checkpoint_id")
        content = self._encode(checkpoint)
        if not await self._files.put(self._space, key, content, if_absent=True):
            if (old := await self._read(checkpoint.checkpoint_id)) and self._entry(old) != entry:
                await self._files.delete(self._space, self._entry(old))
            await self._files.put(self._space, key, content)
        await self._files.put(self._space, entry, b"")
        return checkpoint.checkpoint_id

    async def load(self, checkpoint_id: str) -> WorkflowCheckpoint:
        """Return a checkpoint, or raise `WorkflowCheckpointException` if it is missing or holds a refused type."""
        if (encoded := await self._read(checkpoint_id)) is None:
            raise WorkflowCheckpointException(f"there is no checkpoint {checkpoint_id!r}")
        return self._decode(encoded)

    async def list_checkpoint_ids(self, *, workflow_name: str) -> list[str]:
        """Return a workflow's checkpoint ids, oldest first."""
        return await self._ids(self._listing(workflow_name))

    async def list_checkpoints(self, *, workflow_name: str) -> list[WorkflowCheckpoint]:
        """Return a workflow's checkpoints, oldest first."""
        return await self._load_all(self._listing(workflow_name))

    async def get_latest(self, *, workflow_name: str) -> WorkflowCheckpoint | None:
        """Return the newest checkpoint, without reading the older ones."""
        listing, after = self._listing(workflow_name), None
        while newest := await self._files.list(self._space, listing, order="-key", after=after, limit=1):
            after = newest[0].key.rpartition("/")[0] + "/"
            if tied := await self._load_all(after):
                parents = {checkpoint.previous_checkpoint_id for checkpoint in tied}
                return max(tied, key=lambda found: (found.checkpoint_id not in parents, found.checkpoint_id))
        return None

    async def delete(self, checkpoint_id: str) -> bool:
        """Delete a checkpoint, and return whether it existed."""
        if (encoded := await self._read(checkpoint_id)) is None:
            return False
        await self._files.delete(self._space, self._entry(encoded))
        return await self._files.delete(self._space, self._key(checkpoint_id))

    def _key(self, checkpoint_id: str) -> str:
        return f"{self._root}id/{digest(checkpoint_id)}"

    def _listing(self, workflow_name: str) -> str:
        return f"{self._root}workflow/{digest(workflow_name)}/"

    def _entry(self, fields: dict[str, Any]) -> str:
        time = parse_time(fields["timestamp"]).isoformat(timespec="microseconds")
        return f"{self._listing(fields['workflow_name'])}{time}/{quote(fields['checkpoint_id'], safe='')}"

    async def _ids(self, prefix: str) -> list[str]:
        return [unquote(entry.key.rpartition("/")[2]) for entry in await self._files.list(self._space, prefix)]

    async def _load_all(self, prefix: str) -> list[WorkflowCheckpoint]:
        """Return the checkpoints that are listed under a prefix, except any that has been deleted since."""
        return [self._decode(encoded) for id in await self._ids(prefix) if (encoded := await self._read(id))]

    async def _read(self, checkpoint_id: str) -> dict[str, Any] | None:
        if (content := await self._files.get(self._space, self._key(checkpoint_id))) is None:
            return None
        try:
            encoded: dict[str, Any] = json.loads(content)
            self._entry(encoded)
        except (KeyError, TypeError, ValueError) as error:
            raise WorkflowCheckpointException(f"the checkpoint {checkpoint_id!r} is damaged") from error
        return encoded

    def _encode(self, checkpoint: WorkflowCheckpoint) -> bytes:
        try:
            content = json.dumps(encode_checkpoint_value(checkpoint.to_dict())).encode()
        except (AttributeError, TypeError, pickle.PicklingError) as error:
            raise WorkflowCheckpointException(f"the checkpoint cannot be encoded: {error}") from error
        self._decode(json.loads(content))
        return content

    def _decode(self, encoded: dict[str, Any]) -> WorkflowCheckpoint:
        return WorkflowCheckpoint.from_dict(decode_checkpoint_value(encoded, allowed_types=self._allowed))
