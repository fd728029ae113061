"""Past a limit the refusal comes before the allocation: in a process with little to spare."""

import bz2
import gzip
import json
import lzma
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import svmqp
from svmqp.core import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")

CAPPED = """
import json, resource, sys, warnings
import pandas, pyarrow.parquet, svmqp
from svmqp.files.read import read_training

warnings.simplefilter("ignore")
pandas.Series(["pyarrow reserves its pool at first use"])
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (held + 400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path, options in json.loads(sys.argv[1]):
    try:
        print(read_training(path, **options)[0].X.shape)
    except svmqp.InputError as error:
        print(error)
"""


def lines(template, count):
    def write(path):
        path.write_text("".join(template.format(i=i + 1, k=i % 9000) + "\n" for i in range(count)))

    return write


def repeated(piece, times):
    return lambda path: path.write_bytes(gzip.compress(piece, mtime=0) * times)


def huge(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)


def swollen_workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "<sst/>")
        archive.filelist[0].file_size = 2**30


def swollen_parquet(path):
    pd.DataFrame(np.zeros((500_000, 80), np.bool_)).add_prefix("x").to_parquet(path)


CASES = {
    "file": (huge, {}, "more than 4,294,967,296 bytes"),
    "gzip": (repeated(b"1,2\n" * 2**18, 5000), {}, "more than 200 times"),
    "workbook": (swollen_workbook, {}, "more than 200 times"),
    "parquet": (swollen_parquet, {}, "more than 200 times"),
    "line": (repeated(b"1" * 2**20, 200), {}, "line is longer than 67,108,864"),
    "columns": (lines("1," * limits.MAX_COLUMNS + "1", 1), {}, "more than 1,000,000 cells"),
    "index": (lines("1 100000001:1", 1), {}, "above 100,000,000"),
    "largest index": (lines("{i} {i}:1 100000000:{i}", 9), {"scale": "range"}, "(9, 100000000)"),
    "classes": (lines("0.5,c{i}", 1001), {}, "1,000 classes"),
    "label": (lines("0.5," + "c" * 251, 3), {}, "longer than 250"),
    "ids": (lines("p{i},1", 1001), {}, "`drop=1`, or one-hot code it with `categorical=1`"),
    "categories": (lines("p{i},1", 10_001), {"categorical": [1]}, "10,000 categories"),
    "one-hot": (lines("p{k},1", 60_000), {}, "60,000 × 9,000 cells"),
    "scaling": (lines("1 {i}:1", 23_000), {"scale": "standard"}, "`scale='none'`"),
    "kernel": (lines("1 0:{i} {i}:1", 25_001), {"precomputed": True}, "25,000 × 25,000"),
    "memory": (lines("1 0:{i} {i}:1", 25_000), {"precomputed": True}, "not enough memory"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (write, _, _) in CASES.items():
        write(folder / name)
    jobs = json.dumps([(str(folder / name), options) for name, (_, options, _) in CASES.items()])
    command = [sys.executable, "-X", "utf8", "-c", CAPPED, jobs]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)
    (folder / "file").unlink()
    assert (done.returncode, done.stderr) == (0, "")
    return dict(zip(CASES, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_limit(outcomes, name):
    assert CASES[name][2] in outcomes[name]


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lzma.compress], ids=["gzip", "bz2", "xz"]
)
def test_a_large_compressed_file_is_measured_and_then_read(tmp_path, monkeypatch, compress):
    monkeypatch.setattr(limits, "FREE_BYTES", 100)
    (path := tmp_path / "data").write_bytes(compress(b"1,2\n" * 99 + b"7,8\n"))
    assert svmqp.load(path).X.ravel().tolist() == [1] * 99 + [7]
    monkeypatch.setattr(limits, "MAX_BYTES", 399)
    with pytest.raises(svmqp.InputError, match="more than 399 bytes"):
        svmqp.load(path)


def test_a_kernel_too_large_for_cvxpy_is_refused(tmp_path):
    lines("{i},1\n-{i},0", limits.MAX_CVXPY_KERNEL_ROWS // 2 + 1)(path := tmp_path / "data")
    capped = 'ulimit -v 3000000 && ulimit -t 60 && exec "$@"'
    command = [sys.executable, "-m", "svmqp", "solve", "C", path, "--kernel=rbf", "--backend=osqp"]
    done = subprocess.run(["sh", "-c", capped, "sh", *command], capture_output=True, timeout=300)
    assert done.returncode == 2
    assert b"10,000 rows); use the native backend" in done.stderr


def test_ctrl_c_while_reading():
    # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
    script = (
        "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "runpy.run_module('svmqp', run_name='__main__')"
    )
    command = [sys.executable, "-c", script, "solve", "C", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # More than a pipe holds, so that the write ends only once the command is reading.
        process.stdin.write(b"1,2\n" * 2**19)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].strip()
        assert (said, process.returncode) == (b"svmqp: interrupted.", 130)
