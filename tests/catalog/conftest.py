import pytest

from tests.support.data_folder import DataFolder


@pytest.fixture
def data_folder(tmp_path):
    data_folder = DataFolder(tmp_path / "data")
    yield data_folder
    data_folder.catalog.close()
