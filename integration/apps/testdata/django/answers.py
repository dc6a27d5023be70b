"""Runs operations, and prints their answers so that equal values of equal types look the same."""

import hashlib
import json
from datetime import datetime

from django.db import DataError, IntegrityError, transaction
from django.db.models import QuerySet


class Script:
    """Operations, in the order of their definition. An instance is their decorator."""

    def __init__(self):
        self.operations = []

    def __call__(self, operation):
        self.operations.append(operation)
        return operation

    def run(self):
        for operation in self.operations:
            line = {"operation": operation.__name__.replace("_", " ")}
            try:
                line["answer"] = plain(operation())
            except Exception as error:
                line["error"] = f"{type(error).__name__}: {error}"
            print(json.dumps(line))


def plain(value):
    match value:
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple() | QuerySet():
            return [plain(item) for item in value]
        case bytes() | memoryview():
            return "bytes " + hashlib.sha256(value).hexdigest()
        case datetime():
            return value.isoformat()
        case None | bool() | int() | str():
            return value
    return repr(value)


def accepts(write):
    """Says whether the database takes a write, up to its commit. Any error but a refusal is raised."""
    try:
        with transaction.atomic():
            write()
    except (DataError, IntegrityError):
        return False
    return True


def refused(**writes):
    taken = [name for name, write in writes.items() if accepts(write)]
    assert not taken, f"the database took: {taken}"
    return list(writes)


def setting(rows, **values):
    """An update. Unlike a refused insert, a refused update uses up no id."""

    def update():
        assert rows.update(**values) > 0, "there is no such row"

    return update
