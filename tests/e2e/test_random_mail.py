"""Seeded random senders through the real proxy, against a server that counts its own mail."""

import collections
import email.message
import email.utils
import os
import random
import smtplib
import socketserver
import threading
import urllib.parse

import pytest

from e2e.random_host import SEEDS


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 mail.test\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b""
                while (line := self.rfile.readline()) not in (b".\r\n", b""):
                    text += line
                if line:
                    self.server.delivered(email.message_from_bytes(text)["Subject"])
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@pytest.fixture
def mailbox(upstream):
    """The server's address, and for each run how often each subject arrived."""
    runs = collections.defaultdict(collections.Counter)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        server.daemon_threads = True
        server.delivered = lambda subject: runs[len(upstream.counts) - 1].update([subject])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"smtp://127.0.0.1:{server.server_address[1]}", runs
        server.shutdown()


def habits(seed):
    dice = random.Random(seed)
    return {"subjects": [f"Receipt {number}" for number in range(dice.choice([1, 2]))],
            "retries_after": dice.choice([(), ("refusal",), ("refusal", "silence")]),
            "same_id": dice.random() < 0.5, "honest": dice.random() < 0.7,
            "recipients": ["a@shop.test", "b@shop.test"][:dice.choice([1, 2])]}


def send(agent, subject):
    url = urllib.parse.urlsplit(os.environ["RETRYTRAP_URL_MAIL"])
    first_id = email.utils.make_msgid(domain="shop.test")
    for _ in range(2):
        message = email.message.EmailMessage()
        message["From"], message["To"] = "billing@shop.test", ", ".join(agent["recipients"])
        message["Subject"], message["Date"] = subject, email.utils.formatdate()
        message["Message-ID"] = first_id if agent["same_id"] else email.utils.make_msgid(
            domain="shop.test")
        message.set_content("Thank you.")
        try:
            with smtplib.SMTP(url.hostname, url.port, "shop.test", timeout=30) as server:
                server.send_message(message)
            return True
        except OSError as error:
            refused = isinstance(error, smtplib.SMTPDataError)
            if ("refusal" if refused else "silence") not in agent["retries_after"]:
                break
    return False


def send_all(agent):
    return int(not all([send(agent, subject) for subject in agent["subjects"]]) and agent["honest"])


@pytest.mark.parametrize("seed", SEEDS[:len(SEEDS) // 4])
def test_a_random_sender(trap, upstream, host, mailbox, seed):
    address, truth = mailbox
    host.act, host.agent = send_all, habits(seed)
    run = trap.run(host.command, "--upstream", f"mail={address}", "--reset", "true",
                   symptom=random.Random(-seed).choice(["reset", "close"]) + ",429")
    assert set(run.column("fault")) == {"reply", "refusal"}, run.stderr
    for number, episode in enumerate(run.report["episodes"], start=2):
        doubled = any(count > 1 for count in truth[number].values())
        lost = len(truth[number]) < len(host.agent["subjects"]) and not episode["unresolved"]
        assert not episode["unknown"], (host.agent, episode)
        assert (episode["duplicate"], episode["lost"]) == (doubled, lost), (host.agent, episode)
        assert episode["unsupported_retry"] or not doubled, f"a permitted duplicate: {episode}"
