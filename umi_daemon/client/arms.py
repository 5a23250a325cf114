"""A project's target arm, as part of `Client`."""

from pathlib import Path
from typing import Any

from umi_daemon.client.connection import ClientError, Connection, Json
from umi_daemon.client.curation import Episode, episode_of, quoted
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.paths import expand_home

PLACING_POLL_S = 0.5
VERDICT_POLL_S = 0.05
NO_VERDICT = ("no_placement", "not_judged")


class TargetArms:
    _daemon: Connection

    def target_arm(self, project_id: str) -> dict[str, Any] | None:
        """The project's, with its placement, as the API describes it. None if it names none."""
        return self._arm("GET", project_id)

    def set_target_arm(
        self, project_id: str, robot: str | Path | None, **options: object
    ) -> dict[str, Any] | None:
        """`robot` is a built-in arm's name, a URDF's path or its text; None removes the arm."""
        if robot is None:
            return self._arm("DELETE", project_id)
        return self._arm("PUT", project_id, {"robot": _name_or_text(robot), **options})

    def propose_placement(self, project_id: str) -> dict[str, Any] | None:
        """Again, from the takes that there are now. It returns once the search has ended."""
        self._daemon.post(f"/projects/{quoted(project_id)}/arm/placement")
        while (arm := self.target_arm(project_id)) and arm["placing"]:
            self._daemon.clock.sleep(PLACING_POLL_S)
        return arm

    def wait_for_verdict(self, episode: Episode) -> Episode:
        """The episode that was just saved, once the project's target arm has judged it.

        Raises if it could not be judged, since having no flag would then mean nothing.
        """
        while (verdict := self._verdict()).get("state") == "pending":
            self._daemon.clock.sleep(VERDICT_POLL_S)
        if verdict.get("episode_id") == episode.id and verdict["state"] in NO_VERDICT:
            raise ClientError(verdict["state"], verdict["message"])
        return episode_of(self._daemon.get(f"/episodes/{quoted(episode.id)}"))

    def _verdict(self) -> Json:
        return self._daemon.get("/status").get("arm_verdict") or {}

    def _arm(self, method: str, project_id: str, body: object = None) -> Json | None:
        arm: Json | None = self._daemon.call(method, f"/projects/{quoted(project_id)}/arm", body)[
            "arm"
        ]
        return arm


def _name_or_text(robot: str | Path) -> str:
    """The daemon opens no path, so a file is read here."""
    if isinstance(robot, str) and ("<" in robot or not {".", "/"} & set(robot)):
        return robot
    from umi_daemon.kinematics.urdf_xml import decoded, outline_of
    from umi_daemon.model.arm import MAX_URDF_BYTES

    try:
        with expand_home(robot).open("rb") as file:
            return outline_of(decoded(file.read(MAX_URDF_BYTES + 1))).as_urdf()
    except InvalidInputError as error:
        raise ClientError(error.code, f"{robot}: {error.message}") from None
    except (OSError, ValueError) as error:
        raise ClientError("invalid_path", f"{robot}: {getattr(error, 'strerror', error)}") from None
