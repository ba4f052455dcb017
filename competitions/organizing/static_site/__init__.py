"""A competition's public pages as files that open with no server."""
