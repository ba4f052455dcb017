from tests.competitions.cast import browser_of


def test_back_button_does_not_bring_the_form_from_the_cache(cast):
    """There, making a method private again just after publishing it would look like no change."""
    page = browser_of(cast.participant).get(f"/c/signs/methods/{cast.submit().method_id}/")
    assert (page.status_code, "no-store" in page["Cache-Control"]) == (200, True)


def test_editing_returns_to_the_entry_that_it_was_opened_from(cast):
    first, _ = cast.submit("1"), cast.submit("2")
    browser, path = browser_of(cast.participant), f"/c/signs/methods/{first.method_id}/?entry={first.pk}"
    assert path in browser.get(first.get_absolute_url()).text
    assert browser.post(path, {"authors": "A group"}).url == first.get_absolute_url()


def test_line_break_counts_as_one_character(cast):
    method = cast.submit().method
    browser_of(cast.participant).post(f"/c/signs/methods/{method.pk}/", {"description": "a\r\n" * 2499 + "ab"})
    method.refresh_from_db()
    assert method.description == "a\n" * 2499 + "ab"
