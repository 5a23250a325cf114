import pytest

from tests.support.robot import RobotCell
from umi_daemon.client import Client


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    with RobotCell(tmp_path_factory.mktemp("cell")) as cell:
        yield cell


@pytest.fixture
def client(cell):
    with Client(cell.url, clock=cell.clock) as client:
        yield client


@pytest.fixture
def task(cell):
    """The selected task of a new project, whose robot is moving."""
    with cell.moving():
        yield cell.new_robot_task()
