"""What must work the same after the move, whoever made the tables."""

import re
import uuid
from datetime import UTC, date, time, timedelta
from decimal import Decimal

from django.contrib.admin.models import LogEntry
from django.contrib.auth import authenticate
from django.contrib.auth.models import Permission, User
from django.core import serializers
from django.core.management import call_command
from django.db import connection, transaction
from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, Sum, Window
from django.db.models.functions import Rank, TruncMonth
from django.test import Client
from django.utils import timezone

from answers import Script, refused, setting
from shop.models import Book, Category, Line, Note, Order, Product, Profile, Specimen, Tag
from writes import EPOCH, PASSWORD, SPECIMENS, trade

script = Script()


def ids(rows):
    return rows.order_by("pk").values_list("pk", flat=True)


def admin():
    browser = Client()
    browser.force_login(User.objects.get(username="admin"))
    return browser


def page(browser, path):
    response = browser.get(path)
    assert response.status_code == 200, response.status_code
    return [line.strip() for line in response.text.splitlines() if line.strip() and "csrfmiddlewaretoken" not in line]


def submit(browser, path, **form):
    response = browser.post(path, form)
    assert response.status_code == 302, re.findall(r'class="errorlist.*', response.text)


@script
def read_every_field_type():
    return Specimen.objects.order_by("id").values()


@script
def read_the_shop_and_its_users():
    models = [User, Permission, LogEntry, Category, Product, Product.tags.through, Book, Profile, Note]
    return {model.__name__: model.objects.order_by("pk").values() for model in models} | {
        # Not by their keys, since MariaDB sorts UUIDs in its own way.
        "Order": Order.objects.order_by("number").values(),
        "Line": Line.objects.order_by("order__number", "product_id").values(),
    }


@script
def look_up_by_every_field_type():
    found = {name: ids(Specimen.objects.filter(**{name: value})) for name, value in SPECIMENS[1].items() if name != "document"}
    assert all(2 in rows for rows in found.values()), found
    return found


@script
def compare_and_search():
    conditions = [
        Q(flag=True), ~Q(maybe=True), Q(duration__gt=timedelta(hours=1)), Q(moment__lt=EPOCH + timedelta(days=2)),
        Q(day__range=(date(2024, 2, 1), date(2024, 3, 12))), Q(clock__gte=time(20)), Q(exact__lt=0), Q(real__gt=1e300),
        Q(char__contains="üße"), Q(email__iexact="ANN@EXAMPLE.COM"), Q(text__icontains="LINES"), Q(slug__regex=r"^a-\w+$"),
        Q(document__name="Zoë"), Q(document__inner__ok=True), Q(document__has_key="sizes"), Q(document__contains={"number": 7}),
        Q(token__in=[uuid.UUID(int=0)]), Q(address__startswith="192.0"), Q(doubled=24), Q(clock__hour=13),
    ]
    found = {str(condition): ids(Specimen.objects.filter(condition)) for condition in conditions}
    assert all(found.values()), found
    return found


@script
def compute_with_times():
    specimens = Specimen.objects.filter(id__gt=len(SPECIMENS))
    month = TruncMonth("placed", tzinfo=UTC)  # MySQL knows no other zone until its tables are loaded
    return [
        specimens.aggregate(Sum("duration"), Min("moment"), Max("clock")),
        specimens.order_by("id").values_list(F("moment") + F("duration")),
        Order.objects.order_by("number").values_list(F("shipped") - F("placed")),
        Order.objects.values(month=month).annotate(orders=Count("*")).order_by("month"),
    ]


@script
def join_and_aggregate():
    return [
        Order.objects.order_by("number").values_list("customer__username").annotate(Sum("line__quantity"), Max("number")),
        Line.objects.aggregate(turnover=Sum(F("quantity") * F("product__price"))),
        ids(Product.objects.filter(tags__name="Sale", active=True, category__parent__name="Everything")),
        ids(User.objects.filter(Exists(Order.objects.filter(customer=OuterRef("pk"), shipped__isnull=True)))),
        Product.objects.order_by("id").values_list(Window(Rank(), partition_by="category", order_by="price")),
        [str(note.subject) for note in Note.objects.order_by("id")[:20]],
    ]


@script
def export_the_specimens():
    return serializers.serialize("python", Specimen.objects.filter(id__lte=len(SPECIMENS)).order_by("id"))


@script
def resume_a_session():
    browser = Client()
    with open("session") as file:
        browser.cookies["sessionid"] = file.read()
    return page(browser, "/admin/")


@script
def log_in():
    browser = Client()
    submit(browser, "/admin/login/", username="Edith", password=PASSWORD)
    return [
        sorted(User.objects.get(username="Edith").get_all_permissions()),
        browser.get("/admin/shop/product/").status_code,
        browser.get("/admin/auth/user/").status_code,
        authenticate(username="gone", password=PASSWORD),
    ]


