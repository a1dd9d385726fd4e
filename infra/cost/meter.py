"""Turns recorded requests into the units that AWS bills."""

import math
from collections import Counter
from typing import Any

from infra.stack.recorder import Request
from memline.service.storage.keys import Prefix

_BYTES_BESIDE_AN_ITEM = 100
_S3 = {"GetObject": "S3 reads", "PutObject": "S3 writes", "ListObjectsV2": "S3 writes", "DeleteObject": "S3 deletes"}


def _size(row: dict[str, Any]) -> int:
    return sum(len(name) + len(next(iter(value.values()))) for name, value in row.items())


def _kind(row: dict[str, Any]) -> str:
    partition = row["pk"]["S"]
    return "notes of S3 bodies" if partition == "n|bodies" else Prefix(partition.partition("|")[0]).name.lower()


class Meter:
    """Applies DynamoDB's rules, for which it follows the size of every item that is written."""

    def __init__(self) -> None:
        self.used, self.written = Counter[str](), Counter[str]()
        """All units by their name, and the write units by the kind of item."""
        self._items: dict[tuple[str, str], tuple[int, bool]] = {}
        """Each item's size, and whether the secondary index has it."""
        self._objects: dict[str, int] = {}

    @property
    def stored(self) -> Counter[str]:
        in_table = sum(size + _BYTES_BESIDE_AN_ITEM for size, _ in self._items.values() if size)
        return Counter({"table bytes": in_table, "S3 bytes": sum(self._objects.values())})

    def count(self, request: Request) -> None:
        given, answer = request.parameters, request.answer
        if request.service == "s3":
            self._count_s3(request)
            return
        self.used[f"{request.service} requests"] += 1
        if request.operation == "BatchGetItem":
            ((table, asked),) = given["RequestItems"].items()
            sizes = list(map(_size, answer["Responses"].get(table, [])))
            self.used["read units"] += sum(math.ceil(size / 4096) for size in sizes) + len(asked["Keys"]) - len(sizes)
            self.used["bytes read"] += sum(sizes)
        elif request.operation == "Query":
            size = sum(map(_size, answer.get("Items", [])))
            self.used.update({"read units": max(math.ceil(size / 4096), 1), "bytes read": size})
        elif request.operation == "BatchWriteItem":
            for entry in next(iter(given["RequestItems"].values())):
                self._write("Delete", entry["DeleteRequest"]["Key"], units_a_kib=1)
        elif request.operation == "TransactWriteItems":
            for action, body in (pair for entry in given["TransactItems"] for pair in entry.items()):
                self._write(action, body.get("Item") or body["Key"], units_a_kib=2)

    def _write(self, action: str, row: dict[str, Any], units_a_kib: int) -> None:
        key = row["pk"]["S"], row["sk"]["S"]
        old = self._items.get(key, (1, False))
        self._items[key] = new = {"Put": (_size(row), "due" in row), "Delete": (0, False)}.get(action, old)
        index_writes = [old[1], new[1]].count(True) if old != new else 0
        units = units_a_kib * max(math.ceil(max(old[0], new[0]) / 1024), 1) + index_writes
        self.used["write units"] += units
        self.written[_kind(row) + (" (check)" if action == "ConditionCheck" else "")] += units

    def _count_s3(self, request: Request) -> None:
        self.used[_S3[request.operation]] += 1
        if request.operation == "PutObject":
            self._objects[request.parameters["Key"]] = len(request.parameters["Body"].getvalue())
        elif request.operation == "DeleteObject":
            self._objects.pop(request.parameters["Key"], None)
        elif request.operation == "GetObject":
            self.used["bytes read"] += request.answer["ContentLength"]
