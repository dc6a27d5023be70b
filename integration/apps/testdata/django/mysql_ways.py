"""What Django does otherwise in its own PostgreSQL schema, but must do as on MySQL in one that replicant made."""

from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.db import connection

from answers import Script, accepts, refused, setting
from shop.models import Order, Product, Profile, Specimen, Tag
from writes import PASSWORD

script = Script()


@script
def look_up_without_case():
    return [
        authenticate(username="EDITH", password=PASSWORD).username,
        User.objects.get(email="edith@EXAMPLE.com").username,
        Product.objects.filter(sku__in=["SKU-12", "sku-13"]).order_by("id").values_list("sku"),
        Tag.objects.get_or_create(name="SALE")[1],
        Product.objects.filter(tags="sale").count(),
    ]


@script
def sort_without_case():
    return Tag.objects.order_by("name").values_list("name")


@script
def refuse_what_is_equal_under_the_collation():
    customer = User.objects.filter(email="c12@example.com")
    return refused(
        case=setting(customer, username="ADMIN"),
        accent=setting(customer, username="ádmin"),
        key=lambda: Tag.objects.create(name="NEW"),
    )


@script
def keep_the_unique_index_on_an_expression():
    """MariaDB has none, so there it takes the write."""
    return accepts(setting(Profile.objects.filter(nickname="Nick12"), nickname="NICK13"))


@script
def keep_the_unsigned_ranges():
    specimen = Specimen.objects.filter(id=1)
    specimen.update(positive_small=2**16 - 1, positive=2**32 - 1)
    largest = specimen.values_list("positive_small", "positive").get()
    specimen.update(positive=0)  # the further migration narrows this field
    return [largest, refused(small=setting(specimen, positive_small=2**16), integer=setting(specimen, positive=2**32))]


@script
def keep_the_names_of_indexes_and_constraints():
    found = {}
    with connection.cursor() as cursor:
        for model in [Product, Profile, Order]:
            present = connection.introspection.get_constraints(cursor, model._meta.db_table)
            found |= {item.name: item.name in present for item in model._meta.indexes + model._meta.constraints}
    return found


@script
def keep_the_comments():
    with connection.cursor() as cursor:
        tables = connection.introspection.get_table_list(cursor)
        columns = connection.introspection.get_table_description(cursor, "shop_product")
    return {item.name: item.comment for item in tables + columns if item.comment}
