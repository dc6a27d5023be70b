"""What the site's users write while it is on MySQL."""

import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.db.models import F
from django.test import Client

from shop.models import Book, Category, Line, Note, Order, Product, Profile, Specimen, Tag

PASSWORD = "correct horse"
EPOCH = datetime(2024, 3, 10, 7, 30, 0, 123456, UTC)  # half an hour before Chicago's clocks go forward
WORDS = ["anvil", "Bellows", "crème", "Dübel", "easel", "Funnel", "歯車", "hinge 🔩", "o'ring", "50%_off"]

# Each field's usual value, and the ends of the range that Django documents for it.
SPECIMENS = [
    {},
    dict(
        flag=True, maybe=False, char="Grüße 🌍", choice="l", text="two\nlines, a \\ and a \t", slug="a-slug",
        email="Ann@example.com", url="https://example.com/?q=1", file="files/a.txt", image="images/a.png", path="./urls.py",
        small=12, integer=34, big=56, positive_small=7, positive=8, positive_big=9, real=0.1, exact=Decimal("1234.500000"),
        day=date(2024, 2, 29), moment=EPOCH, clock=time(13, 14, 15, 161718), duration=timedelta(days=1, hours=2, microseconds=3),
        token=uuid.UUID("12345678-9abc-4def-8123-456789abcdef"), address="192.0.2.1",
        blob=bytes(range(256)),
        document={"name": "Zoë", "inner": {"ok": True}, "sizes": [1, 2.5, None]},  # in the order that jsonb gives keys
    ),
    dict(
        maybe=True, char="x" * 40, text="long " * 20000, small=32767, integer=2**31 - 1, big=2**63 - 1,
        positive=2**31 - 1, positive_big=2**63 - 1, real=1.7976931348623157e308, exact=Decimal("99999999999999.999999"),
        day=date(9999, 12, 31), moment=datetime(9999, 12, 30, tzinfo=UTC), clock=time(23, 59, 59, 999999),
        duration=timedelta(days=36500), token=uuid.UUID(int=2**128 - 1), address="2001:db8::1", document=[], blob=b"\0" * 70000,
    ),
    dict(
        char="trailing ", small=-32768, integer=-(2**31), big=-(2**63), real=-5e-300, exact=Decimal("-0.000001"),
        day=date(1000, 1, 1), moment=datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC), clock=time(0), duration=timedelta(seconds=-90),
        token=uuid.UUID(int=0), address="::ffff:192.0.2.1", document="only a string", blob=b"",
    ),
]


def seed():
    User.objects.create_superuser("admin", "admin@example.com", PASSWORD)
    editors = Group.objects.create(name="Editors")
    editors.permissions.set(Permission.objects.filter(codename__in=["view_product", "change_product"]))
    User.objects.create_user("Edith", "Edith@example.com", PASSWORD, is_staff=True).groups.add(editors)
    User.objects.create_user("gone", password=PASSWORD, is_active=False)

    everything = Category.objects.create(name="Everything")
    for name in ["Tools", "Books", "Toys"]:
        Category.objects.create(name=name, parent=everything)
    Tag.objects.bulk_create(Tag(name) for name in ["new", "Sale", "heavy"])
    for fields in SPECIMENS:
        Specimen.objects.create(**fields)
    Book.objects.create(name="Atlas", sku="BOOK-1", price=30, added=EPOCH, category=Category.objects.get(name="Books"), pages=320)
    for number in range(1, 41):
        trade(number)

    # This session has to outlive the move.
    browser = Client()
    assert browser.login(username="admin", password=PASSWORD)
    with open("session", "w") as file:
        file.write(browser.session.session_key)


def write():
    """Some more trade, and a visit to the admin."""
    last = Order.objects.latest("number").number
    for number in range(last + 1, last + 11):
        trade(number)
    browser = Client()
    assert browser.login(username="admin", password=PASSWORD)
    assert browser.post("/admin/shop/category/add/", {"name": f"Shelf {last}"}).status_code == 302
    browser.logout()


@transaction.atomic
def trade(number):
    """Inserts, updates and deletes rows of most tables, the same way for the same number."""
    chance = random.Random(number)
    when = EPOCH + timedelta(hours=7 * number)
    customer = User.objects.create_user(f"customer{number}", f"c{number}@example.com", PASSWORD, date_joined=when)
    Profile.objects.create(user=customer, nickname=f"Nick{number}")
    product = Product.objects.create(
        name=f"{WORDS[number % len(WORDS)]} {number}", sku=f"Sku-{number}", price=Decimal(chance.randrange(10000)) / 100,
        stock=chance.randrange(50), active=number % 4 > 0, added=when, category=Category.objects.get(name=chance.choice(["Tools", "Toys"])),
    )
    product.tags.set(chance.sample(["new", "Sale", "heavy"], number % 3))
    Note.objects.create(subject=product, body=f"About {product.name}")
    order = Order.objects.create(id=uuid.UUID(int=chance.getrandbits(128), version=4), customer=customer, number=number, placed=when)
    for item in Product.objects.order_by("-id")[:3]:
        Line.objects.create(order=order, product=item, quantity=chance.randint(1, 5))
    Specimen.objects.create(
        flag=number % 2 == 0, integer=number, moment=when, day=when.date(), clock=when.time(), document={"number": number},
        duration=timedelta(seconds=chance.randrange(7200)), token=order.id, address=f"198.51.100.{number % 256}",
    )

    Order.objects.filter(number=number - 2).update(shipped=when)
    Product.objects.filter(sku=f"Sku-{number - 1}").update(stock=F("stock") + 1)
    if number % 7 == 0:
        User.objects.filter(username=f"customer{number - 3}").delete()
        Product.objects.filter(sku=f"Sku-{number - 4}").delete()
        Specimen.objects.filter(integer=number - 5, token__isnull=False).update(duration=timedelta(minutes=number), flag=True)
        # The highest id is gone, so a counter that starts from the rows would hand it out again.
        Note.objects.latest("id").delete()
