"""A client that crosses a fork. Each program runs in a process of its own, so that the test runner never forks."""

import subprocess
import sys

import pytest

import memline
from tests.support.servers import printing_server, url_and_key

pytestmark = pytest.mark.slow

PRELUDE = """
import asyncio, multiprocessing, os, sys, threading, time
import memline

place = sys.argv[1]

def forked(work):
    if (child := os.fork()) == 0:
        work()
        sys.exit(0)
    return child

def succeeded(child):
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
"""


def run(program, *arguments):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + program, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (finished.returncode, finished.stderr) == (0, "")


def stored(folder):
    with memline.connect(folder) as client:
        return sorted(memory.content for memory in client.list("s"))


@pytest.mark.parametrize("writer", ["client", "memline.connect(place)"], ids=["inherited", "own"])
def test_a_childs_writes_outlast_the_parents_close(tmp_path, writer):
    program = f"""
client = memline.connect(place, embedder="hashing")
client.add("s", "parent")
closed, tell = os.pipe()

def write():
    os.read(closed, 1)
    writer = {writer}
    for number in range(20):
        writer.add("s", f"child {{number:02}}")
    os._exit(0)

child = forked(write)
client.close()
os.write(tell, b"!")
succeeded(child)
"""
    run(program, tmp_path)

    assert stored(tmp_path) == [*(f"child {number:02}" for number in range(20)), "parent"]


def test_a_pool_shares_a_busy_client_and_its_loaded_model(tmp_path):
    program = """
client = memline.connect(place)
client.add("s", "I adopted a kitten", wait=True)
stopping = threading.Event()

def keep_busy():
    while not stopping.is_set():
        client.add("other", f"noise {time.time()}")
        client.query("other", "noise")

def work(number):
    assert client.add("s", f"worker {number}", wait=True).indexed
    return client.query("s", "Which pets live here?", k=1).hits[0].content

busy = threading.Thread(target=keep_busy)
busy.start()
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    assert pool.map(work, range(4), 1) == ["I adopted a kitten"] * 4
succeeded(forked(lambda: work(4)))
stopping.set()
busy.join()
assert client.add("s", "parent", wait=True).indexed
"""
    run(program, tmp_path)

    assert stored(tmp_path) == ["I adopted a kitten", "parent", *(f"worker {number}" for number in range(5))]


def test_an_async_client_of_a_folder_serves_children_and_grandchildren(tmp_path):
    program = """
os.chdir(place)
client = memline.connect_async("data", embedder="hashing")
os.chdir("/")
add = lambda text: asyncio.run(client.add("s", text, wait=True))
add("parent")
succeeded(forked(lambda: (add("child"), succeeded(forked(lambda: add("grandchild"))), add("child again"))))
add("parent again")
"""
    run(program, tmp_path)

    assert stored(tmp_path / "data") == ["child", "child again", "grandchild", "parent", "parent again"]


def test_forked_clients_of_a_server_each_read_their_own_answers(tmp_path):
    program = """
blocking, awaiting = memline.Client(place, sys.argv[2], retries=0), memline.AsyncClient(place, sys.argv[2], retries=0)
loop = asyncio.new_event_loop()

def talk(name, wait_for):
    for number in range(30):
        assert blocking.add("s", {"id": f"{name}{number}", "content": "x"}).ids == [f"{name}{number}"]
        assert wait_for(awaiting.get("s", [f"{name}{number}"]))[0].id == f"{name}{number}"

def in_child(name):
    talk(name, asyncio.new_event_loop().run_until_complete)
    blocking.close()
    os._exit(0)

talk("before", loop.run_until_complete)
children = [forked(lambda: in_child(name)) for name in "abc"]
talk("after", loop.run_until_complete)
list(map(succeeded, children))
loop.run_until_complete(awaiting.close())
"""
    serve = ["memline", "serve", "--data", tmp_path, "--port", "0", "--embedder", "hashing"]
    with printing_server(serve, "Serving") as (_, printed):
        run(program, *url_and_key(printed))

    assert len(stored(tmp_path)) == 150
