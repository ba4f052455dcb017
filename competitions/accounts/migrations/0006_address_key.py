import secrets

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from competitions.accounts.digests import key_from_secret, stretched


def keep_key(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The digests so far are keyed by the secret key, and the addresses are gone. So that key stays theirs."""
    User, key = apps.get_model("accounts", "User"), key_from_secret()
    digests = dict(User.objects.exclude(address_digest="").values_list("pk", "address_digest"))
    if digests:
        apps.get_model("accounts", "AddressKey").objects.create(pk=1, key=key)
    for pk, digest in digests.items():
        User.objects.filter(pk=pk).update(address_digest=stretched(digest, salt=key))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_unique_username_keys")]
    operations = [
        migrations.CreateModel(
            "AddressKey",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(default=secrets.token_hex, max_length=64)),
            ],
        ),
        migrations.RunPython(keep_key, migrations.RunPython.noop),
    ]
