"""`rubric submit`: sends results to a site, and waits for the scores."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from urllib.parse import quote

import click
import httpx
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from competitions import checksums
from evaluation.findings import Problem, printable
from evaluation.formats.zips import zip_files
from portal.cli import expand_wildcards, resuming
from portal.cli.following import LogPrinter

REJECTED = 1
NOT_ACCEPTED = 3
NO_RESULT = 4
PENDING = ("queued", "scoring")
# More than this go in one zip, which is quicker to store and needs few open files.
MOST_BARE_FILES = 50
FIRST_WAIT_SECONDS = 0.05
LONGEST_WAIT_SECONDS = 3
LOG_WAIT_SECONDS = 1
BACKOFF = 1.2
PARTLY_CHECKED = "Only the size and the packing were checked: the organizers' scorer reads the files when you submit."

Document = dict[str, Any]


class Failure(Exception):
    def __init__(self, reason: str, exit_code: int) -> None:
        super().__init__(reason)
        self.exit_code = exit_code


@click.command()
@click.argument("competition")
@click.argument("task")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(), callback=expand_wildcards)
@click.option("--url", envvar="RUBRIC_URL", show_envvar=True, required=True, help="The site's address.")
@click.option("--token", envvar="RUBRIC_TOKEN", show_envvar=True, required=True, help="Your API token.")
@click.option("--method", help="The method's name. Needed unless you only check.")
@click.option("--phase", help="The phase's short name. Default: the one that is open.")
@click.option("--visibility", type=click.Choice(["public", "anonymous", "private"]), help="Of a new method.")
@click.option("--description", help="What the method does, in Markdown.")
@click.option("--authors", help="The method's authors.")
@click.option("--paper-url", help="A link to the paper.")
@click.option("--code-url", help="A link to the code.")
@click.option("--fact", "facts", metavar="KEY=ANSWER", multiple=True, help="One answer to the fact sheet. Repeat it.")
@click.option("--fact-file", "fact_files", metavar="KEY=PATH", multiple=True, help="A PDF for the fact sheet.")
@click.option("--encoding", help="The encoding of each file that is not UTF-8, such as gbk or windows-1252.")
@click.option("--program", "kind", flag_value="program", help="It is a program, for a task that also takes results.")
@click.option("--runtime", help="The runtime that the program needs, among those that the task offers.")
@click.option("--environment", help="The program's operating system, language and libraries.")
@click.option("--resources", help="The memory and the processors that the program needs.")
@click.option("--expected-seconds", help="The program's expected time for 1,000 images.")
@click.option("--check", is_flag=True, help="Only check the files. It costs no quota, and gives no score.")
@click.option("--wait", type=click.FloatRange(0), default=3600, show_default=True, help="Seconds to wait for scores.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def submit(
    competition: str,
    task: str,
    paths: Sequence[str],
    url: str,
    token: str,
    phase: str | None,
    facts: Sequence[str],
    fact_files: Sequence[str],
    check: bool,
    wait: float,
    as_json: bool,
    **fields: str | None,
) -> None:
    """Upload files, folders or a program to a site, wait, and print the scores.

    Exits with 0 if scored, 1 if the files have problems, 3 if the site refuses the upload, and 4 with no result.
    """
    if not (check or fields["method"]):
        raise click.UsageError("Name the method with --method, or pass --check.")
    if check and fields["kind"]:
        raise click.UsageError("--check is for result files. Try a program in the task's trial phase.")
    route = f"competitions/{quote(competition, safe='')}/tasks/{quote(task, safe='')}/"
    given = {name: value for name, value in fields.items() if value}
    given |= _fact_fields(facts, "--fact", "ANSWER")
    pdfs = {name: Path(path).expanduser() for name, path in _fact_fields(fact_files, "--fact-file", "PATH").items()}
    if missing := [path for path in pdfs.values() if not path.is_file()]:
        raise click.BadParameter(f"{missing[0]} is not a file", param_hint="--fact-file")
    console = Console(stderr=True, quiet=as_json, markup=False, highlight=False, soft_wrap=True)
    try:
        with api_client(url, token) as client:
            reply = _upload(client, route, phase, given, paths, pdfs, console, check=check)
            if not check:
                console.print(f"Submission {reply['id']} was received: {url.rstrip('/')}/submissions/{reply['id']}/")
                reply = _await_result(client, reply, wait, console)
    except Failure as failure:
        click.echo(json.dumps({"detail": str(failure)}) if as_json else printable(str(failure)), err=not as_json)
        raise SystemExit(failure.exit_code) from failure
    click.echo(json.dumps(reply) if as_json else "\n".join(map(printable, _lines(reply))))
    raise SystemExit(_exit_code(reply, waited=wait > 0))


def _fact_fields(pairs: Sequence[str], option: str, value_name: str) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter(f"write it as KEY={value_name}", param_hint=option)
    return {f"fact.{key}": value for key, _, value in (pair.partition("=") for pair in pairs)}


def api_client(url: str, token: str) -> httpx.Client:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise click.BadParameter("it holds characters that no token has", param_hint="--token")
    if not url.startswith(("http://", "https://")):
        raise click.BadParameter("it must start with https:// or http://", param_hint="--url")
    # A check is answered only when the files have been read, which may take as long as scoring.
    timeout = httpx.Timeout(660, connect=15)
    headers = {"Authorization": f"Bearer {token}"}
    try:
        return httpx.Client(base_url=f"{url.rstrip('/')}/api/v1/", headers=headers, timeout=timeout)
    except httpx.InvalidURL as error:
        raise click.BadParameter(str(error), param_hint="--url") from error


def _upload(
    client: httpx.Client,
    route: str,
    phase: str | None,
    fields: dict[str, str],
    paths: Sequence[str],
    pdfs: dict[str, Path],
    console: Console,
    *,
    check: bool,
) -> Document:
    columns = [*Progress.get_default_columns(), DownloadColumn(binary_units=True)]
    with ExitStack() as stack:
        parts = _parts([Path(path) for path in paths], stack)
        progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        stack.enter_context(progress)
        # In the address, the phase lets the site refuse an upload before all of it is sent.
        query = {"phase": phase} if phase else {}
        if not check and len(parts) == 1 and os.fstat(parts[0][1].fileno()).st_size > checksums.BLOCK_BYTES:
            address = client.base_url.join(f"{route}uploads").copy_merge_params(query | {"kind": fields.get("kind")})
            query["upload"] = _sent_ahead(client, address, *parts.pop(), progress)
        files = [("files", part) for part in parts]
        files += [(name, part) for name, path in pdfs.items() for part in _parts([path], stack)]
        route += "checks" if check else "submissions"
        draft = client.build_request("POST", route, params=query, data=fields, files=files)
        bar = progress.add_task("Uploading", total=int(draft.headers["Content-Length"]), visible=bool(files))

        def counted_chunks() -> Iterator[bytes]:
            assert isinstance(draft.stream, httpx.SyncByteStream)
            for chunk in draft.stream:
                yield chunk
                progress.advance(bar, len(chunk))

        try:
            return document_of(client.post(draft.url, content=counted_chunks(), headers=draft.headers))
        except httpx.ConnectError as error:
            raise Failure(f"Cannot reach {client.base_url}: {error}", NO_RESULT) from error
        except httpx.TransportError as error:
            reason = f"The upload broke off ({error}). See on the site whether it arrived before you send it again."
            raise Failure(reason, NO_RESULT) from error


def _sent_ahead(client: httpx.Client, address: httpx.URL, name: str, file: IO[bytes], progress: Progress) -> str:
    try:
        return resuming.send(client, address, name, file, progress)
    except httpx.HTTPError as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.content:
            document_of(error.response)
        reason = f"The upload to {client.base_url} broke off ({error}). Run the same command again to resume it."
        raise Failure(reason, NO_RESULT) from error


def _parts(paths: Sequence[Path], stack: ExitStack) -> list[tuple[str, IO[bytes]]]:
    """Each file under its name, and each folder as a zip."""
    folders = [path for path in paths if path.is_dir()]
    bare = [path for path in paths if not path.is_dir()]
    if missing := [path for path in bare if not path.exists()]:
        raise click.UsageError(f"{missing[0]} does not exist.")
    if pipes := [path for path in bare if not path.is_file()]:
        raise click.UsageError(f"{pipes[0]} is not a regular file or a folder. Save it first.")
    try:
        parts = [(f"{folder.resolve().name}.zip", _zipped(contents_of(folder), stack)) for folder in folders]
        if len(bare) > MOST_BARE_FILES:
            return [*parts, ("files.zip", _zipped([(path.name, path) for path in bare], stack))]
        return [*parts, *((path.name, stack.enter_context(path.open("rb"))) for path in bare)]
    except OSError as error:
        raise click.UsageError(f"Cannot read the files: {error}") from error


def contents_of(folder: Path) -> list[tuple[str, Path]]:
    return [(path.relative_to(folder).as_posix(), path) for path in sorted(folder.rglob("*")) if path.is_file()]


def _zipped(files: list[tuple[str, Path]], stack: ExitStack) -> IO[bytes]:
    packed = stack.enter_context(TemporaryFile())  # noqa: SIM115 (the stack closes it)
    zip_files(files, packed)
    packed.flush()
    return packed


def _await_result(client: httpx.Client, report: Document, seconds: float, console: Console) -> Document:
    """The last report before the time runs out. A site that is restarting is asked again."""
    ends = time.monotonic() + seconds
    pause = FIRST_WAIT_SECONDS
    print_log, said = LogPrinter(), None
    with console.status("Queued") as spinner:
        while report["status"] in PENDING and time.monotonic() < ends:
            place = report["place_in_queue"]
            program = report["program"] or {}
            waiting = program.get("waiting")
            if waiting and waiting != said:
                console.print(said := printable(waiting))
            working = "Running" if program.get("is_running") else "Scoring"
            spinner.update(f"Number {place} in the queue" if place else working)
            time.sleep(pause)
            pause = min(pause * BACKOFF, LOG_WAIT_SECONDS if program.get("log") is not None else LONGEST_WAIT_SECONDS)
            try:
                response = client.get(f"submissions/{report['id']}", timeout=15)
            except httpx.TransportError:
                continue
            if not response.is_server_error:
                report = document_of(response)
            if report["program"] and not console.quiet:
                print_log(report["program"]["log"] or "")
    return report


def document_of(response: httpx.Response) -> Document:
    if not response.headers.get("Content-Type", "").startswith("application/json"):
        moved = f", and points to {response.headers['Location']}" if response.has_redirect_location else ""
        answer = f"{response.status_code} {response.reason_phrase}"
        raise Failure(f"{response.url} answered {answer}{moved}. Expected a reply from Rubric's API.", NO_RESULT)
    document: Document = response.json()
    if not response.is_success:
        raise Failure(f"Refused: {document.get('detail', response.reason_phrase)}", NOT_ACCEPTED)
    return document


def _lines(reply: Document) -> Iterator[str]:
    if "valid" in reply:
        checked = "The format is right." if reply.get("format_checked", True) else PARTLY_CHECKED
        yield f"{checked} Nothing was submitted." if reply["valid"] else "This upload would be rejected:"
    else:
        yield f"Submission {reply['id']} in phase {reply['phase']}: {reply['status']}"
        scores = reply["metrics"] | {f"{key} (private)": value for key, value in reply["private_metrics"].items()}
        width = max(map(len, scores), default=0)
        yield from (f"  {key:<{width}}  {value}" for key, value in scores.items())
        if reply["scores_hidden"]:
            yield reply["scores_hidden"]
    yield from (f"  {Problem(each['file'], each['where'], each['message'])}" for each in reply["errors"])
    if decodings := reply.get("decodings"):
        yield "Send it again with the encoding under which that line reads right:"
        yield from (f"  --encoding {encoding:<12}  {line}" for encoding, line in decodings.items())
    yield from (f"Warning: {warning}" for warning in reply["warnings"])


def _exit_code(reply: Document, *, waited: bool) -> int:
    if "valid" in reply:
        return 0 if reply["valid"] else REJECTED
    if reply["status"] in PENDING and not waited:
        return 0
    return {"scored": 0, "rejected": REJECTED}.get(reply["status"], NO_RESULT)
