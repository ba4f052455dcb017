from competitions.catalog.models import Competition
from tests.competitions.migrating import before


def test_competition_from_before_the_tab_takes_no_questions_and_a_new_one_does(transactional_db):
    with before("catalog", "0023_allow_questions") as apps:
        apps.get_model("catalog", "Competition").objects.create(slug="old", title="Old")
    Competition.objects.create(slug="new", title="New")
    assert dict(Competition.objects.values_list("slug", "allow_questions")) == {"old": False, "new": True}
