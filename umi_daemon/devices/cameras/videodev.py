"""The few structures and requests of `linux/videodev2.h` that capture needs."""

from ctypes import (
    Structure,
    Union,
    c_char,
    c_int32,
    c_long,
    c_uint32,
    c_ulong,
    c_void_p,
    sizeof,
)

CAP_VIDEO_CAPTURE = 0x1
CAP_STREAMING = 0x0400_0000
BUF_TYPE_VIDEO_CAPTURE = 1
MEMORY_MMAP = 1
BUF_CAP_SUPPORTS_ORPHANED_BUFS = 0x10
BUF_FLAG_ERROR = 0x40
BUF_FLAG_TIMESTAMP_MASK = 0xE000
BUF_FLAG_TIMESTAMP_MONOTONIC = 0x2000
CID_EXPOSURE_AUTO_PRIORITY = 0x009A_0903
CTRL_TYPE_MENU = 3
CTRL_FLAG_DISABLED = 0x1
CTRL_FLAG_READ_ONLY = 0x4
CTRL_FLAG_INACTIVE = 0x10

# The controls that shape a picture, named as by v4l2-ctl.
CONTROLS = {
    "brightness": 0x0098_0900,
    "contrast": 0x0098_0901,
    "saturation": 0x0098_0902,
    "hue": 0x0098_0903,
    "white_balance_automatic": 0x0098_090C,
    "gamma": 0x0098_0910,
    "gain": 0x0098_0913,
    "power_line_frequency": 0x0098_0918,
    "white_balance_temperature": 0x0098_091A,
    "sharpness": 0x0098_091B,
    "backlight_compensation": 0x0098_091C,
    "auto_exposure": 0x009A_0901,
    "exposure_time_absolute": 0x009A_0902,
    "exposure_dynamic_framerate": CID_EXPOSURE_AUTO_PRIORITY,
}


def _words(names: str) -> list[tuple[str, type[c_uint32]]]:
    return [(name, c_uint32) for name in names.split()]


class Capability(Structure):
    _fields_ = (
        ("driver", c_char * 16),
        ("card", c_char * 32),
        ("bus_info", c_char * 32),
        *_words("version capabilities device_caps"),
        ("reserved", c_uint32 * 3),
    )


class PixFormat(Structure):
    _fields_ = (("width", c_uint32), ("height", c_uint32), ("pixelformat", c_char * 4))


class _AnyFormat(Union):
    _fields_ = (("pix", PixFormat), ("raw_data", c_char * 200), ("alignment", c_void_p))


class Format(Structure):
    _fields_ = (("type", c_uint32), ("fmt", _AnyFormat))


class StreamParm(Structure):
    _fields_ = (
        *_words("type capability capturemode numerator denominator"),  # seconds per frame
        ("reserved", c_char * 184),
    )


class RequestBuffers(Structure):
    _fields_ = _words("count type memory capabilities flags")


class _Location(Union):
    _fields_ = (("offset", c_uint32), ("userptr", c_ulong))


class Buffer(Structure):
    _fields_ = (
        *_words("index type bytesused flags field"),
        ("tv_sec", c_long),
        ("tv_usec", c_long),
        ("timecode", c_uint32 * 4),
        *_words("sequence memory"),
        ("m", _Location),
        *_words("length reserved2 request_fd"),
    )


class Control(Structure):
    _fields_ = (("id", c_uint32), ("value", c_int32))


class QueryControl(Structure):
    _fields_ = (
        *_words("id type"),
        ("name", c_char * 32),
        *((name, c_int32) for name in ("minimum", "maximum", "step", "default_value")),
        ("flags", c_uint32),
        ("reserved", c_uint32 * 2),
    )


class QueryMenu(Structure):
    _fields_ = (*_words("id index"), ("name", c_char * 32), ("reserved", c_uint32))


_WRITE, _READ = 1, 2


def _request(number: int, argument: type[Structure | c_int32], way: int = _READ | _WRITE) -> int:
    return way << 30 | sizeof(argument) << 16 | ord("V") << 8 | number


QUERYCAP = _request(0, Capability, _READ)
S_FMT = _request(5, Format)
REQBUFS = _request(8, RequestBuffers)
QUERYBUF = _request(9, Buffer)
QBUF = _request(15, Buffer)
DQBUF = _request(17, Buffer)
STREAMON = _request(18, c_int32, _WRITE)
S_PARM = _request(22, StreamParm)
G_CTRL = _request(27, Control)
S_CTRL = _request(28, Control)
QUERYCTRL = _request(36, QueryControl)
QUERYMENU = _request(37, QueryMenu)
