from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from competitions.accounts.sso import issuer_in, link_uid


def bind_to_issuers(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Each link's last sign-in names its issuer, whatever the site is set to by now."""
    providers = settings.SOCIALACCOUNT_PROVIDERS.get("openid_connect", {}).get("APPS", [])
    configured = providers[0]["settings"]["server_url"] if providers else ""
    links = apps.get_model("socialaccount", "SocialAccount").objects
    for pk, subject, claims in list(links.values_list("pk", "uid", "extra_data")):
        links.filter(pk=pk).update(uid=link_uid(issuer_in(claims) or configured, subject))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0006_address_key"), ("socialaccount", "0006_alter_socialaccount_extra_data")]
    operations = [migrations.RunPython(bind_to_issuers, migrations.RunPython.noop)]
