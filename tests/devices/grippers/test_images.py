import hashlib
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.firmware import FOLLOWER, crc, image, manifest
from umi_daemon.devices.grippers import images
from umi_daemon.devices.grippers.images import checked
from umi_daemon.model.errors import UmiError

GOOD, MOTORISED, NAMELESS = image(), image(FOLLOWER), image(b"")
CUT, FLIPPED = GOOD[:-1], GOOD[:5000] + b"\0\0" + GOOD[5002:]
PAGE = b"<!DOCTYPE html><title>tc-gu-01-master.bin TASK_ENCODER</title>"


@pytest.mark.parametrize(
    ("content", "proof", "version"),
    [
        (GOOD, {"manifest": manifest(GOOD)}, "1.3.1"),
        (GOOD, {"manifest": "\ufeff" + manifest(GOOD, "1.2.1.0")}, "1.2.1"),
        (NAMELESS, {"manifest": manifest(NAMELESS)}, "1.3.1"),
        (GOOD, {"checksum": f" {crc(GOOD)}\n"}, None),
        (GOOD, {"checksum": crc(GOOD)[2:].lower()}, None),
        (GOOD, {"checksum": hashlib.sha256(GOOD).hexdigest()}, None),
    ],
    ids=range(6),
)
def test_an_unknown_image_passes_with_the_makers_word_for_it(content, proof, version):
    assert checked(content, **proof) == images.LeaderImage(content, version)


def test_a_known_release_needs_no_proof_but_a_checksum_that_is_given_must_fit(monkeypatch):
    monkeypatch.setitem(images.LEADER_RELEASES, (len(GOOD), zlib.crc32(GOOD)), "9.9.9")
    assert checked(GOOD).version == checked(GOOD, manifest(FLIPPED)).version == "9.9.9"
    with pytest.raises(UmiError, match="does not have that checksum"):
        checked(GOOD, checksum=crc(FLIPPED))


REFUSED = [
    (GOOD, {}, "unknown_image"),
    (MOTORISED, {}, "follower_image"),
    (MOTORISED, {"checksum": crc(MOTORISED)}, "follower_image"),
    (MOTORISED, {"manifest": manifest(MOTORISED)}, "follower_image"),
    (NAMELESS, {"manifest": manifest(NAMELESS, role="s")}, "follower_image"),
    (NAMELESS, {"checksum": crc(NAMELESS)}, "not_firmware"),
    (CUT, {"checksum": crc(CUT)}, "image_cut_short"),
    (GOOD[:4096], {"manifest": manifest(GOOD[:4096])}, "image_cut_short"),
    (FLIPPED, {"checksum": crc(GOOD)}, "wrong_checksum"),
    (FLIPPED, {"manifest": manifest(GOOD)}, "not_in_manifest"),
    (GOOD, {"manifest": manifest(GOOD, sha256="0" * 64)}, "not_in_manifest"),
    (GOOD, {"manifest": manifest(GOOD, "1.300.0")}, "invalid_manifest"),
    (GOOD, {"manifest": "<html>"}, "invalid_manifest"),
    (GOOD, {"manifest": ""}, "invalid_manifest"),
    (GOOD, {"checksum": "1.3.1"}, "invalid_checksum"),
    (PAGE, {"checksum": crc(PAGE)}, "not_firmware"),
    (b"", {"checksum": crc(b"")}, "not_firmware"),
    (image(size=466_948), {}, "image_too_large"),
]


@pytest.mark.parametrize(("content", "proof", "code"), REFUSED, ids=[row[2] for row in REFUSED])
def test_any_other_file_is_refused_and_its_own_checksum_is_not_told(content, proof, code):
    with pytest.raises(UmiError) as refusal:
        checked(content, **proof)
    assert refusal.value.code == code
    assert crc(content)[2:] not in refusal.value.message.upper()


@given(st.integers(0, len(GOOD) - 1))
def test_no_cut_passes_even_with_its_own_checksum(length):
    with pytest.raises(UmiError):
        checked(GOOD[:length], checksum=crc(GOOD[:length]))
