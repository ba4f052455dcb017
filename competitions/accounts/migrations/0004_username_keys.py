import logging

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from competitions.accounts.models import UserManager
from competitions.names import NameKeyField, name_key, told_apart

logger = logging.getLogger(__name__)


def fill_keys(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Of accounts whose usernames differ only in case, the oldest keeps its own."""
    User = apps.get_model("accounts", "User")
    users = list(User.objects.order_by("pk").only("username"))
    usernames = told_apart((user.username for user in users), separator="-", max_length=150)
    for user, username in zip(users, usernames, strict=True):
        if username != user.username:
            logger.warning("The user %s is now %s, since an older account has that username", user.username, username)
        User.objects.filter(pk=user.pk).update(username=username, username_key=name_key(username))


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_address_digest")]
    operations = [
        migrations.AlterModelManagers("user", [("objects", UserManager())]),
        migrations.AddField("user", "username_key", NameKeyField(editable=False, default=""), preserve_default=False),
        migrations.RunPython(fill_keys, migrations.RunPython.noop),
    ]
