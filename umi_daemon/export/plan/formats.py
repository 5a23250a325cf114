"""The formats of a dataset, and the codecs of its pictures."""

from umi_daemon.model.base import Choice


class ExportFormat(Choice):
    LEROBOT_V3 = "lerobot-v3"
    LEROBOT_V21 = "lerobot-v2.1"
    MCAP = "mcap"
    UMI_ZARR = "umi-zarr"


class Codec(Choice):
    H264 = "h264"
    AV1 = "av1"
    JPEG = "jpeg"
