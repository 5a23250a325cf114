"""S3-compatible storage. A large file goes in parts, and only its missing parts are sent again."""

import base64
import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any
from uuid import uuid4

import botocore.session
from botocore.config import Config
from botocore.exceptions import ClientError

from umi_daemon.upload.destinations import S3Destination
from umi_daemon.upload.failures import DestinationError, PassingError, RefusedError, http_failure
from umi_daemon.upload.remote import (
    ATTRIBUTES,
    BLOCK_BYTES,
    TIMEOUT_S,
    Advance,
    File,
    Remote,
    Write,
)

PART_BYTES = 16 * 1024 * 1024  # S3 takes 10,000 parts, so a file may have 156 GiB
COPY_BYTES = 1024**3  # the most that Alibaba's OSS copies in one request
ACCIDENTS = ("RequestTimeout", "BadDigest", "IncompleteBody")  # these come with status 400

logging.getLogger("botocore").setLevel(logging.CRITICAL)  # its debug lines show the access key


class S3(Remote):
    def __init__(self, destination: S3Destination, location: str) -> None:
        self._bucket = destination.bucket
        self._prefix = PurePosixPath(destination.folder, location)
        self._s3 = botocore.session.Session().create_client(
            "s3",
            endpoint_url=destination.endpoint,
            region_name=destination.region,
            aws_access_key_id=destination.access_key.get_secret_value(),
            aws_secret_access_key=destination.secret_key.get_secret_value(),
            config=Config(
                defaults_mode="standard",  # "auto" would ask the cloud's metadata address
                s3={"addressing_style": "virtual" if destination.virtual_hosts else "path"},
                # Content-MD5 is the one checksum that every compatible server knows.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
                connect_timeout=TIMEOUT_S,
                read_timeout=TIMEOUT_S,
                retries={"total_max_attempts": 1},
            ),
        )

    def check(self) -> None:
        probe = self._object(f"probe-{uuid4().hex}")
        self._s3.put_object(**probe, **_body(b"probe"))
        self._s3.get_object(**probe)["Body"].read()
        self._s3.delete_object(**probe)
        # Without the right to list, S3 answers "denied" for every file that is merely absent.
        self._s3.list_objects_v2(Bucket=self._bucket, Prefix=probe["Key"])
        self._s3.list_multipart_uploads(Bucket=self._bucket, Prefix=probe["Key"])

    def present(self, names: Sequence[str]) -> set[str]:
        return {name for name in names if self._head(name)}

    def listing(self, folder: str) -> dict[str, str] | None:
        start = f"{self._prefix / folder}/"
        found: dict[str, str] = {}
        request = {"Bucket": self._bucket, "Prefix": start, "Delimiter": "/"}
        for page in self._s3.get_paginator("list_objects_v2").paginate(**request):
            found |= {each["Key"]: each["ETag"] for each in page.get("Contents", [])}
            found |= {each["Prefix"].rstrip("/"): "" for each in page.get("CommonPrefixes", [])}
        return {key.removeprefix(start): stamp for key, stamp in found.items()}

    def attribute_files(self, folder: str, names: Sequence[str]) -> set[str]:
        start = self._object(f"{folder}/{ATTRIBUTES}")["Key"]
        listing = self._s3.list_objects_v2(Bucket=self._bucket, Prefix=start, Delimiter="/")
        return {f"{folder}/{PurePosixPath(o['Key']).name}" for o in listing.get("Contents", [])}

    def holds(self, file: File) -> bool:
        head = self._head(file.name)
        if not head or head["ContentLength"] != file.size:
            return False
        # In an encrypted bucket the ETag is no MD5.
        return head["ETag"].strip('"').lower() == _etag(file) or super().holds(file)

    def put(self, files: Sequence[File], advance: Advance) -> None:
        for file in files:
            if file.size > PART_BYTES:
                self._put_in_parts(file, advance)
            else:
                self._s3.put_object(**self._object(file.name), **_body(file.read()))
                advance(file.size)

    def rename(self, names: Mapping[str, str]) -> None:
        for old, new in names.items():
            self._copy(self._object(old), self._object(new))
            self.remove([old])

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            self._s3.delete_object(**self._object(name))

    def read(self, name: str, write: Write) -> bool:
        try:
            body = self._s3.get_object(**self._object(name))["Body"]
        except self._s3.exceptions.NoSuchKey:
            return False
        for block in body.iter_chunks(BLOCK_BYTES):
            write(block)
        return True

    def meaning(self, error: BaseException) -> DestinationError | None:
        if not isinstance(error, ClientError):
            return None
        code, message = (error.response["Error"].get(key) for key in ("Code", "Message"))
        if code == "NoSuchBucket":
            return RefusedError(f"there is no bucket named {self._bucket}")
        if code in ACCIDENTS:
            return PassingError(f"{code}: {message}")
        headers = error.response["ResponseMetadata"]["HTTPHeaders"]
        return http_failure(_status(error), f"{code}: {message}", headers)

    def disconnect(self) -> None:
        self._s3.close()

    def _object(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": str(self._prefix / name)}

    def _head(self, name: str) -> dict[str, Any] | None:
        try:
            return dict(self._s3.head_object(**self._object(name)))
        except ClientError as error:
            if _status(error) == 404:
                return None
            raise

    def _copy(self, source: dict[str, str], target: dict[str, str]) -> None:
        size = self._s3.head_object(**source)["ContentLength"]
        if size <= COPY_BYTES:
            self._s3.copy_object(**target, CopySource=source)
            return
        upload, parts = target | {"UploadId": self._open_upload(target)}, []
        for number, start in enumerate(range(0, size, COPY_BYTES), start=1):
            span = f"bytes={start}-{min(start + COPY_BYTES, size) - 1}"
            answer = self._s3.upload_part_copy(
                **upload, PartNumber=number, CopySource=source, CopySourceRange=span
            )
            parts.append({"PartNumber": number, "ETag": answer["CopyPartResult"]["ETag"]})
        self._s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})

    def _put_in_parts(self, file: File, advance: Advance) -> None:
        target = self._object(file.name)
        upload = target | {"UploadId": self._open_upload(target)}
        pages = self._s3.get_paginator("list_parts").paginate(**upload)
        sent = {part["PartNumber"]: part["ETag"] for p in pages for part in p.get("Parts", [])}
        parts = []
        for number, block in enumerate(file.blocks(size=PART_BYTES), start=1):
            if sent.get(number, "").strip('"').lower() != _md5(block).hex():
                answer = self._s3.upload_part(**upload, PartNumber=number, **_body(block))
                sent[number] = answer["ETag"]
            parts.append({"PartNumber": number, "ETag": sent[number]})
            advance(len(block))
        self._s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})

    def _open_upload(self, target: dict[str, str]) -> str:
        """The id of the upload that was interrupted, or else of a new one."""
        listing = self._s3.list_multipart_uploads(Bucket=self._bucket, Prefix=target["Key"])
        for upload in listing.get("Uploads", []):
            if upload["Key"] == target["Key"]:
                return str(upload["UploadId"])
        return str(self._s3.create_multipart_upload(**target)["UploadId"])


def _status(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])


def _md5(block: bytes) -> bytes:
    return hashlib.md5(block, usedforsecurity=False).digest()


def _body(block: bytes) -> dict[str, object]:
    return {"Body": block, "ContentMD5": base64.b64encode(_md5(block)).decode()}


def _etag(file: File) -> str:
    digests = [_md5(block) for block in file.blocks(size=PART_BYTES)] or [_md5(b"")]
    if len(digests) == 1:
        return digests[0].hex()
    return f"{_md5(b''.join(digests)).hex()}-{len(digests)}"
