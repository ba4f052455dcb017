"""Every board of a site, as its API gives them. It runs under a released version and under this one alike."""

from itertools import product

from django.test import Client

ROW_KEYS = ("rank", "team", "method", "metrics", "interval", "submission", "anonymous", "baseline", "original")


def read_boards(token, addresses):
    """By address, the rows that a stranger and the token's owner get, or None where they are shown no board."""
    readers = {"stranger": {}, "organizer": {"Authorization": f"Bearer {token}"}}
    client, boards = Client(SERVER_NAME="localhost"), {}
    for address, (reader, headers) in product(addresses, readers.items()):
        reply = client.get(address, headers=headers)
        assert reply.status_code in (200, 404), (address, reply.status_code)
        rows = reply.json().get("items")
        boards.setdefault(address, {})[reader] = rows and [{key: row[key] for key in ROW_KEYS} for row in rows]
    return boards
