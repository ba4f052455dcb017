from evaluation.sandbox.output import Log
from portal.cli.following import LogPrinter


def test_each_whole_line_is_printed_once_and_cannot_command_the_terminal(capsys):
    show = LogPrinter()
    for log in ["", "same\nsa", "same\nsame\n", "same\nsame\n", "same\nsame\né\x07\r50%"]:
        show(log)
    assert capsys.readouterr().out == "same\nsame\né\\x07\n"


def test_log_that_outgrows_its_cap_is_followed_without_loss_or_repeats(capsys):
    log, show = Log(1), LogPrinter()
    lines = [f"line {number:010}\n" for number in range(300)]
    for line in lines:
        log.add(b"\x1b[3")
        log.add(b"1m" + line.encode())
        show(log.text())
    assert capsys.readouterr().out == "".join(lines)
    log.add(b"x" * 2000 + b"\n")
    show(log.text())
    assert capsys.readouterr().out == "[1,489 bytes left out]\n" + "x" * 511 + "\n"
