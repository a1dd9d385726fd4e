"""The one way in which records become the bytes of stored items, and back.

Stored types are separate from the API's models, so that either can change without the other. Their JSON is a released
format: a field may get another name in the code, but keeps its stored name as its alias.
"""

from typing import ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from memline.domain.errors import newer_format
from memline.domain.lazy_models import BUILD_LATE
from memline.ports.store import ABSENT, Item, revision_of

Model = TypeVar("Model", bound=BaseModel)

_FORMAT_FIELD = "format_version"


class _FormatOnly(BaseModel):
    format_version: int = 1


class Stored(BaseModel):
    """The base of every stored type. Fields that it does not know are kept, and written back after an update."""

    model_config = ConfigDict(extra="allow", validate_by_name=True, serialize_by_alias=True, defer_build=BUILD_LATE)

    FORMAT: ClassVar[int] = 1
    """The format's version. Raise it when an older Memline would misread the type.

    A new optional field needs no new version. Version 1 is not written into the record.
    """

    @classmethod
    def decode(cls, body: bytes) -> Self:
        """Return the record, or refuse one that a newer Memline has written in a newer format."""
        try:
            record = cls.model_validate_json(body)
        except ValidationError:
            cls._check_format(_FormatOnly.model_validate_json(body).format_version)
            raise
        if record.model_extra:
            cls._check_format(record.model_extra.pop(_FORMAT_FIELD, 1))
        return record

    def encode(self, *, leave_out_defaults: bool = False) -> bytes:
        record = self if self.FORMAT == 1 else self.model_copy(update={_FORMAT_FIELD: self.FORMAT})
        return record.model_dump_json(exclude_defaults=leave_out_defaults).encode()

    @classmethod
    def from_api(cls, model: BaseModel, *, updating: "Stored | None" = None) -> Self:
        """Copy the fields of an API model. The unknown fields of the record that it is `updating` carry over."""
        record = cls.model_validate(model, from_attributes=True)
        _keep_unknown_fields(record, updating)
        return record

    def to_api(self, model: type[Model]) -> Model:
        return model.model_validate(self, from_attributes=True)

    @classmethod
    def _check_format(cls, found: int) -> None:
        if found > cls.FORMAT:
            raise newer_format(f"a stored {cls.__name__.removeprefix('Stored')} record", found, cls.FORMAT)


class StoredWithRevision(Stored):
    """A record that remembers which revision of its item it was read from, so that a write can depend on that."""

    revision: str = Field(ABSENT, exclude=True)

    @classmethod
    def of(cls, item: Item | None) -> Self:
        """Return the item's record, or a blank one if there is no item."""
        record = cls.decode(item.body) if item else cls()
        record.revision = revision_of(item)
        return record


def _keep_unknown_fields(new: object, old: object) -> None:
    """Copy unknown fields from `old` to `new`, also in nested records and in list items that have not changed."""
    if isinstance(new, Stored) and isinstance(old, Stored):
        assert new.model_extra is not None
        new.model_extra.update(old.model_extra or {})
        for name, value in vars(new).items():
            _keep_unknown_fields(value, vars(old).get(name))
    elif isinstance(new, list) and isinstance(old, list):
        for item, earlier in zip(new, old, strict=False):
            if isinstance(item, Stored) and vars(item) == vars(earlier):
                _keep_unknown_fields(item, earlier)
