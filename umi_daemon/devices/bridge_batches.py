"""What a bridge sends, and what it is answered. Every time but `stamp_ns` is on its own clock."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from umi_daemon.model.base import Identifier, Model, Name
from umi_daemon.model.robot_limits import MAX_VECTOR_VALUES
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import RobotSchema

MAX_VECTORS = 1000
MAX_PICTURES = 200
MAX_LOSSES = 100

Time = Annotated[int, Field(gt=-(2**62), lt=2**62)]
Stamp = Annotated[int, Field(ge=0, lt=2**63, description="On the sender's clock; 0 for none")]
Place = Annotated[int, Field(ge=0, lt=MAX_VECTOR_VALUES)]


class BatchVector(Model):
    """Values that are not finite, or too few or too many, are recorded and flagged."""

    model_config = ConfigDict(allow_inf_nan=True)

    stream: RobotStream
    places: Annotated[tuple[Place, ...], Field(max_length=MAX_VECTOR_VALUES)] | None = Field(
        default=None, description="Of a part's values in the whole vector"
    )
    values: Annotated[tuple[float, ...], Field(max_length=MAX_VECTOR_VALUES)]
    capture_ns: Time
    stamp_ns: Stamp = 0


class BatchPicture(Model):
    camera: Name
    bytes: int = Field(ge=0, description="The length of its JPEG")
    capture_ns: Time
    stamp_ns: Stamp = 0


class BatchLoss(Model):
    """Samples of one stream, or of one camera, that will never come."""

    stream: RobotStream | None = None
    camera: Name | None = None
    count: int = Field(ge=1, lt=2**32)
    from_ns: Time
    to_ns: Time
    problem: str = Field(min_length=1, max_length=500)

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.stream is None) == (self.camera is None):
            raise ValueError("name either a stream or a camera")
        return self


class Batch(Model):
    bridge: Identifier = Field(description="Chosen at random for each run of a bridge")
    transport: Literal["zmq", "ros1", "ros2"]
    number: int = Field(ge=0, description="It rises, so that a batch sent again is taken once")
    project_id: Name | None = Field(default=None, description="That the batch was routed for")
    revision: str = Field(default="", max_length=64, description="Of that project's declaration")
    sent_ns: Time = Field(description="Read for each attempt, after the answer to the last one")
    complete_until_ns: Time = Field(description="All that was heard before this has been sent")
    leaving: bool = Field(default=False, description="This is its last batch")
    vectors: list[BatchVector] = Field(default=[], max_length=MAX_VECTORS)
    pictures: list[BatchPicture] = Field(default=[], max_length=MAX_PICTURES)
    losses: list[BatchLoss] = Field(default=[], max_length=MAX_LOSSES)


class BatchAnswer(Model):
    project_id: str | None = Field(description="The selected project, if it is a robot's")
    project_name: str
    revision: str
    taken: bool = Field(description="False if the batch was routed for another declaration")
    robot: RobotSchema | None = Field(description="The declaration, unless the batch was taken")
    problem: str = Field(description="Why some of the batch was left out, or empty")
