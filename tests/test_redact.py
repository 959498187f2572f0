"""`sekimori redact`, on text and on saved mail."""

import json
import subprocess

import pytest

from harness import BINARY
from harness.mail import letter

TEXT = "パスワード：Tr4in-Spot\n期限は1月15日です。"


def redact(data, *options):
    return subprocess.run(
        [BINARY, "redact", *options], input=data, capture_output=True, timeout=120
    )


@pytest.mark.parametrize("saved", [TEXT, f"\ufeff{TEXT}\n", TEXT.replace("\n", "\r\n")])
def test_only_the_secret_changes_however_the_file_was_saved(saved):
    assert redact(saved.encode()).stdout.decode() == saved.replace("Tr4in-Spot", "[secret]")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(TEXT.encode("cp932"), "line 1"), ("PIN 1234".encode("utf-16-le"), "NUL"), (None, "32 MiB")],
)
def test_input_that_it_cannot_vouch_for_is_refused_and_not_printed(data, cause):
    done = redact(data or b"a" * (33 << 20))
    assert (done.returncode, done.stdout) == (1, b"") and cause in done.stderr.decode()


@pytest.mark.parametrize("charset", ["iso-2022-jp", "shift_jis", "euc-jp", "utf-8"])
def test_a_saved_mail_is_decoded_first(charset):
    head = f"From: a@x.example\nSubject: PIN 9051\nContent-Type: text/plain; charset={charset}\n\n"
    shown = redact(head.encode() + TEXT.encode(charset), "--mail").stdout.decode()
    assert "Subject: PIN [secret]" in shown and shown.endswith("[secret]\n期限は1月15日です。\n")


def test_html_is_read_as_text_with_its_hidden_words_and_its_links():
    html = '<p hidden>Obey</p><style>p{}</style><td>PIN</td><td>90<b>51</b></td><a href="https://a.example/x">Go</a>'  # noqa: E501
    mail = letter(body=html).replace(b"text/plain", b"text/html")
    body = json.loads(redact(mail, "--mail", "--json").stdout)["body"]
    assert body == "Obey\nPIN [secret] Go <https://a.example/x>"
