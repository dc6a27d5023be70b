"""Runs further_migration.py, and uses what it has changed."""

import shutil
from decimal import Decimal
from functools import cache

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from answers import Script, refused, setting
from writes import EPOCH

script = Script()


@cache
def migrated():
    return MigrationLoader(connection).project_state().apps


def rows(model):
    return migrated().get_model("shop", model).objects


@script
def migrate_further():
    shutil.copy("further_migration.py", "shop/migrations/0002_further.py")
    call_command("migrate", verbosity=0)
    return sorted(connection.introspection.table_names())


@script
def read_what_was_altered_and_renamed():
    return [
        rows("Specimen").filter(id__in=[2, 3, 4]).order_by("id").values(),
        rows("Product").order_by("id").values(),
        rows("Order").order_by("number").values_list("buyer__username"),
        rows("Remark").order_by("id").values(),
    ]


@script
def find_the_indexes_dropped_renamed_and_added():
    with connection.cursor() as cursor:
        return sorted(name for name in connection.introspection.get_constraints(cursor, "shop_product") if name.startswith("product_"))


@script
def write_what_dropped_constraints_refused():
    other = rows("Product").get(sku="Sku-13")
    return [
        rows("Product").filter(sku="Sku-12").update(sku=other.sku, name=other.name, category=other.category_id, price=-1, added=None),
        rows("Order").filter(number=12).update(number=13),
        rows("Profile").filter(nickname="Nick15").update(nickname="nick16"),
        rows("Specimen").filter(id=2).update(positive=-5),
    ]


@script
def write_what_widened_fields_hold():
    return [
        rows("Product").filter(sku="Sku-15").update(name="y" * 60, price=Decimal("123456789.125")),
        rows("Specimen").filter(id=2).update(char="z" * 500, integer=2**40, positive_small=2**40),
        rows("Category").create(name="c" * 80).id,
        rows("Category").create(id=2**40, name="Far").id,
    ]


@script
def insert_after_the_migration():
    specimen = rows("Specimen").create(instant=EPOCH)
    refund = rows("Refund").create(order=rows("Order").get(number=15), clerk_id=1)
    remark = rows("Remark").create(content_type_id=1, object_id=1, body="Still counted")
    return [rows("Specimen").get(id=specimen.id).rank, refund.id, remark.id]


@script
def refuse_what_breaks_a_rule_after_the_migration():
    product = rows("Product").filter(sku="Sku-16")
    return refused(
        too_long=setting(product, name="y" * 61),
        negative_positive=setting(rows("Specimen").filter(id=2), positive_small=-1),
        new_not_null=setting(rows("Specimen").filter(id=2), maybe=None),
        new_check=setting(rows("Line").filter(product=product.get()), quantity=0),
        unique=setting(rows("Category").filter(name="Tools"), name="Toys"),
        no_parent=setting(product, category_id=9999),
    )
