from memline.domain.time import SECOND, from_micros


def ids(found):
    return [memory.id for memory in getattr(found, "hits", found)]


def notes(*names, **fields):
    return [{"id": name, "content": f"a note about {name}", **fields} for name in names]


def numbered(count, **fields):
    return notes(*(f"m{number:04}" for number in range(count)), **fields)


def moment(backend, seconds=0):
    return from_micros(backend.clock.now() + int(seconds * SECOND)).isoformat()


def said(*contents):
    return [{"role": "user", "content": str(content)} for content in contents]


def texts(messages):
    return [message.message["content"] for message in messages]
