import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hone
from hone._library import _path

PRODUCT = {"dtype": "F32", "gemm": {"m": 3, "n": 8, "k": 20}, "epilogue": [{"op": "BIAS"}]}


@pytest.fixture(scope="module")
def device():
    return hone.devices("cpu")[0]


@pytest.fixture(scope="module")
def tuned(server, device):
    return hone.connect(server).tune([PRODUCT], device, candidates=2)[0]


@pytest.fixture
def arrays():
    shapes = {"input": (3, 20), "weight": (20, 8), "operand0": (8,), "output": (3, 8)}
    random = np.random.default_rng(0)
    return {role: random.standard_normal(shape, np.float32) for role, shape in shapes.items()}


def test_a_tuned_kernel_runs_on_the_callers_arrays(tuned, device, arrays):
    hone.Kernel(tuned, device).launch(**arrays)
    want = arrays["input"] @ arrays["weight"] + arrays["operand0"]
    np.testing.assert_allclose(arrays["output"], want, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": np.zeros((3, 19), np.float32)}, "shape"),
        ({"input": np.zeros((3, 20))}, "8-byte"),
        ({"input": np.zeros((20, 3), np.float32).T}, "strides"),
        ({"input": np.zeros(61, np.float32)[1:]}, "aligned"),
        ({"input": 0}, "no pointer"),
        ({"bias": 0}, "takes input, weight, operand0, output"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(tuned, device, arrays, change, message):
    with pytest.raises(ValueError, match=message):
        hone.Kernel(tuned, device).launch(**arrays | change)


def test_results_come_in_order_and_a_bad_problem_costs_only_itself(server, tuned):
    client = hone.connect(server)
    reports = []
    results = client.tune([PRODUCT, {"label": "bad"}, PRODUCT], progress=reports.append)
    assert [result["status"] for result in results] == ["CACHED", "FAILED", "CACHED"]
    assert reports[0]["resultsTotal"] == 3
    assert client.lookup([PRODUCT | {"dtype": "BF16"}], "cpu")[0]["status"] == "MISS"
    assert client.tune([]) == client.lookup([]) == []


def test_a_database_answers_as_the_daemon_does(server, database, tuned, device):
    shipped = hone.open_database(database)
    assert shipped.lookup([PRODUCT], device) == hone.connect(server).lookup([PRODUCT], device)
    assert shipped.list_devices()[0]["device"] == device.kind


def test_errors_name_their_cause(server, tmp_path):
    with pytest.raises(hone.Error, match="no `hone serve` answers at unix:.*absent") as raised:
        hone.connect(f"unix:{tmp_path}/absent").lookup([PRODUCT])
    assert raised.value.code == 14
    with pytest.raises(hone.Error, match="absent.db"):
        hone.open_database(tmp_path / "absent.db")
    with pytest.raises(ValueError, match="gem"):
        hone.connect(server).lookup([{"gem": {}}])
    with pytest.raises(ValueError, match="tpu"):
        hone.devices("tpu")


def test_an_installed_wheel_brings_its_library_and_the_backend(tmp_path):
    source = shutil.copytree(Path(hone.__file__).parent.parent, tmp_path / "source")
    (source / "hone/lib").mkdir(exist_ok=True)
    shutil.copy(_path(), source / "hone/lib/libhone_client.so")
    install = ["-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([sys.executable, *install, tmp_path / "site", source], check=True)
    script = (
        "import hone, torch._dynamo as dynamo; hone.devices('cpu');"
        "assert dynamo.lookup_backend('hone') is hone.torch.backend"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HONE_LIBRARY": ""}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, cwd=tmp_path)
