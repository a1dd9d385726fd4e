"""One program, for agentmemory or for its drop-in. It keeps away from the calls on which they differ by design."""

import json
import sys
from pathlib import Path

TEA = ["green tea with lemon", "green tea with a lemon", "hot green tea with lemon", "iced green tea with lemon"]
CARS = ["fast red sports car", "a fast red sports car", "my fast red sports car"]
TEXTS = [*TEA, *CARS, "quantum physics", "black coffee", "green tea", "woke up", "ate", "slept", "", "1", "2", "7", "8"]


def plain(value):
    """Keep the types of what differs from run to run, and three digits of a distance."""
    if isinstance(value, dict):
        shown = {key: plain(child) for key, child in value.items()}
        shown |= {key: type(value[key]).__name__ for key in ("created_at", "updated_at") if key in value}
        return shown | ({"embedding": [len(e), round(max(e), 3)]} if (e := value.get("embedding")) else {})
    if isinstance(value, list):
        return list(map(plain, value))
    return round(value, 3) + 0.0 if isinstance(value, float) else value


def run(am, exists, version, folder):
    novel, seen = "novel" if version == "0.4.8" else "unique", {}

    def see(name, value):
        seen[name] = plain(value)

    def made(generated_id):
        """0.4.8 stopped returning it."""
        return generated_id if version == "0.3.1" else "not compared"

    def brief(name, records, *keys):
        see(name, [[record["id"], *(record["metadata"].get(key) for key in keys)] for record in records])

    see("nothing", [am.search_memory("notes", "green tea"), am.get_memories("notes"), am.get_memory("notes", "x")])
    for n, text in enumerate([*TEA, *CARS, "quantum physics"]):
        see("create", made(am.create_memory("notes", text, {"n": n, "tea": text in TEA, "a.b": n % 2, "half": n / 2})))
    see("search", am.search_memory("notes", TEA[0], 3))
    see("search within", am.search_memory("notes", TEA[0], 8, None, None, True, True, 0.9, 0.01))
    see("search without distances", am.search_memory("notes", TEA[0], 1, include_distances=False))
    see("a bound of 1 is none", len(am.search_memory("notes", TEA[0], 100, max_distance=1.0)))
    brief("search by text", am.search_memory("notes", "green tea", contains_text="iced"))
    for where in ({"tea": "True"}, {"tea": "True", "n": 1}, {"n": {"$gt": 5}}, {"a.b": 1}, {"gone": {"$ne": 1}}):
        brief(f"where {where}", am.get_memories("notes", filter_metadata=where))
    brief("either", am.get_memories("notes", "asc", filter_metadata={"$or": [{"n": 1}, {"half": {"$gte": 3.0}}]}))
    brief("oldest", am.get_memories("notes", "asc", "red", n_results=2))
    see("newest", am.get_memories("notes", n_results=1, include_embeddings=False))

    if version == "0.4.8":
        am.cluster(0.7, 2, "notes")
        labels = {record["document"]: record["metadata"]["cluster"] for record in am.get_memories("notes")}
        see("noise", sorted(text for text in labels if labels[text] == "noise"))
        see("clusters", sorted(sorted(t for t in labels if labels[t] == label) for label in ("1", "2")))
        see("flattened", am.create_memory("shapes", "ate", {"list": [1, "a"], "dict": {"k": None}}, id="own"))
        see("flattened values", am.get_memory("shapes", "own"))

    first = "0" * 16
    am.update_memory("notes", first, "black coffee", {"tea": False, "new": "yes", "cluster": "none"})
    see("update", [am.get_memory("notes", first), am.update_memory("notes", "missing", "ate", {"n": 1})])
    see("exists", [exists("notes", first), exists("notes", first, {"new": "no"}), exists("notes", "missing")])
    am.delete_memory("notes", first)
    see("delete similar", [am.delete_similar_memories("notes", text) for text in (CARS[0], "woke up")])
    see("delete either", am.delete_memories("notes", "iced", {"n": 7}))
    brief("left", am.get_memories("notes"))

    for text in (TEA[0], TEA[0], "quantum physics", TEA[1]):
        am.create_unique_memory("facts", text, {}, 0.7)
    brief("unique", am.get_memories("facts"), novel, "related_to", "related_document")
    brief("only novel", am.search_memory("facts", TEA[0], **{novel: True}))

    am.reset_epoch()
    see(
        "epochs",
        [am.get_epoch(), made(am.create_event("woke up", {})), am.increment_epoch(), made(am.create_event("ate", {}))],
    )
    see("set epoch", [am.set_epoch(7), am.increment_epoch(), made(am.create_event("slept", {"where": "home"}))])
    see("events", [am.get_events(), am.get_events(2), am.reset_epoch(), am.get_epoch()])

    am.create_memory("own-vectors", "ate", {}, [0.6, 0.8], "v")
    am.export_memory_to_file(str(Path(folder, "memory.json")))
    am.wipe_category("notes")
    am.create_memory("later", "ate", {})
    see("wiped", [am.count_memories("notes"), am.count_memories("facts")])
    am.import_file_to_memory(str(Path(folder, "memory.json")))
    exported = am.export_memory_to_json()
    see("imported", {name: [record["id"] for record in records] for name, records in exported.items()})
    see("own vectors", exported["own-vectors"])
    brief("search after import", am.search_memory("notes", TEA[1], 1), "n")
    columns = am.list_to_chroma_collection(exported["events"])
    see("columns", [sorted(columns), am.chroma_collection_to_list(columns) == exported["events"]])
    am.wipe_all_memories()
    see("wiped all", am.export_memory_to_json())
    return seen


if __name__ == "__main__":
    from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

    # Both sides use the same vectors, and Chroma downloads no model.
    vectors = json.loads(Path("vectors.json").read_text())
    ONNXMiniLM_L6_V2.__call__ = lambda _, texts: [vectors[text] for text in texts]

    import agentmemory

    Path("seen.json").write_text(json.dumps(run(agentmemory, agentmemory.main.memory_exists, sys.argv[1], ".")))
