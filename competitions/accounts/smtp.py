"""Reading a mail server's refusals."""

from smtplib import SMTPDataError, SMTPRecipientsRefused

# To a recipient, these mean "sign in first" and "too many for now" (RFC 4954, section 6; RFC 5321, section 4.5.3.1.10).
NOT_ABOUT_THE_ADDRESS = {530, 552}


def is_refused_for_good(error: OSError) -> bool:
    """A 5xx reply to the recipient or the message. One to an earlier step means that the site's settings are wrong."""
    if isinstance(error, SMTPRecipientsRefused):
        return all(code >= 500 and code not in NOT_ABOUT_THE_ADDRESS for code, _ in error.recipients.values())
    return isinstance(error, SMTPDataError) and error.smtp_code >= 500


def cause_of(error: OSError) -> str:
    """Leaves out the refused address, so that no copy of it remains when its account is deleted."""
    if isinstance(error, SMTPRecipientsRefused):
        return ", ".join(f"it answered {code} to the address" for code, _ in error.recipients.values())
    return str(error)
