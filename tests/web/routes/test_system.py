from types import SimpleNamespace

import pytest

from umi_daemon.model.config import Config
from umi_daemon.model.logs import LOG_FILE
from umi_daemon.web.api import Paging
from umi_daemon.web.routes.system import read_log


@pytest.mark.parametrize(("offset", "lines"), [(0, "de"), (2, "bc"), (4, "a"), (9, "")])
async def test_the_log_is_paged_from_its_end(tmp_path, offset, lines):
    (tmp_path / LOG_FILE).parent.mkdir()
    (tmp_path / LOG_FILE).write_text("a\nb\nc\nd\ne\n")
    services = SimpleNamespace(config=Config(state_dir=tmp_path))
    page = await read_log(services, Paging(limit=2, offset=offset))
    assert (page.items, page.total) == (list(lines), 5)
