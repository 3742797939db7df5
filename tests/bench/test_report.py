import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import chart
import report
import results
import targets
import workloads

CEILINGS = {
    "gpu": "Test GPU",
    "software": "none",
    "launch_us": 1,
    "bytes_per_us": 100,
    "l2_bytes": 1000,
    "flops_per_us": {"F16": 1000},
}


def gemm(label, n=16):
    shape = {"batch": 1, "m": 2, "n": n, "k": 32, "transA": False, "transB": True}
    return {"label": label, "dtype": "F16", "gemm": shape}


def peer(us, cold_bytes=0):
    return {"us": us, "bare_us": us / 2, "cold_bytes": cold_bytes, "moved_bytes": 0, "flops": 0}


class ReportTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, rows):
        path = self.folder / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def measured(self, *more):
        rows = [
            {"ceilings": CEILINGS},
            {"name": "split-k:1", "problem": gemm("win"), "pytorch": peer(16, cold_bytes=200)},
            {"name": "split-k:1", "tune": {"timeUs": 1}, "cublaslt": {"us": 4}},
            {"name": "split-k:1", "bench": {"timeUs": 2, "serialUs": 8}},
            {"name": "split-k:2", "problem": gemm("<loss>|"), "pytorch": peer(2)},
            {"name": "split-k:2", "tune": {"timeUs": 4, "serialUs": 4}},
        ]
        return results.read([self.write("rows.jsonl", rows + list(more))])

    def first_row(self, run):
        return report.table(run).splitlines()[2].strip("| ").split(" | ")

    def test_ratios_are_geometric_means_of_the_latest_times(self):
        expected = [
            *("split-k", "2", "2.83", "5.66"),
            *("2.00x (1.00x)", "1.00x (0.50x)", "2.00x (0.50x), 1 of 2", "1.00x (0.50x)"),
            *("0.62", r"0.50x \<loss>\|"),
        ]
        row = self.first_row(self.measured())
        self.assertEqual(row[:-1], expected)
        self.assertIn("1.7x off missed, each 0.85x missed", row[-1])

    def test_a_failed_problem_is_counted(self):
        failed = {"name": "split-k:3", "problem": gemm("x"), "tune": {"status": "FAILED"}}
        self.assertEqual(self.first_row(self.measured(failed))[1], "2 of 3")

    def test_the_chart_shows_losses(self):
        svg = ElementTree.fromstring(chart.draw(self.measured()))
        bars = {
            bar.find("{*}title").text: bar.find("{*}rect").get("fill")
            for bar in svg.findall("{*}g")
        }
        self.assertEqual(
            bars, {"win: 8.00x (2.00x)": chart.WIN, "<loss>|: 0.50x (0.50x)": chart.LOSS}
        )

    def test_every_group_of_a_standard_workload_has_members(self):
        for path in workloads.FOLDER.iterdir():
            groups = [group for group in targets.GROUPS if group.workload == path.stem]
            self.assertTrue(groups, path)
            for group in groups:
                self.assertTrue(any(group.holds(x.problem) for x in workloads.read(path)), group)

    def test_hones_side_runs_through_a_daemon(self):
        workload = self.write("mine.jsonl", [gemm("a"), gemm("b", n=8), gemm("a again")])
        command = [sys.executable, "-B", workloads.FOLDER.parent / "compare.py", workload]
        options = ["--stages=tune,bench", "--device=cpu", "--tune-options=--candidates 2"]
        places = ["--hone", os.environ["HONE"], "--out", self.folder]
        subprocess.run(command + options + places, check=True)
        run = results.read([self.folder / "rows.jsonl"])
        times = {result.problem["label"]: result.time_us for result in run.results}
        self.assertGreater(times["b"], 0)
        self.assertEqual(times["a again"], times["a"])


if __name__ == "__main__":
    unittest.main()
