import pytest

from tests.support.formats import LAYOUTS


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(params=LAYOUTS)
def layout(request):
    """The options of each format in turn."""
    return LAYOUTS[request.param]
