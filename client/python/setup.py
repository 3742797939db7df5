"""A wheel that carries the client library, in hone/lib, is for one platform and any Python."""

import sysconfig
from pathlib import Path

from setuptools import setup

carries_library = (Path(__file__).parent / "hone" / "lib").is_dir()
setup(options={"bdist_wheel": {"plat_name": sysconfig.get_platform()}} if carries_library else {})
