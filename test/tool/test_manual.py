"""Runs each command of docs/tool.md as it is written."""

import os
import re
import sys
from pathlib import Path

from support import LAYER_PRINTS, ROOT, TOOL, ToolTest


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
        self.assertIn(LAYER_PRINTS, text)
        self.assertIn("layer agrees with NumPy", text)
