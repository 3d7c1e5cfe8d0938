"""Composing the two messages: a build's summary with its documents, and the notice of a build that failed."""

from collections.abc import Sequence
from contextlib import suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import make_msgid
from html import escape
from pathlib import Path

from report.archive import layout, publish
from report.archive.manifest import link_to_build
from report.config.mail import Mail, parse_address
from report.config.report import ReportKeys
from report.errors import InputError
from report.language import Translator, one_line, replace_control_characters
from report.render.summary import build_summary
from report.render.translations import load_translations
from report.results import Results
from report.runtime import now
from report.tasks.registry import task_of

# Seven-bit encodings pass every server, whether or not it offers 8BITMIME.
EMAIL_POLICY = SMTP.clone(cte_type="7bit")
_MIME_TYPES = {
    ".pdf": "application/pdf",
    ".html": "text/html",
    ".json": "application/json",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def compose_report_message(build_folder: Path, results: Results, mail: Mail) -> tuple[EmailMessage, list[str]]:
    """Return a build's message, and the names of the files that did not fit within `mail.max_megabytes`.

    The files are tried in the order of `mail.attach`, and each is attached if the message still fits with it.
    """
    say = Translator.for_results(results)
    summary = build_summary(results, task_of)
    files = [build_folder / name for name in dict.fromkeys(mail.attach) if (build_folder / name).is_file()]
    # With this line, every recipient holds proof of what the archive said on the day.
    checksum_note = say(
        "Build {build}. SHA-256 of its manifest: {digest}",
        build=f"{results.name}/{results.build}",
        digest=link_to_build(build_folder).manifest_sha256,
    )

    def compose_with(attachments: Sequence[Path]) -> EmailMessage:
        notes = []
        omitted_names = [file.name for file in files if file not in attachments]
        if omitted_names:
            listed_names = say.join_list(omitted_names)
            notes.append(say("Too large to attach, and kept in the archive: {files}.", files=listed_names))
        notes.append(checksum_note)

        message = _new_message(summary.mail_subject, mail, to=mail.to, cc=mail.cc)
        message.set_content("\n".join([summary.text, *notes]))
        footer = "".join(f'<p style="color: #566070; font: 12px sans-serif">{escape(note)}</p>' for note in notes)
        message.add_alternative(f"<!DOCTYPE html><html><body>{summary.html}{footer}</body></html>", subtype="html")
        for file in attachments:
            maintype, subtype = _MIME_TYPES[file.suffix].split("/")
            filename = f"{results.name}-{results.built:%Y-%m-%d}-{file.name}"
            message.add_attachment(file.read_bytes(), maintype=maintype, subtype=subtype, filename=filename)
        return message

    attached: list[Path] = []
    too_large_names = []
    for file in files:
        # The message is measured as it is sent, since base64 makes a file a third larger.
        n_bytes = len(bytes(compose_with([*attached, file])))
        if n_bytes <= mail.max_megabytes * 1e6:
            attached.append(file)
        else:
            too_large_names.append(file.name)
    return compose_with(attached), too_large_names


def compose_failure_message(config: ReportKeys, mail: Mail, cause: str) -> EmailMessage:
    """Return the message that tells `mail.on_error` why the report could not be built."""
    catalogue = None
    with suppress(InputError):  # The catalogue may be the cause of the failure.
        catalogue = load_translations(config.style.translations, config.language)
    say = Translator(config.language, config.currency, catalogue=catalogue)
    title = one_line(say.user_text(config.title)) or config.name
    subject = say("{title} – the report could not be built", title=title)
    message = _new_message(subject, mail, to=mail.on_error, cc=())
    introduction = say("No new report was published, and the earlier ones are intact. The cause:")
    message.set_content(replace_control_characters(f"{introduction}\n\n{cause}"))
    return message


def write_eml(build_folder: Path, results: Results, mail: Mail, output: Path) -> Path:
    """Write a build's message as an .eml file in the folder `output`, and return the file's path."""
    layout.refuse_inside_build(output)
    file = output / f"{results.name}-{results.build}.eml"
    with publish.explain_write_errors(output):
        output.mkdir(parents=True, exist_ok=True)
        message, _ = compose_report_message(build_folder, results, mail)
        file.write_bytes(bytes(message))
    return file


def _new_message(subject: str, mail: Mail, *, to: Sequence[str], cc: Sequence[str]) -> EmailMessage:
    """Return a message with its headers and no body."""
    sender = parse_address(mail.sender)
    message = EmailMessage(EMAIL_POLICY)
    # The library would decode "=?utf-8?q?=0A?=" in a title, and so put a line break in the header.
    message["Subject"] = one_line(subject).replace("=?", "= ?")
    message["From"] = sender
    message["To"] = [parse_address(address) for address in to] or "undisclosed-recipients:;"
    if cc:
        message["Cc"] = [parse_address(address) for address in cc]
    if mail.reply_to:
        message["Reply-To"] = parse_address(mail.reply_to)
    message["Date"] = now()
    message["Message-ID"] = make_msgid(domain=sender.domain)
    message["Auto-Submitted"] = "auto-generated"  # By RFC 3834, this asks for no out-of-office replies.
    return message
