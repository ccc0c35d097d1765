"""Every shipped study is within its tolerances, so that a change that harms a model fails."""

import subprocess
import unittest

from harness import PINSIM, ROOT, FolderTest


class ShippedStudies(FolderTest):
    def test_every_study_passes_and_is_in_the_results(self):
        done = subprocess.run([PINSIM, "check"], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertNotIn("no tolerance", done.stdout)
        summary = (self.folder / "results/summary.md").read_text()
        for study in (ROOT / "configs/studies").glob("*.yaml"):
            self.assertIn(f"({study.stem}.check.csv)", summary)
            self.assertTrue((self.folder / f"results/{study.stem}.check.csv").exists())


if __name__ == "__main__":
    unittest.main()
