"""A model of every field type, and a small shop with every kind of key, index and constraint."""

import uuid

from django.conf import settings
from django.contrib.contenttypes.fields import GenericForeignKey
from django.contrib.contenttypes.models import ContentType
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower, Now


class Specimen(models.Model):
    flag = models.BooleanField(default=False)
    maybe = models.BooleanField(null=True)
    char = models.CharField(max_length=40, default="")
    choice = models.CharField(max_length=1, choices=[("s", "small"), ("l", "large")], default="s")
    text = models.TextField(default="")
    slug = models.SlugField(default="")
    email = models.EmailField(default="")
    url = models.URLField(default="")
    file = models.FileField(default="")
    image = models.ImageField(default="")
    path = models.FilePathField(path=".", default="")
    small = models.SmallIntegerField(default=0)
    integer = models.IntegerField(default=0)
    big = models.BigIntegerField(default=0)
    positive_small = models.PositiveSmallIntegerField(default=0)
    positive = models.PositiveIntegerField(default=0)
    positive_big = models.PositiveBigIntegerField(default=0)
    real = models.FloatField(default=0)
    exact = models.DecimalField(max_digits=20, decimal_places=6, default=0)
    day = models.DateField(null=True)
    moment = models.DateTimeField(null=True)
    clock = models.TimeField(null=True)
    duration = models.DurationField(null=True)
    token = models.UUIDField(null=True)
    address = models.GenericIPAddressField(null=True)
    document = models.JSONField(null=True)
    blob = models.BinaryField(null=True)
    doubled = models.GeneratedField(expression=F("small") * 2, output_field=models.BigIntegerField(), db_persist=True)
    rank = models.IntegerField(db_default=7)
    label = models.CharField(max_length=20, db_default="it's new")
    stamped = models.DateTimeField(db_default=Now())


class Category(models.Model):
    id = models.SmallAutoField(primary_key=True)
    name = models.CharField(max_length=50, unique=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")

    def __str__(self):
        return self.name


class Tag(models.Model):
    name = models.SlugField(primary_key=True)

    def __str__(self):
        return self.name


class Product(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=30, db_index=True)
    sku = models.CharField(max_length=12, unique=True, db_comment="As printed on the box")
    price = models.DecimalField(max_digits=8, decimal_places=2)
    stock = models.PositiveIntegerField(default=0)
    active = models.BooleanField(default=True)
    added = models.DateTimeField()
    remark = models.CharField(max_length=100, blank=True)
    category = models.ForeignKey(Category, models.PROTECT)
    tags = models.ManyToManyField(Tag, blank=True)

    class Meta:
        db_table_comment = "What is for sale"
        unique_together = [("category", "name")]
        indexes = [
            models.Index(fields=["-added", "price"], name="product_newest"),
            models.Index(fields=["active", "stock"], name="product_available"),
            models.Index(Lower("name"), name="product_lower_name"),
        ]
        constraints = [models.CheckConstraint(condition=Q(price__gte=0), name="product_price_not_negative")]

    def __str__(self):
        return self.name


class Book(Product):
    pages = models.PositiveSmallIntegerField()


class Profile(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    nickname = models.CharField(max_length=20)
    seen = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(Lower("nickname"), name="profile_one_nickname")]


class Order(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    number = models.PositiveBigIntegerField()
    placed = models.DateTimeField()
    shipped = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["number"], name="order_one_number"),
            models.CheckConstraint(condition=Q(shipped__isnull=True) | Q(shipped__gte=F("placed")), name="order_shipped_later"),
        ]


class Line(models.Model):
    pk = models.CompositePrimaryKey("order", "product")
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.ForeignKey(Product, models.CASCADE)
    quantity = models.PositiveSmallIntegerField()


class Note(models.Model):
    content_type = models.ForeignKey(ContentType, models.CASCADE)
    object_id = models.PositiveBigIntegerField()
    subject = GenericForeignKey()
    body = models.TextField()
