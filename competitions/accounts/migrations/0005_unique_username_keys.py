from django.db import migrations

from competitions.names import NameKeyField


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_username_keys")]
    operations = [migrations.AlterField("user", "username_key", NameKeyField(editable=False, unique=True))]
