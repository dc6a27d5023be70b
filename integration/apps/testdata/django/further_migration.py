"""The site's next release. It alters, renames and drops what the first one made."""

from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]

    operations = [
        migrations.RemoveIndex("product", "product_newest"),
        migrations.RemoveIndex("product", "product_lower_name"),
        migrations.RenameIndex("product", old_name="product_available", new_name="product_on_offer"),
        migrations.RemoveConstraint("product", "product_price_not_negative"),
        migrations.RemoveConstraint("order", "order_one_number"),
        migrations.RemoveConstraint("profile", "profile_one_nickname"),
        migrations.AlterUniqueTogether("product", set()),
        migrations.AlterField("product", "sku", models.CharField(max_length=12)),
        migrations.AlterField("product", "name", models.CharField(max_length=60, db_index=True)),
        migrations.AlterField("product", "price", models.DecimalField(max_digits=12, decimal_places=3)),
        migrations.AlterField("product", "added", models.DateTimeField(null=True)),
        migrations.AlterField("category", "name", models.CharField(max_length=80, unique=True)),
        migrations.AlterField("category", "id", models.BigAutoField(primary_key=True)),
        migrations.AlterField("specimen", "char", models.TextField(default="")),
        migrations.AlterField("specimen", "email", models.EmailField(default="", db_index=True)),
        migrations.AlterField("specimen", "integer", models.BigIntegerField(default=0)),
        migrations.AlterField("specimen", "positive", models.IntegerField(default=0)),
        migrations.AlterField("specimen", "positive_small", models.PositiveBigIntegerField(default=0)),
        migrations.AlterField("specimen", "maybe", models.BooleanField(default=False)),
        migrations.AlterField("specimen", "rank", models.IntegerField(db_default=8)),
        migrations.RenameField("product", "remark", "comment"),
        migrations.RenameField("specimen", "moment", "instant"),
        migrations.RenameField("order", "customer", "buyer"),
        migrations.RemoveField("specimen", "slug"),
        migrations.RemoveField("specimen", "doubled"),
        migrations.RemoveField("specimen", "positive_big"),
        migrations.RemoveField("category", "parent"),
        migrations.RenameModel("Note", "Remark"),
        migrations.DeleteModel("Book"),
        migrations.AddField("product", "featured", models.BooleanField(default=False)),
        migrations.AddIndex("product", models.Index(fields=["featured", "name"], name="product_featured")),
        migrations.AddConstraint("line", models.CheckConstraint(condition=models.Q(quantity__gt=0), name="line_not_empty")),
        migrations.CreateModel(
            "Refund",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("order", models.ForeignKey("shop.order", models.CASCADE)),
                ("clerk", models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)),
            ],
        ),
    ]
