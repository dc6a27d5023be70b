"""Adds Wagtail to the settings of the Django site, whose files are copied beside these."""

from settings import *

ROOT_URLCONF = "cms_urls"
MEDIA_ROOT = "media"
WAGTAIL_SITE_NAME = "Blog"
WAGTAILADMIN_BASE_URL = "http://testserver"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"

INSTALLED_APPS.remove("shop")
INSTALLED_APPS += ["blog", "modelcluster", "taggit", "wagtail", "django.contrib.postgres", "django.contrib.staticfiles"]
INSTALLED_APPS += ["wagtail." + app for app in ["admin", "contrib.redirects", "documents", "images", "search", "users"]]
MIDDLEWARE += ["wagtail.contrib.redirects.middleware.RedirectMiddleware"]
