import pytest
from hypothesis import given
from hypothesis import strategies as st

from umi_daemon.model.addresses import Address, holds_secret, public_part
from umi_daemon.model.config import CameraConfig
from umi_daemon.model.settings import RobotCamera


@pytest.mark.parametrize(
    ("source", "public"),
    [
        ("http://admin:PW@cam:81/ok?key=KEY", "http://cam:81/ok"),
        ("HTTP://admin:P/W x#y?z@cam/ok", "http://cam/ok"),
        ("https://TOKEN@[::1]:8443", "https://[::1]:8443"),
        ("http://cam/video.cgi?user=ann@lab.example&pwd=PW", "http://cam/video.cgi"),
        ("http://cam?key=KEY", "http://cam"),
        ("http://cam/user=admin_password=PW/mjpeg", "http://cam/..."),
        ("http://cam/live/f3A9c0d1e2b7K4m5n6/stream", "http://cam/live/..."),
        ("http://cam/live/Xy_9kq2LmN8_pQ4rT7vB1w/stream", "http://cam/live/..."),
        ("http://cam/?action=stream&key=KEY", "http://cam/"),
        ("http://admin:PW@cam/?action=stream", "http://cam/?action=stream"),
        ("http://admin:123/PW@cam/ok", "http://..."),
        ("http://admin:PW", "http://..."),
    ],
)
def test_only_the_public_part_of_an_address_is_ever_dumped_or_printed(source, public):
    assert holds_secret(source)
    assert not holds_secret(public)
    camera, config = (
        RobotCamera(width=64, height=48, fps=30, source=source),
        CameraConfig(url=source),
    )
    assert (camera.source, config.url) == (source, source)
    assert (camera.model_dump()["source"], config.model_dump()["url"]) == (public, public)
    assert source not in f"{camera!r} {config!r}"


@pytest.mark.parametrize(
    "source",
    [
        "/dev/v4l/by-id/usb-0:1.4-video",
        "http://cam:81/axis-cgi/mjpg/video.cgi",
        "http://cam/left_wrist_640x480_30fps",
        "http://cam:8080/?action=stream",
        "http://cam:8080/stream?extra_headers=1",
    ],
)
def test_a_source_with_no_secret_is_left_as_it_is(source):
    assert public_part(source) == source


def test_a_long_address_takes_no_longer_than_reading_it():
    """A search that began afresh at each letter would need hours."""
    source = "http://cam/" + "a" * 1_000_000
    assert public_part(source) == source


@given(st.text("ab1:/@?#=&% ", max_size=8))
def test_no_end_of_a_pasted_password_is_public(rest):
    source = f"http://admin:S3CRET{rest}TAIL@cam:81/ok"
    assert "S3CRET" not in public_part(source)
    assert "TAIL" not in public_part(source)


def test_an_address_that_reads_in_two_ways_is_refused_without_quoting_it():
    with pytest.raises(ValueError, match="write / as %2F") as refusal:
        Address.parse("http://admin:123/PW@cam/ok")
    assert "PW" not in str(refusal.value)
