"""A server on loopback for each kind of destination, with a line that can be cut."""

import logging
import os
import socket
import threading
from contextlib import contextmanager
from uuid import uuid4

import pytest
import trustme
from pydantic import TypeAdapter
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer
from werkzeug.serving import make_server

from tests.support import hubs
from tests.support.background import in_background
from umi_daemon.upload.destinations import Destination

LOOPBACK = "127.0.0.1"
PASSWORD = "pass word/秘密"
POLL_S = 0.01

# The servers' own logs hold what they were sent, and the tests search the log for secrets.
for server_log in ("werkzeug", "pyftpdlib"):
    logging.getLogger(server_log).setLevel(logging.CRITICAL)
    logging.getLogger(server_log).addHandler(logging.NullHandler())


def at(*kinds):
    """Runs a test only with these kinds of `site`."""
    return pytest.mark.parametrize("site", kinds, indirect=True)


class Site:
    """Counts the bytes of file content that arrive, and hangs up once after `cut_after` of them."""

    def __init__(self, **settings):
        self.settings = {"name": "store"} | settings
        self.received = self.requests = 0
        self.cut_after = None
        self.stays_cut = False

    def destination(self, **changes):
        return TypeAdapter(Destination).validate_python(self.settings | changes)

    def cuts(self, size):
        self.received += size
        if self.cut_after is None or self.received <= self.cut_after:
            return False
        self.cut_after = self.cut_after if self.stays_cut else None
        return True


class FolderSite(Site):
    def __init__(self, root, **settings):
        super().__init__(**settings)
        self.root = root

    def files(self, location):
        paths = (path for path in (self.root / location).rglob("*") if path.is_file())
        return {str(path.relative_to(self.root / location)): path.read_bytes() for path in paths}

    def overwrite(self, location, name, content):
        (self.root / location / name).write_bytes(content)


class HubSite(Site):
    def __init__(self, hub, **settings):
        super().__init__(namespace=hubs.USER, token=hubs.TOKEN, **settings)
        self.hub = hub

    def repo(self, location):
        return self.hub.repos.get(f"{hubs.USER}/{location}", hubs.Repo(private=False))

    def files(self, location):
        return self.repo(location).files

    def overwrite(self, location, name, content):
        self.files(location)[name] = content


class S3Site(Site):
    def connect(self):
        import botocore.session

        self.client = botocore.session.Session().create_client(
            "s3",
            region_name="us-east-1",
            endpoint_url=self.settings["endpoint"],
            aws_access_key_id="tester",
            aws_secret_access_key="tester",
        )
        self.bucket = {"Bucket": self.settings["bucket"]}
        self.client.create_bucket(**self.bucket)

    def files(self, location):
        prefix = f"umi/{location}/".replace("//", "/")
        listing = self.client.list_objects_v2(**self.bucket, Prefix=prefix).get("Contents", [])
        objects = {o["Key"]: self.client.get_object(**self.bucket, Key=o["Key"]) for o in listing}
        return {key.removeprefix(prefix): o["Body"].read() for key, o in objects.items()}

    def overwrite(self, location, name, content):
        self.client.put_object(**self.bucket, Key=f"umi/{location}/{name}", Body=content)


@contextmanager
def http_server(site, app):
    def line(environ, start_response):
        site.requests += 1
        if environ["REQUEST_METHOD"] == "PUT" and site.cuts(int(environ.get("CONTENT_LENGTH", 0))):
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            raise ConnectionResetError
        return app(environ, start_response)

    server = make_server(LOOPBACK, 0, line, threaded=True)
    site.settings["endpoint"] = f"http://{LOOPBACK}:{server.port}"
    thread = threading.Thread(target=server.serve_forever, args=[POLL_S])
    thread.start()
    try:
        yield site
    finally:
        server.shutdown()
        thread.join()


@contextmanager
def s3_site():
    from moto.server import create_backend_app

    keys = {"access_key": "AKIAACCESS0123456789", "secret_key": "s3Secret/0123456789"}
    site = S3Site(kind="s3", bucket=f"bucket-{uuid4().hex}", folder="umi", **keys)
    with http_server(site, create_backend_app("s3")):
        site.connect()
        yield site


@contextmanager
def s3_source():
    """A site that `s3://` sources lead to, in this process and those that it starts."""
    from s3fs import S3FileSystem

    with s3_site() as site, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", site.settings["endpoint"])
        patch.setenv("AWS_ACCESS_KEY_ID", "tester")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "tester")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        S3FileSystem.clear_instance_cache()  # or it would dial an earlier test's server
        yield site


@contextmanager
def ftp_site(folder, kind):
    site = FolderSite(folder / "home/umi", kind=kind, host=LOOPBACK, folder="umi")
    site.settings |= {"username": "ada", "password": PASSWORD}
    base = TLS_FTPHandler if kind == "ftps" else FTPHandler

    class Line(base.dtp_handler):
        def recv(self, size):
            block = super().recv(size)
            if self.receive and site.cuts(len(block)):
                self.cmd_channel.close()
                return b""
            return block

    class Handler(base):
        authorizer = DummyAuthorizer()
        dtp_handler = Line
        auth_failed_timeout = 0
        tls_control_required = tls_data_required = True

        def pre_process_command(self, *command):
            site.requests += 1
            super().pre_process_command(*command)

    (folder / "home").mkdir()
    Handler.authorizer.add_user("ada", PASSWORD, str(folder / "home"), perm="elradfmw")
    Handler.authorizer.add_user("reader", PASSWORD, str(folder / "home"), perm="elr")
    if kind == "ftps":
        authority = trustme.CA()
        Handler.certfile = str(folder / "server.pem")
        authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(
            Handler.certfile
        )
        site.settings["ca_certificate"] = authority.cert_pem.bytes().decode()
    server = FTPServer((LOOPBACK, 0), Handler, ioloop=IOLoop())
    site.settings["port"] = server.address[1]

    def serve(done):
        while not done.is_set():
            server.ioloop.loop(POLL_S, blocking=False)
        server.close_all()

    with in_background(serve):
        yield site


def folder_site(folder):
    return FolderSite(folder, kind="folder", mount_point="/", folder=str(folder))


@contextmanager
def serving(kind, folder):
    folder.mkdir()
    if kind == "folder":
        yield folder_site(folder)
        return
    if kind in ("ftp", "ftps"):
        server = ftp_site(folder, kind)
    elif kind == "s3":
        server = s3_site()
    else:
        hub = {"huggingface": hubs.HuggingFaceHub, "modelscope": hubs.ModelScopeHub}[kind](
            hubs.Clock()
        )
        server = http_server(HubSite(hub, kind=kind), hub.app)
    with server as site:
        yield site
