from django.contrib.admin import apps


class OrganizingAdminConfig(apps.AdminConfig):
    """Stands in INSTALLED_APPS for Django's admin. It is not this app's own configuration."""

    default = False
    default_site = "competitions.organizing.site.OrganizingSite"
