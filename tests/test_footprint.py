"""Each of these libraries would take 7 MB or more of the daemon's 200."""

import subprocess
import sys

SCRIPT = """
import sys

def show():
    print(*sorted({"alembic", "av", "cv2", "pyarrow", "scipy"} & {*sys.modules}))

import umi_daemon.app
show()
from umi_daemon.web.preview.renderer import Renderer
Renderer().render({}, {}, [])
show()
"""


def test_the_daemon_loads_no_large_library_but_opencv_for_its_viewers():
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert loaded.splitlines() == ["", "cv2"]
