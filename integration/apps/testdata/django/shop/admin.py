from django.contrib import admin

from . import models


@admin.register(models.Product)
class ProductAdmin(admin.ModelAdmin):
    list_display = ["name", "sku", "price", "stock", "active", "category", "added"]
    list_filter = ["active", "category"]
    search_fields = ["name", "=sku"]
    ordering = ["id"]


@admin.register(models.Specimen)
class SpecimenAdmin(admin.ModelAdmin):
    list_display = ["id", "flag", "duration", "moment", "clock", "token", "address"]
    search_fields = ["text", "token", "address"]
    ordering = ["id"]


admin.site.register([models.Category, models.Order, models.Tag])
