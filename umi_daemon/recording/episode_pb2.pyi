from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Vector3(_message.Message):
    __slots__ = ("x", "y", "z")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    z: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., z: _Optional[float] = ...) -> None: ...

class Quaternion(_message.Message):
    __slots__ = ("x", "y", "z", "w")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    W_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    z: float
    w: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., z: _Optional[float] = ..., w: _Optional[float] = ...) -> None: ...

class FrameStamps(_message.Message):
    __slots__ = ("device_ns", "defect", "keyframe")
    DEVICE_NS_FIELD_NUMBER: _ClassVar[int]
    DEFECT_FIELD_NUMBER: _ClassVar[int]
    KEYFRAME_FIELD_NUMBER: _ClassVar[int]
    device_ns: _containers.RepeatedScalarFieldContainer[int]
    defect: _containers.RepeatedScalarFieldContainer[str]
    keyframe: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, device_ns: _Optional[_Iterable[int]] = ..., defect: _Optional[_Iterable[str]] = ..., keyframe: _Optional[_Iterable[bool]] = ...) -> None: ...

class Encoder(_message.Message):
    __slots__ = ("device_ns", "angle_rad", "velocity_rad_s", "ok")
    DEVICE_NS_FIELD_NUMBER: _ClassVar[int]
    ANGLE_RAD_FIELD_NUMBER: _ClassVar[int]
    VELOCITY_RAD_S_FIELD_NUMBER: _ClassVar[int]
    OK_FIELD_NUMBER: _ClassVar[int]
    device_ns: int
    angle_rad: float
    velocity_rad_s: float
    ok: bool
    def __init__(self, device_ns: _Optional[int] = ..., angle_rad: _Optional[float] = ..., velocity_rad_s: _Optional[float] = ..., ok: _Optional[bool] = ...) -> None: ...

class Imu(_message.Message):
    __slots__ = ("device_ns", "acceleration_m_s2", "angular_velocity_rad_s", "magnetic_field_t", "temperature_c")
    DEVICE_NS_FIELD_NUMBER: _ClassVar[int]
    ACCELERATION_M_S2_FIELD_NUMBER: _ClassVar[int]
    ANGULAR_VELOCITY_RAD_S_FIELD_NUMBER: _ClassVar[int]
    MAGNETIC_FIELD_T_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_C_FIELD_NUMBER: _ClassVar[int]
    device_ns: int
    acceleration_m_s2: Vector3
    angular_velocity_rad_s: Vector3
    magnetic_field_t: Vector3
    temperature_c: float
    def __init__(self, device_ns: _Optional[int] = ..., acceleration_m_s2: _Optional[_Union[Vector3, _Mapping]] = ..., angular_velocity_rad_s: _Optional[_Union[Vector3, _Mapping]] = ..., magnetic_field_t: _Optional[_Union[Vector3, _Mapping]] = ..., temperature_c: _Optional[float] = ...) -> None: ...

class TrackedPose(_message.Message):
    __slots__ = ("device_ns", "position", "orientation", "confidence", "tracking")
    DEVICE_NS_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    ORIENTATION_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    TRACKING_FIELD_NUMBER: _ClassVar[int]
    device_ns: int
    position: Vector3
    orientation: Quaternion
    confidence: int
    tracking: str
    def __init__(self, device_ns: _Optional[int] = ..., position: _Optional[_Union[Vector3, _Mapping]] = ..., orientation: _Optional[_Union[Quaternion, _Mapping]] = ..., confidence: _Optional[int] = ..., tracking: _Optional[str] = ...) -> None: ...

class RobotVector(_message.Message):
    __slots__ = ("device_ns", "values", "places")
    DEVICE_NS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    PLACES_FIELD_NUMBER: _ClassVar[int]
    device_ns: int
    values: _containers.RepeatedScalarFieldContainer[float]
    places: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, device_ns: _Optional[int] = ..., values: _Optional[_Iterable[float]] = ..., places: _Optional[_Iterable[int]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("mark", "fault", "loss")
    class Mark(_message.Message):
        __slots__ = ("name", "succeeded")
        NAME_FIELD_NUMBER: _ClassVar[int]
        SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
        name: str
        succeeded: bool
        def __init__(self, name: _Optional[str] = ..., succeeded: _Optional[bool] = ...) -> None: ...
    class Fault(_message.Message):
        __slots__ = ("code", "stream", "detail")
        CODE_FIELD_NUMBER: _ClassVar[int]
        STREAM_FIELD_NUMBER: _ClassVar[int]
        DETAIL_FIELD_NUMBER: _ClassVar[int]
        code: str
        stream: str
        detail: str
        def __init__(self, code: _Optional[str] = ..., stream: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...
    class Loss(_message.Message):
        __slots__ = ("topic", "count", "duration_ns", "problem")
        TOPIC_FIELD_NUMBER: _ClassVar[int]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        DURATION_NS_FIELD_NUMBER: _ClassVar[int]
        PROBLEM_FIELD_NUMBER: _ClassVar[int]
        topic: str
        count: int
        duration_ns: int
        problem: str
        def __init__(self, topic: _Optional[str] = ..., count: _Optional[int] = ..., duration_ns: _Optional[int] = ..., problem: _Optional[str] = ...) -> None: ...
    MARK_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    mark: Event.Mark
    fault: Event.Fault
    loss: Event.Loss
    def __init__(self, mark: _Optional[_Union[Event.Mark, _Mapping]] = ..., fault: _Optional[_Union[Event.Fault, _Mapping]] = ..., loss: _Optional[_Union[Event.Loss, _Mapping]] = ...) -> None: ...