@script
def browse_the_admin():
    browser = admin()
    lists = ["shop/product/", "shop/product/?active__exact=0", "shop/product/?q=ANVIL", "shop/specimen/", "auth/user/?q=customer3"]
    forms = ["shop/specimen/2/change/", "shop/product/3/change/", "auth/group/1/change/"]
    # A form's choices come in no fixed order.
    return [page(browser, "/admin/" + path) for path in lists] + [sorted(page(browser, "/admin/" + path)) for path in forms]


@script
def edit_in_the_admin():
    browser = admin()
    form = dict(name="Wrench", sku="W-1", price="9.90", stock=3, active="on", added_0="2024-07-01", added_1="12:00", category=2, tags=["new"])
    submit(browser, "/admin/shop/product/add/", **form)
    wrench = Product.objects.get(sku="W-1")
    submit(browser, f"/admin/shop/product/{wrench.id}/change/", **form | dict(name="Spanner", tags=["Sale", "heavy"]))
    submit(browser, "/admin/auth/user/add/", username="newcomer", password1=PASSWORD, password2=PASSWORD, usable_password="true")
    submit(browser, "/admin/shop/product/", action="delete_selected", _selected_action=[2, 3], post="yes")
    return [
        Product.objects.filter(id__in=[2, 3, wrench.id]).values(),
        sorted(wrench.tags.values_list("name", flat=True)),
        LogEntry.objects.order_by("-id").values_list("id", "action_flag", "change_message")[:5],
    ]


@script
def write_every_field_type():
    written = [Specimen.objects.create(**fields, stamped=EPOCH).id for fields in SPECIMENS]
    return Specimen.objects.filter(id__in=written).order_by("id").values()


@script
def take_the_defaults_of_the_database():
    specimen = Specimen.objects.get(id=Specimen.objects.create(small=21).id)
    assert abs(specimen.stamped - timezone.now()) < timedelta(minutes=5), specimen.stamped
    return [specimen.rank, specimen.label, specimen.doubled]


@script
def compute_a_generated_field_again():
    Specimen.objects.filter(id=1).update(small=F("small") + 50)
    return Specimen.objects.get(id=1).doubled


@script
def go_on_trading_with_the_next_ids():
    last = Order.objects.latest("number").number
    for number in range(last + 1, last + 9):
        trade(number)
    Book.objects.create(name="Almanac", sku="BOOK-2", price=5, added=EPOCH, category=Category.objects.create(name="Maps"), pages=9)
    return {model.__name__: ids(model.objects) for model in [User, Profile, Category, Product, Book, Note, Specimen]}


@script
def write_in_bulk():
    Tag.objects.bulk_create([Tag("new"), Tag("fragile")], ignore_conflicts=True)
    Specimen.objects.bulk_create(Specimen(**fields | dict(rank=99)) for fields in SPECIMENS)
    specimens = list(Specimen.objects.filter(rank=99).order_by("id"))
    for specimen, fields in zip(specimens, SPECIMENS[1:]):
        specimen.flag, specimen.token, specimen.duration = True, fields["token"], fields["duration"]
    Specimen.objects.bulk_update(specimens, ["flag", "token", "duration"])
    return [Tag.objects.count(), Specimen.objects.filter(rank=99).order_by("id").values_list("flag", "token", "duration", "address")]


@script
def lock_and_update():
    with transaction.atomic():
        product = Product.objects.select_for_update().get(sku="Sku-12")
        Product.objects.filter(id=product.id).update(price=F("price") * Decimal("1.075"), active=~F("active"))
    return Product.objects.filter(id=product.id).values_list("price", "active")


@script
def delete_with_all_that_depends():
    shelf = Category.objects.create(name="Attic")
    Category.objects.create(name="Box", parent=Category.objects.create(name="Corner", parent=shelf))
    return [shelf.delete(), User.objects.get(username="customer20").delete(), Order.objects.get(number=22).delete(), Tag.objects.get(name="heavy").delete()]


@script
def refuse_what_breaks_a_rule():
    product, order, specimen = Product.objects.filter(sku="Sku-12"), Order.objects.filter(number=12), Specimen.objects.filter(id=1)
    other = Product.objects.get(sku="Sku-13")
    return refused(
        null=setting(product, name=None),
        null_time=setting(product, added=None),
        too_long=setting(product, name="x" * 31),
        too_many_digits=setting(product, price=F("price") + 10**6),
        negative_positive=setting(product, stock=-1),
        negative_positive_big=setting(specimen, positive_big=-1),
        past_small=setting(specimen, small=32768),
        check=setting(product, price=-1),
        check_of_two_columns=setting(order, shipped=EPOCH),
        unique=setting(product, sku=other.sku),
        unique_together=setting(product, name=other.name, category=other.category),
        unique_constraint=setting(order, number=13),
        no_parent=setting(product, category_id=9999),
        composite_key=lambda: Line.objects.create(order=order.get(), product=product.get(), quantity=1),
    )


@script
def find_nothing_to_migrate():
    call_command("migrate", check_unapplied=True, verbosity=0)
    call_command("clearsessions")
    return sorted(connection.introspection.table_names())
