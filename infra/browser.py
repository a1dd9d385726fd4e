"""Finds a Chromium for the console's tests. Run as a program, it installs one if there is none."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Playwright, sync_playwright

from infra.stack.processes import CannotStartError, run

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


def _find(playwright: Playwright) -> str | None:
    names = [given] if (given := os.environ.get("CHROMIUM")) else [*_NAMES, playwright.chromium.executable_path]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        if (path := _find(playwright)) is None:
            raise CannotStartError("there is no Chromium; run `make browser`, or set CHROMIUM to one")
        with playwright.chromium.launch(executable_path=path, args=_QUIET) as browser:
            yield browser


def _is_root_on_debian() -> bool:
    """Ubuntu's package only points to a snap, which a container cannot run."""
    release = Path("/etc/os-release")
    return release.exists() and "ID=debian" in release.read_text().splitlines() and os.geteuid() == 0


def main() -> None:
    with sync_playwright() as playwright:
        if _find(playwright):
            return
    print("Installing Chromium, once")
    if _is_root_on_debian():
        run(["apt-get", "update"])
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        run(["apt-get", "install", "--yes", "--no-install-recommends", "chromium"], env=environment)
    else:
        run([sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"])


if __name__ == "__main__":
    main()
