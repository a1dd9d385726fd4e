"""The `memline` command."""

import logging
import os
import sys

import click

from memline._version import __version__
from memline.cli import chat, demo, documents, failures, keys, mcp, memories, serve, spaces, threads, transfer, upkeep
from memline.cli.output import one_line
from memline.domain.errors import MemlineError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="memline")
def memline() -> None:
    """Long-term memory for AI agents. Start with `memline demo`."""


for _command in (
    demo.demo,
    serve.serve,
    mcp.mcp,
    keys.keys,
    memories.add,
    memories.query,
    memories.forget,
    memories.list_,
    spaces.stats,
    spaces.erase,
    threads.threads,
    chat.chat,
    documents.ingest,
    documents.documents,
    transfer.export,
    transfer.import_,
    failures.failed,
    failures.dead_letters,
    upkeep.doctor,
    upkeep.reindex,
    upkeep.backup,
):
    memline.add_command(_command)


def main() -> None:
    """Run the command. Whatever goes wrong is one line on standard error."""
    _log_to_stderr()
    try:
        sys.exit(memline.main(prog_name="memline", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("stopped", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again as it exits.
        sys.exit(141)
    except (MemlineError, OSError) as error:
        _fail(str(error), 1)


def _fail(message: str, status: int) -> None:
    click.echo(f"memline: {one_line(message)}", err=True)
    sys.exit(status)


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("memline: %(message)s"))
    logging.getLogger("memline").addHandler(handler)
    logging.getLogger("memline").setLevel(logging.INFO)
    # A failed request reaches the user as the command's own error.
    logging.getLogger("memline.api").setLevel(logging.ERROR)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
