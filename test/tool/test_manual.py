"""Runs each command of docs/tool.md as it is written."""

import os
import re
import sys
from pathlib import Path

from support import ROOT, TOOL, ToolTest


class Manual(ToolTest):
    def test_commands(self):
        Path("examples").symlink_to(ROOT / "examples")
        Path("build").mkdir()
        Path("build/bin").symlink_to(Path(TOOL).parent)
        manual = (ROOT / "docs/tool.md").read_text()
        script = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL))
        path = f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"
        text = self.execute("env", path, "sh", "-ec", script)
        self.assertIn("result 0 matches the untiled run", text)
        self.assertIn("y[0][0] = 0\ny[1][0] = 63\ny[2][0] = 127\n", text)
        self.assertIn("layer agrees with NumPy", text)
