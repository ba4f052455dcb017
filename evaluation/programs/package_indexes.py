"""The indexes that the operator names in RUBRIC_PACKAGE_INDEX. Their addresses may hold credentials."""

import base64
import os
import re
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from evaluation.sandbox.types import SandboxFault

ANSWER_SECONDS = 20


class IndexFault(SandboxFault):
    """An index is not named, is down, or refuses the site."""


def package_indexes() -> list[str]:
    return os.environ.get("RUBRIC_PACKAGE_INDEX", "").split()


def check_indexes() -> None:
    """Raises IndexFault. It asks for a package that no uploader chose, so no upload can make the site look broken."""
    for number, index in enumerate(package_indexes(), 1):
        if problem := _problem(index):
            raise IndexFault(f"Index {number} in RUBRIC_PACKAGE_INDEX cannot be used: {problem}.")


def without_secrets(text: str) -> str:
    """Some indexes have a token in their path, so of an address only a wheel's name is left."""
    text = re.sub(r"https?://[^\s`)]+/([^\s`)/?#]+\.whl)[^\s`)]*", r"\1", text)
    text = re.sub(r"https?://[^\s`)]+", "the index", text)
    for address in map(urlsplit, package_indexes()):
        for secret in filter(None, (address.password, address.username)):
            text = text.replace(secret, "…").replace(unquote(secret), "…")
    return text


def _problem(index: str) -> str:
    if not index.startswith(("http://", "https://")):
        return "expected an address that starts with https:// or http://"
    try:
        address = urlsplit(index)
        credentials, _, host = address.netloc.rpartition("@")
        request = Request(f"{address.scheme}://{host}{address.path.rstrip('/')}/pip/")
        if credentials:
            pair = unquote(f"{address.username}:{address.password or ''}")
            request.add_unredirected_header("Authorization", "Basic " + base64.b64encode(pair.encode()).decode())
        urlopen(request, timeout=ANSWER_SECONDS).close()
    except HTTPError as error:
        # A public index that is kept in a bucket, such as PyTorch's, says 403 for a package that it lacks.
        is_lacking = error.code == 404 or (error.code == 403 and not credentials)
        return "" if is_lacking else f"it answers with HTTP status {error.code}"
    except OSError as error:
        return without_secrets(str(error))
    except (HTTPException, ValueError):
        return "its address or its answer is malformed"
    return ""
