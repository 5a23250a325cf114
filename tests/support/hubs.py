"""Loopback stand-ins for Hugging Face and ModelScope: the routes that their real clients call."""

import base64
import hashlib
import json
from dataclasses import dataclass, field

from flask import Flask, abort, jsonify, make_response, request

USER = "ada"
TOKEN = "hf_writeSecret0123456789"
READ_TOKEN = "hf_readSecret0123456789"


@dataclass
class Repo:
    private: bool
    files: dict = field(default_factory=dict)
    large: set = field(default_factory=set)
    commits: list = field(default_factory=list)  # the names in each
    tags: dict = field(default_factory=dict)  # to the number of commits that each covers


class Hub:
    def __init__(self):
        self.repos = {}
        self.blobs = {}
        self.app = Flask(__name__)
        self.app.put("/blobs/<oid>")(self.put_blob)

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
    def __init__(self):
        super().__init__()
        app, api = self.app, "/api/datasets/<owner>/<name>"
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

    def repo(self, owner, name):
        if self.token != TOKEN or f"{owner}/{name}" not in self.repos:
            refuse(404, {"error": "Repository not found"}, X_Error_Code="RepoNotFound")
        return self.repos[f"{owner}/{name}"]

    def whoami(self):
        if self.token not in (TOKEN, READ_TOKEN):
            refuse(401, {"error": f"Invalid credentials: {self.token}"})
        role = "write" if self.token == TOKEN else "read"
        return {"name": USER, "orgs": [{"name": "lab"}], "auth": {"accessToken": {"role": role}}}

    def create(self):
        self.whoami()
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
            pointer = {"oid": "0" * 40, "lfs": lfs | {"pointerSize": 130}}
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
        _header, *lines = map(json.loads, request.get_data().splitlines())
        for line in lines:
            file = line["value"]
            if line["key"] == "lfsFile":
                repo.files[file["path"]] = self.blobs[file["oid"]]
                repo.large.add(file["path"])
            else:
                repo.files[file["path"]] = base64.b64decode(file["content"])
        repo.commits.append([line["value"]["path"] for line in lines])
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

    def __init__(self):
        super().__init__()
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
        for action in actions:
            if action["type"] == "lfs":
                repo.files[action["path"]] = self.blobs[action["sha256"]]
                repo.large.add(action["path"])
            else:
                repo.files[action["path"]] = base64.b64decode(action["content"])
        repo.commits.append([action["path"] for action in actions])
        return {"Success": True, "Data": {}}
