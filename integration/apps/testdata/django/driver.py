"""Runs the parts that its arguments name, in order, on the database that DATABASE_URL names."""

import os
import sys

import django
from django.core.management import call_command

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

# These import models, which they cannot before the setup.
import further
import mysql_ways
import operations
import writes


def install():
    call_command("makemigrations", "shop", verbosity=0)
    call_command("migrate", verbosity=0)


PARTS = {
    "install": install,
    "seed": writes.seed,
    "write": writes.write,
    "operate": operations.script.run,
    "keep-mysql-ways": mysql_ways.script.run,
    "migrate-further": further.script.run,
}

for part in sys.argv[1:]:
    PARTS[part]()
