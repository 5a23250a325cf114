"""Loopback stand-ins for Hugging Face and ModelScope: the routes that their real clients call.

Hugging Face's has the Hub's limits, on a clock that the test passes in.
"""

import base64
import hashlib
import json
import math
import posixpath
from collections import Counter
from dataclasses import dataclass, field

from flask import Flask, abort, jsonify, make_response, request

USER = "ada"
TOKEN = "hf_writeSecret0123456789"
READ_TOKEN = "hf_readSecret0123456789"

HOUR_S = 3600
FILES_PER_FOLDER = 10_000
FILES_PER_COMMIT = 100  # which the Hub only advises
# So many in a window of so many seconds. The Hub does not publish the figure for `whoami`.
LIMITS = {
    "api": (1000, 300),
    "resolvers": (5000, 300),
    "commits": (128, HOUR_S),
    "creations": (300, 24 * HOUR_S),
    "whoami": (10, HOUR_S),
}


class Clock:
    """Time passes only while somebody sleeps."""

    def __init__(self):
        self.now_s = 0

    def sleep(self, seconds):
        self.now_s += seconds


@dataclass
class Repo:
    private: bool
    files: dict = field(default_factory=dict)
    large: set = field(default_factory=set)
    commits: list = field(default_factory=list)  # the names in each
    tags: dict = field(default_factory=dict)  # to the number of commits that each covers

    def commit(self, changes, large):
        """`changes` has each file's content, or None for one that is removed."""
        if gone := [p for p, content in changes.items() if content is None and p not in self.files]:
            refuse(404, {"error": f"No such file: {gone[0]}"}, X_Error_Code="EntryNotFound")
        for path, content in changes.items():
            self.large.discard(path)
            self.files[path] = content
            if content is None:
                del self.files[path]
        self.large |= large
        self.commits.append(list(changes))


class Hub:
    def __init__(self, clock):
        self.clock = clock
        self.repos = {}
        self.blobs = {}
        self.scripted = {}  # by route: the answers that it gives before it works again
        self.app = Flask(__name__)
        self.app.before_request(self.follow_script)
        self.app.put("/blobs/<oid>")(self.put_blob)

    def follow_script(self):
        if answers := self.scripted.get(request.endpoint):
            request.get_data()
            return answers.pop(0)
        return None

    @property
    def token(self):
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    def put_blob(self, oid):
        content = request.get_data()
        if hashlib.sha256(content).hexdigest() != oid:
            abort(400)
        self.blobs[oid] = content
        return {}

    def lfs_batch(self):
        def actions(oid):
            href = f"{request.host_url}blobs/{oid}?signature=signedSecret"
            return {} if oid in self.blobs else {"actions": {"upload": {"href": href}}}

        return {"objects": [o | actions(o["oid"]) for o in request.get_json(force=True)["objects"]]}


def refuse(status, body, **headers):
    abort(
        make_response(jsonify(body), status, {k.replace("_", "-"): v for k, v in headers.items()})
    )


