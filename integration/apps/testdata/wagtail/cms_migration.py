from django.db import migrations, models
from wagtail.fields import RichTextField


class Migration(migrations.Migration):
    dependencies = [("blog", "0001_initial"), ("sessions", "0001_initial")]

    operations = [
        migrations.AlterField("Post", "body", RichTextField(null=True)),
        migrations.CreateModel(
            "Visit",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("page", models.ForeignKey("wagtailcore.Page", models.CASCADE)),
                ("session", models.ForeignKey("sessions.Session", models.CASCADE)),
            ],
        ),
    ]
