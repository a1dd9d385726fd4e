"""Options that several commands share."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from memline.decoding import decode
from memline.domain.errors import ConfigurationError, InvalidInputError
from memline.domain.values import load_json
from memline.settings import DEFAULT_SPACE, Settings

if TYPE_CHECKING:
    from memline.wiring.admin import AdminHandle

Command = Callable[..., None]


class JsonObject(click.ParamType):  # type: ignore[type-arg]
    name = "json"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            parsed = load_json(value)
        except InvalidInputError as error:
            self.fail(error.message, param, ctx)
        if not isinstance(parsed, dict):
            self.fail("must be a JSON object", param, ctx)
        return parsed


data_option = click.option("--data", type=click.Path(path_type=Path), metavar="DIR", help="The data folder.")
stack_option = click.option("--stack", metavar="NAME", help="A deployed stack, reached with your AWS credentials.")
embedder_option = click.option(
    "--embedder", metavar="SETTING", help="The embedder of a new folder, such as multilingual."
)
chat_model_option = click.option(
    "--chat-model", metavar="SETTING", help="The model for a folder's agents, such as openai:MODEL or bedrock:MODEL."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The encoding of the input, such as utf-8 or cp1250.  [default: detected]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
space_option = click.option("--space", "-s", default=DEFAULT_SPACE, show_default=True, help="The space.")
filter_option = click.option("--filter", type=JsonObject(), help='A filter, such as \'{"metadata.topic": "food"}\'.')
as_of_option = click.option(
    "--as-of",
    metavar="TIME",
    callback=lambda _context, _option, given: datetime.now().astimezone() if given is None else given,
    help='What "yesterday" and recency count from. Days follow its offset.  [default: now, in local time]',
)


def read_json(file: BinaryIO) -> Any:
    return load_json(decode(file.read()).text, field=file.name)


def existing_folder(path: Path) -> Path:
    """Return the path if it is a folder, so that a mistyped one does not pass for an empty one."""
    if not path.expanduser().is_dir():
        raise ConfigurationError(f"there is no data folder at {path}")
    return path


def operated_folder(data: Path | None, *, creates: bool = False) -> Path:
    """Return the folder for a command that needs the store itself, and so cannot go through a server."""
    from memline.adapters.embedded.database import FILE_NAME
    from memline.local.connect import default_folder

    if data is None and Settings().optional("MEMLINE_URL") and not Settings().optional("MEMLINE_DATA"):
        raise click.UsageError("this command does not work through MEMLINE_URL; give --data DIR or --stack NAME")
    path = (data or default_folder()).expanduser()
    if not creates and not (path / FILE_NAME).is_file():
        raise ConfigurationError(f"there is no data folder at {path}")
    return path


def open_handle(
    data: Path | None, stack: str | None, *, creates: bool = False
) -> AbstractContextManager["AdminHandle"]:
    from memline.wiring.admin import folder_handle, stack_handle

    if data and stack:
        raise click.UsageError("give --data or --stack, not both")
    return nullcontext(stack_handle(stack)) if stack else folder_handle(operated_folder(data, creates=creates))


def with_location(command: Command) -> Command:
    """Add the options that say where the data is."""
    url = click.option("--url", metavar="URL", help="A server. The key comes from MEMLINE_API_KEY.")
    tenant = click.option("--tenant", metavar="NAME", help="Whose data in the folder.  [default: default]")
    return data_option(url(tenant(embedder_option(command))))


def location_of(data: Path | None, url: str | None, *, creates: bool) -> Path | str | None:
    if data and url:
        raise click.UsageError("give --data or --url, not both")
    if url is not None and "://" not in url:
        raise click.UsageError("--url must start with http:// or https://")
    return (data if data is None or creates else existing_folder(data)) or url


def with_client(*, creates: bool = False, chats: bool = False) -> Callable[[Command], Command]:
    """Add the options that say where the data is, and pass the command a client for it."""

    def decorate(command: Command) -> Command:
        @with_location
        @json_option
        @wraps(command)
        def run(data: Path | None, url: str | None, tenant: str | None, embedder: str | None, **options: Any) -> None:
            from memline.local.connect import connect

            location, chat_model = location_of(data, url, creates=creates), options.pop("chat_model", None)
            with connect(location, tenant=tenant, embedder=embedder, chat_model=chat_model) as client:
                command(client, **options)

        return chat_model_option(run) if chats else run

    return decorate
