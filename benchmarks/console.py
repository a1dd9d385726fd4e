"""How long the console's pages take in Chromium on a large space, beside a small one in the same run."""

import argparse
import random
import statistics
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page

import memline
from infra.browser import chromium
from infra.stack.processes import free_port, run, serving

_SMALL, _BATCH, _ROUNDS = 1000, 100, 5
_WORDS = ["".join(parts) for parts in product("bdklmnprst", "aeiou", "lmnrs", "aeio")]

# Each page's address, and what is there once it is complete.
_PAGES = {
    "Newest memories, with the counts": ("memories", "main:has(.badge) .rows li:nth-child(50)"),
    "A filter that half match": ("memories?" + urlencode({"filter": '{"role": "user"}'}), ".rows li:nth-child(50)"),
    "A filter that only the oldest matches": ("memories?contains=Needle", ".rows li"),
    "A query with signals and neighbours": ("query?text=balo+kemi", ".hit"),
    "A document's passages": ("documents/guide", ".passage"),
}

_TIMED_VISIT = """([address, selector]) => new Promise((resolve) => {
  const started = performance.now();
  const done = () => resolve(performance.now() - started);
  const look = () => requestAnimationFrame(document.querySelector(selector) ? done : look);
  location.hash = address;
  look();
})"""


def _fill(client: memline.Client, space: str, size: int) -> None:
    seeded = random.Random(1)
    client.add(space, "Needle")
    client.documents.put(space, "guide", "# Water\n\nIt is safe to drink.", format="markdown")
    for batch in range(size // _BATCH):
        texts = (" ".join(seeded.choices(_WORDS, k=14)) for _ in range(_BATCH))
        turns = [{"content": text, "role": seeded.choice(["user", "assistant"])} for text in texts]
        client.add(space, [turn | {"thread_id": f"t{batch}"} for turn in turns])
    while client.stats(space).pending:
        time.sleep(0.5)


def _milliseconds(page: Page, address: str, selector: str) -> float:
    page.evaluate(_TIMED_VISIT, ["#/nowhere", "main > .empty"])
    return float(page.evaluate(_TIMED_VISIT, [address, selector]))


def _report(page: Page, size: int) -> None:
    print(f"| Page | {_SMALL:,} memories | {size:,} | Ratio | First visit at {size:,} |\n|---|---|---|---|---|")
    for name, (address, selector) in _PAGES.items():
        small, large = (
            [_milliseconds(page, f"#/spaces/{space}/{address}", selector) for _ in range(_ROUNDS + 1)]
            for space in ("small", "large")
        )
        base, usual = statistics.median(small[1:]), statistics.median(large[1:])
        print(f"| {name} | {base:,.0f} ms | {usual:,.0f} ms | {usual / base:.1f} | {large[0]:,.0f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    size, port, command = parser.parse_args().memories, free_port(), [sys.executable, "-m", "memline"]
    with tempfile.TemporaryDirectory() as folder:
        with memline.connect(folder, embedder="hashing") as client:
            _fill(client, "small", _SMALL)
            _fill(client, "large", size)
        key = run([*command, "keys", "create", "--data", folder, "--tenant", "default"]).strip()
        url, serve = f"http://127.0.0.1:{port}", [*command, "serve", "--data", folder, "--port", str(port)]
        with serving(serve, f"{url}/health", Path(folder, "log")), chromium() as browser:
            page = browser.new_page()
            page.goto(f"{url}/console#key={key}")
            page.wait_for_selector("h1")
            _report(page, size)


if __name__ == "__main__":
    main()
