"""Runs the part that its argument names, on the database that DATABASE_URL names."""

import io
import os
import shutil
import sys

import django
from django.core.management import call_command

os.environ["DJANGO_SETTINGS_MODULE"] = "cms_settings"
django.setup()

# These import models, which they cannot before the setup.
import PIL.Image
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from wagtail.documents.models import Document
from wagtail.images.models import Image
from wagtail.models import Page, Site

from answers import Script
from blog.models import Post

LOGIN = {"username": "admin", "password": "for tests only"}
script, further = Script(), Script()
browser = Client()


def home():
    return Site.objects.get().root_page


def publish(slug, title, body=""):
    post = home().add_child(instance=Post(slug=slug, title=title, body=body))
    post.tags.add("sea")
    post.save_revision().publish()


def upload(title):
    picture = io.BytesIO()
    PIL.Image.new("RGB", (8, 8)).save(picture, "PNG")
    return [
        browser.post("/admin/images/add/", {"title": title, "tags": "sky", "file": SimpleUploadedFile("a.png", picture.getvalue())}).status_code,
        browser.post("/admin/documents/add/", {"title": title, "file": SimpleUploadedFile("a.txt", b"text")}).status_code,
    ]


def titles(results):
    return sorted(found.title for found in results)


def found(model, words):
    # With ranking, Wagtail's query can fail on MySQL: "DOUBLE value is out of range".
    return titles(model.objects.search(words, order_by_relevance=False))


def install():
    call_command("makemigrations", "blog", verbosity=0)
    call_command("migrate", verbosity=0)


def seed():
    browser.force_login(User.objects.create_superuser(**LOGIN))
    for n in range(3):
        publish(f"walrus-{n}", f"Walrus {n} 😀", "<p>It eats herring.</p>")
    upload("Sunset")


def write():
    n = Post.objects.count()
    publish(f"news-{n}", f"Bulletin {n}")


@script
def log_in():
    return browser.post("/admin/login/", LOGIN).status_code


@script
def show_pages():
    post = Post.objects.get(slug="walrus-0").id
    admin = ["", f"pages/{home().id}/", f"pages/{post}/edit/", f"pages/{post}/history/", "images/", "documents/", "users/", "reports/site-history/"]
    return [browser.get("/walrus-0/").content.decode(), browser.get("/").status_code, [browser.get("/admin/" + path).status_code for path in admin]]


@script
def search_what_was_there():
    return [
        [found(Page, "walrus"), found(Page, "herring"), found(Page, "bulletin"), found(Image, "sunset"), found(Document, "sunset")],
        titles(Page.objects.autocomplete("walr", order_by_relevance=False)),
    ]


@script
def create_and_publish():
    form = {"title": "Narwhal", "slug": "narwhal", "tags": "sea, ice", "action-publish": 1, "comments-TOTAL_FORMS": 0, "comments-INITIAL_FORMS": 0}
    browser.post(f"/admin/pages/add/blog/post/{home().id}/", form)
    post = Post.objects.get(slug="narwhal")
    return [post.id, post.path, post.live_revision_id, sorted(post.tags.names()), found(Page, "narwhal")]


@script
def move_and_delete():
    parent, moved, deleted = (Post.objects.get(slug=f"walrus-{n}").id for n in range(3))
    browser.post(f"/admin/pages/{moved}/move/{parent}/confirm/")
    browser.post(f"/admin/pages/{deleted}/delete/")
    return [
        [browser.get(path).status_code for path in ["/walrus-0/walrus-1/", "/walrus-1/", "/walrus-2/"]],
        Page.objects.values_list("id", "path", "numchild"),
        found(Page, "walrus"),
    ]


@script
def upload_files():
    return [upload("Moon"), found(Image, "moon"), found(Document, "moon")]


@script
def rebuild_the_index():
    call_command("update_index", verbosity=0)
    return found(Page, "herring")


@further
def migrate_further():
    shutil.copy("cms_migration.py", "blog/migrations/0002_further.py")
    call_command("migrate", verbosity=0)
    return Post.objects.filter(slug="walrus-0").update(body=None)


{"install": install, "seed": seed, "write": write, "operate": script.run, "upgrade": further.run}[sys.argv[1]]()
