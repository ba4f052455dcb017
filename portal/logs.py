import logging


def hide_addresses(record: logging.LogRecord) -> bool:
    """Reset and invitation links are secrets, so Django's lines name a request's route in place of its address."""
    request = vars(record).pop("request", None)
    if path := getattr(request, "path", None):
        route = f"/{request.resolver_match.route}" if request.resolver_match else "an unknown address"
        # Django escapes what it puts in a log line.
        logged = path.encode("unicode_escape").decode()
        if isinstance(record.args, tuple):
            record.args = tuple(route if argument in (path, logged) else argument for argument in record.args)
    return True
