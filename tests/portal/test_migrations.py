from django.core.management import call_command


def test_no_model_change_lacks_its_migration(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert capsys.readouterr().out == "No changes detected\n"
