from tests.competitions.cast import browser_of


def test_back_button_does_not_bring_the_form_from_the_cache(cast):
    """There, making a method private again just after publishing it would look like no change."""
    page = browser_of(cast.participant).get(f"/c/signs/methods/{cast.submit().method_id}/")
    assert (page.status_code, "no-store" in page["Cache-Control"]) == (200, True)
