"""A real broker on loopback, with the configuration that we ship: TLS, accounts and rules."""

import getpass
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack
from pathlib import Path

import aiomqtt
import trustme

from tests.support.programs import need
from tests.support.waiting import PATIENCE_S, wait_for
from umi_daemon.sim.process import reserved_port

SHIPPED = Path(__file__).parents[2] / "mosquitto"
USERS = ("ledger", "pack-1", "pack-2")


class Mosquitto:
    def __init__(self, folder):
        self._program, hasher = (
            need("mosquitto", "mosquitto"),
            need("mosquitto_passwd", "mosquitto"),
        )
        self._folder, self._process = folder, None
        folder.mkdir()
        self._held = ExitStack()
        self.port = self._held.enter_context(reserved_port())
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.crt")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.cert_chain_pems[0].write_to_path(folder / "broker.crt")
        certificate.private_key_pem.write_to_path(folder / "broker.key")
        (folder / "passwords").write_text("".join(f"{user}:secret-{user}\n" for user in USERS))
        subprocess.run([hasher, "-U", folder / "passwords"], check=True, capture_output=True)
        shutil.copy(SHIPPED / "acl", folder)
        text = (SHIPPED / "mosquitto.conf").read_text().replace("/etc/mosquitto/umi", str(folder))
        text = text.replace("listener 8883", f"listener {self.port} 127.0.0.1")
        (folder / "mosquitto.conf").write_text(f"user {getpass.getuser()}\n{text}")

    def start(self):
        with (self._folder / "log").open("a") as log:
            command = [self._program, "-c", self._folder / "mosquitto.conf"]
            self._process = subprocess.Popen(command, stderr=log)
        wait_for(self._listens)

    def kill(self):
        """Like a crash: it sends no last will, and forgets every retained message."""
        if self._process:
            self._process.kill()
            self._process.wait(PATIENCE_S)

    def close(self):
        with self._held:
            self.kill()

    def _listens(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def settings(self, user, **overrides):
        """An `[mqtt]` table."""
        return {
            "host": "127.0.0.1",
            "port": self.port,
            "username": user,
            "password": f"secret-{user}",
            "tls": True,
            "ca_file": str(self._folder / "ca.crt"),
        } | overrides

    def client(self, user):
        return aiomqtt.Client(
            "127.0.0.1",
            self.port,
            username=user,
            password=user and f"secret-{user}",
            tls_context=ssl.create_default_context(cafile=self._folder / "ca.crt"),
            timeout=PATIENCE_S,
        )
