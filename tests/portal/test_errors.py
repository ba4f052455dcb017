from django.test import Client
from django.urls import get_resolver


def test_server_error_page_needs_no_database(rf):
    page = get_resolver().resolve_error_handler(500)(rf.get("/"))
    assert (page.status_code, "Server error · Rubric" in page.text) == (500, True)


def test_expired_form_says_what_to_do(db):
    page = Client(SERVER_NAME="localhost", enforce_csrf_checks=True).post("/accounts/login/")
    assert (page.status_code, "reload the page" in page.text) == (403, True)


def test_unknown_host_gets_a_page_in_the_sites_look(db):
    page = Client(SERVER_NAME="other.example.org").get("/")
    assert (page.status_code, "Bad request · Rubric" in page.text) == (400, True)
