from tests.support.robot import cell, client, task  # noqa: F401
