"""Real git servers on loopback: OpenSSH's sshd, and `git http-backend` behind a password."""

import base64
import getpass
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.stored import until

PASSWORD = "correct-horse"


class _Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        given = self.headers.get("Authorization", "").removeprefix("Basic ")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if base64.b64decode(given) != f"user:{PASSWORD}".encode():
            self._answer(401, ['WWW-Authenticate: Basic realm="git"'], b"")
            return
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.origin.path.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "user",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        env = self.server.origin.computer.env | variables
        out = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        if self.command == "POST" and path.endswith("receive-pack") and self.server.drops_pushes:
            return
        head, _, content = out.stdout.partition(b"\r\n\r\n")
        self._answer(200, head.decode().splitlines(), content)

    do_POST = do_GET

    def _answer(self, status, headers, content):
        self.send_response(status)
        for header in [*headers, f"Content-Length: {len(content)}"]:
            self.send_header(*header.split(": ", 1))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


@contextmanager
def http_server(origin):
    """Its `url` serves `origin`. With `drops_pushes`, it takes a push and hangs up unanswered."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Backend) as server:
        server.origin, server.drops_pushes = origin, False
        server.url = f"http://127.0.0.1:{server.server_port}/{origin.path.name}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def ssh_server(origin):
    """The URL of `origin`, the ssh command that knows the server, and the key that it admits."""
    sshd = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
    if not (sshd and shutil.which("ssh")):
        pytest.skip("needs OpenSSH's server and client")
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # Debian's service makes it; root's sshd needs it
    folder = origin.path.parent / "ssh"
    folder.mkdir()
    for key in ("host", "user"):
        origin.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = origin.computer.env
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile {folder}/pid\n"
        f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        f"SetEnv HOME={env['HOME']} PATH={env['PATH']} GIT_CONFIG_NOSYSTEM=1\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    client = f"ssh -F /dev/null -o UserKnownHostsFile={folder}/known -o IdentitiesOnly=yes"
    client += " -o IdentityAgent=none -o KexAlgorithms=curve25519-sha256"
    with origin.spawn(sshd, "-D", "-f", folder / "config", "-E", folder / "log") as server:
        try:
            until(lambda: (folder / "pid").exists() or server.poll() is not None)
            assert server.poll() is None, (folder / "log").read_text()
            yield (
                f"ssh://{getpass.getuser()}@127.0.0.1:{port}{origin.path}",
                client,
                folder / "user",
            )
        finally:
            server.terminate()
