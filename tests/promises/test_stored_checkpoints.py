"""A checkpoint that the first release wrote opens whole, for every kind of formulation."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from stored_sweeps import SWEEPS
from support import ROOT

import svmqp


@pytest.mark.parametrize("name", SWEEPS)
def test_every_row_comes_back_and_nothing_is_solved(name, tmp_path):
    sample = ROOT / "tests" / "formats" / f"checkpoint-1-{name}.jsonl"
    path = Path(shutil.copy(sample, tmp_path))
    frame = svmqp.sweep(**SWEEPS[name], checkpoint=path, isolate=False)
    assert path.read_bytes() == sample.read_bytes()

    rows = [json.loads(line) for line in sample.read_text(encoding="utf-8").splitlines()[1:]]
    assert len(frame) == len(rows)
    for row in rows:
        returned = frame.iloc[row.pop("row")]
        for column, stored in row.items():
            value = float(stored) if stored in {"nan", "inf", "-inf"} else stored
            np.testing.assert_equal(returned[column], value)