class HuggingFaceHub(Hub):
    def __init__(self, clock):
        super().__init__(clock)
        self.used = Counter()  # by limit and window
        self.calls = Counter()  # by limit, the refused ones too
        self.refused = Counter()
        app, api = self.app, "/api/datasets/<owner>/<name>"
        app.before_request(self.count_request)
        app.get(api)(self.describe)
        app.get("/api/whoami-v2")(self.whoami)
        app.post("/api/repos/create")(self.create)
        app.post("/api/validate-yaml", endpoint="yaml")(dict)
        app.post(f"{api}/paths-info/main")(self.paths_info)
        app.post(f"{api}/preupload/main")(self.preupload)
        app.post(f"{api}/commit/main")(self.commit)
        app.post(f"{api}/tag/main")(self.create_tag)
        app.delete(f"{api}/tag/<tag>")(self.delete_tag)
        app.post("/datasets/<owner>/<name>.git/info/lfs/objects/batch")(self.batch)
        app.get("/datasets/<owner>/<name>/resolve/main/<path:path>")(self.resolve)

    def count(self, limit):
        allowed, window_s = LIMITS[limit]
        window, passed_s = divmod(self.clock.now_s, window_s)
        self.calls[limit] += 1
        self.used[limit, window] += 1
        if self.used[limit, window] <= allowed:
            return
        self.refused[limit] += 1
        request.get_data()
        left_s = math.ceil(window_s - passed_s)
        body = {"error": f"You have exceeded the rate limit for {limit}."}
        if limit in ("api", "resolvers"):
            policy = f'"fixed window";"{limit}";q={allowed};w={window_s}'
            refuse(429, body, RateLimit=f'"{limit}";r=0;t={left_s}', RateLimit_Policy=policy)
        refuse(429, body, Retry_After=left_s, RateLimit='"api";r=500;t=30')

    def count_request(self):
        if request.endpoint != "put_blob":  # which goes to the storage behind the Hub
            self.count("resolvers" if request.endpoint == "resolve" else "api")

    def repo(self, owner, name):
        if self.token != TOKEN or f"{owner}/{name}" not in self.repos:
            refuse(404, {"error": "Repository not found"}, X_Error_Code="RepoNotFound")
        return self.repos[f"{owner}/{name}"]

    def describe(self, owner, name):
        return {"id": f"{owner}/{name}", "private": self.repo(owner, name).private}

    def require_token(self):
        if self.token not in (TOKEN, READ_TOKEN):
            refuse(401, {"error": f"Invalid credentials: {self.token}"})

    def whoami(self):
        self.require_token()
        self.count("whoami")
        role = "write" if self.token == TOKEN else "read"
        return {"name": USER, "orgs": [{"name": "lab"}], "auth": {"accessToken": {"role": role}}}

    def create(self):
        self.require_token()
        self.count("creations")
        repo_id = f"{request.json['organization']}/{request.json['name']}"
        status = 409 if repo_id in self.repos else 200
        self.repos.setdefault(repo_id, Repo(private=request.json.get("visibility") == "private"))
        return {"url": f"{request.host_url}datasets/{repo_id}"}, status

    def paths_info(self, owner, name):
        repo = self.repo(owner, name)

        def entry(path):
            content = repo.files[path]
            oid = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
            lfs = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content)}
            pointer = {"oid": lfs["oid"][:40], "lfs": lfs | {"pointerSize": 130}}
            plain = {"type": "file", "path": path, "size": len(content), "oid": oid}
            return plain | pointer if path in repo.large else plain

        return [entry(path) for path in request.form.getlist("paths") if path in repo.files]

    def preupload(self, owner, name):
        self.repo(owner, name)

        def entry(path):
            mode = "lfs" if path.endswith((".mp4", ".mcap", ".parquet")) else "regular"
            return {"path": path, "uploadMode": mode, "shouldIgnore": False}

        return {"files": [entry(file["path"]) for file in request.json["files"]]}

    def batch(self, owner, name):
        self.repo(owner, name)
        return self.lfs_batch()

    def commit(self, owner, name):
        repo = self.repo(owner, name)
        self.count("commits")
        _header, *lines = map(json.loads, request.get_data().splitlines())
        contents = {
            "lfsFile": lambda file: self.blobs[file["oid"]],
            "file": lambda file: base64.b64decode(file["content"]),
            "deletedFile": lambda file: None,
        }
        changes = {line["value"]["path"]: contents[line["key"]](line["value"]) for line in lines}
        if len(changes) > FILES_PER_COMMIT:
            refuse(413, {"error": "Too many files in one commit"})
        paths = (path for path, content in (repo.files | changes).items() if content is not None)
        if max(Counter(map(posixpath.dirname, paths)).values(), default=0) > FILES_PER_FOLDER:
            refuse(400, {"error": "Your push contains too many files per directory"})
        repo.commit(changes, {line["value"]["path"] for line in lines if line["key"] == "lfsFile"})
        oid = f"{len(repo.commits):040x}"
        url = f"{request.host_url}datasets/{owner}/{name}/commit/{oid}"
        return {"commitUrl": url, "commitOid": oid}

    def create_tag(self, owner, name):
        repo = self.repo(owner, name)
        if request.json["tag"] in repo.tags:
            refuse(409, {"error": "Tag reference exists already"})
        repo.tags[request.json["tag"]] = len(repo.commits)
        return {}

    def delete_tag(self, owner, name, tag):
        if self.repo(owner, name).tags.pop(tag, None) is None:
            refuse(404, {"error": "Invalid rev id"}, X_Error_Code="RevisionNotFound")
        return {}

    def resolve(self, owner, name, path):
        files = self.repo(owner, name).files
        if path not in files:
            refuse(404, {"error": "Entry not found"}, X_Error_Code="EntryNotFound")
        return files[path]


class ModelScopeHub(Hub):
    PRIVATE = "1"

    def __init__(self, clock):
        super().__init__(clock)
        app, api = self.app, "/api/v1/repos/datasets/<owner>/<name>"
        app.get("/openapi/v1/users/me")(self.whoami)
        app.get("/openapi/v1/datasets/<owner>/<name>")(self.describe)
        app.get("/api/v1/datasets/<owner>/<name>")(self.describe)
        app.post("/api/v1/datasets")(self.create)
        app.get("/api/v1/datasets/<owner>/<name>/repo/tree")(self.tree)
        app.get("/api/v1/datasets/<owner>/<name>/repo")(self.download)
        app.post(f"{api}/info/lfs/objects/batch")(self.batch)
        app.post(f"{api}/commit/master")(self.commit)

    def repo(self, owner, name):
        if self.token != TOKEN or f"{owner}/{name}" not in self.repos:
            refuse(404, {"Message": "dataset not found"})
        return self.repos[f"{owner}/{name}"]

    def whoami(self):
        if self.token != TOKEN:
            refuse(401, {"Message": f"invalid token {self.token}"})
        return {"data": {"username": USER}}

    def describe(self, owner, name):
        return {"data": {"id": f"{owner}/{name}", "private": self.repo(owner, name).private}}

    def create(self):
        self.whoami()
        form = request.form
        self.repos[f"{form['Owner']}/{form['Name']}"] = Repo(form["Visibility"] == self.PRIVATE)
        return {"Data": {}}

    def tree(self, owner, name):
        repo, query = self.repo(owner, name), request.args
        entries = [
            {"Path": path, "Type": "blob", "Size": len(content)}
            | {"Sha256": hashlib.sha256(content).hexdigest() if path in repo.large else ""}
            for path, content in sorted(repo.files.items())
            if path.startswith(query.get("Root", ""))
        ]
        size, page = int(query["PageSize"]), int(query["PageNumber"])
        return {"Data": {"Files": entries[(page - 1) * size : page * size]}}

    def download(self, owner, name):
        files = self.repo(owner, name).files
        if request.args["FilePath"] not in files:
            refuse(404, {"Message": "file not found"})
        return files[request.args["FilePath"]]

    def batch(self, owner, name):
        self.repo(owner, name)
        return {"Data": self.lfs_batch()}

    def commit(self, owner, name):
        repo, actions = self.repo(owner, name), request.json["actions"]

        def content(action):
            if action["action"] == "delete":
                return None
            inline = base64.b64decode(action["content"])
            return self.blobs[action["sha256"]] if action["type"] == "lfs" else inline

        large = {action["path"] for action in actions if action["type"] == "lfs"}
        repo.commit({action["path"]: content(action) for action in actions}, large)
        return {"Success": True, "Data": {}}
