"""`meson install` of the build under test, used from outside the checkout."""

import fcntl
import os
import pty
import re
import select
import subprocess
import termios

import pytest

from e2e.harness import BINARY, DEADLINE, FINDINGS


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    top = tmp_path_factory.mktemp("installed")
    subprocess.run(["meson", "install", "-C", BINARY.parent, "--no-rebuild", "--destdir", top],
                   check=True, stdout=subprocess.DEVNULL)
    return next(top.glob("**/bin/retrytrap")).parents[1]


@pytest.fixture
def user(trap, prefix):
    trap.env.update(PATH=f"{prefix}/bin{os.pathsep}{os.environ['PATH']}", HOME=str(trap.folder))
    return trap


def test_it_sweeps_with_a_shipped_contract_and_writes_a_page(user):
    post = "curl -fsS -d amount=5 -d currency=usd {url}/v1/payment_intents"
    done = user.finish(user.spawn([
        "retrytrap", "run", "--contract", "stripe", "--world", "commit", "--symptom", "reset",
        "--report", "html=page.html", "--", "sh", "-c", f"{post} || {post}"]))
    assert done.returncode == FINDINGS, done.stderr
    assert "DUPLICATE: 2" in done.stdout
    assert "<style" in (user.folder / "page.html").read_text()


def test_man_renders_the_page(user, prefix):
    done = user.finish(user.spawn(["man", prefix / "share/man/man1/retrytrap.1"]))
    assert (done.returncode, done.stderr) == (0, "")
    for words in "--world LIST", "RETRYTRAP_CLAIM", "EXIT STATUS", ".retrytrap/":
        assert words in re.sub(".\b", "", done.stdout)


# What is typed before a tab, and the line after it.
COMPLETIONS = {
    "ru": "run",
    "bench sc": "bench score",
    "run --dry": "run --dry-run",
    "run --world fail,la": "run --world fail,late",
    "run --world=st": "run --world=stale",
    "run --listen 127.0.0.1:80 --tool 'POST /a' --qui":
        "run --listen 127.0.0.1:80 --tool POST /a --quick",
    "run --contract twi": "run --contract twilio",
    "run --contract own": "run --contract own-tools.yaml",
    "run --report ju\town": "run --report junit=own-tools.yaml",
    "run --out=resu": "run --out=results",
    "run -- retrytr": "run -- retrytrap",
}
SHELLS = {
    "bash": (["--norc"], "source {share}/bash-completion/completions/retrytrap"),
    "zsh": (["-f"],
            "bindkey -e; fpath+={share}/zsh/site-functions; autoload compinit; compinit -u"),
    "fish": (["--no-config"], "source {share}/fish/vendor_completions.d/retrytrap.fish"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_in_the_real_shell(user, prefix, shell):
    flags, setup = SHELLS[shell]
    user.file("own-tools.yaml", "")
    (user.folder / "results").mkdir()
    os.mkfifo(user.folder / "lines")
    lines = os.open(user.folder / "lines", os.O_RDWR)
    keyboard, terminal = pty.openpty()
    user.env["TERM"] = "vt100"
    user.spawn([shell, *flags, "-i"], stdin=terminal, stdout=terminal, stderr=terminal,
               preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def enter(keys):
        """Ctrl-A goes back to put a command in front, which tells what the line has become."""
        os.write(keyboard, f"{keys}\x01echo >lines \r".encode())
        screen = b""
        while (ready := select.select([lines, keyboard], [], [], DEADLINE)[0]) == [keyboard]:
            screen += os.read(keyboard, 4096)
        assert ready, screen
        return os.read(lines, 4096).decode().rstrip("/\n")

    os.write(keyboard, f"{setup.format(share=prefix / 'share')}\n".encode())
    assert enter("ready") == "ready"
    assert {typed: enter(f"retrytrap {typed}\t") for typed in COMPLETIONS} == \
        {typed: f"retrytrap {line}" for typed, line in COMPLETIONS.items()}
    for descriptor in lines, keyboard, terminal:
        os.close(descriptor)
