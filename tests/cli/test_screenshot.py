"""export --screenshot, with no display and no model."""

import os
import shutil

import numpy as np
from PIL import Image

from tests.cli.support import DEMO, CommandTest


class ScreenshotTest(CommandTest):
    def test_draws_the_projects_window(self):
        model = shutil.copy(DEMO / "model.pt2", self.folder / "model.pt2")
        shutil.copy(DEMO / "model.json", self.folder)
        attacked = self.succeed("attack", "--model", model, "--steps", 2, "--out", self.project)
        model.unlink()
        environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
        environment["XDG_CONFIG_HOME"] = str(self.folder / "config")
        result = self.succeed("export", self.project, "--screenshot", self.folder / "window", env=environment)
        self.assertEqual(result["final_loss"], attacked["final_loss"])
        self.assertFalse((self.folder / "config").exists())

        picture = np.asarray(Image.open(self.folder / "window").convert("RGB"))
        self.assertEqual(picture.shape, (960, 1600, 3))
        views, panels = picture[:560], picture[640:]

        def count(part, colour):
            return (np.abs(part.astype(int) - colour).max(-1) < 24).sum()

        self.assertGreater(count(views[120:], (236, 238, 158)), 300)  # The top of the gradient's scale.
        self.assertGreater(count(panels[:, :800], (0x3D, 0x9B, 0xF0)), 1000)  # Cars on the maps.
        self.assertGreater(count(panels[:, 850:1180], (0xF2, 0x6B, 0x4E)), 50)  # The loss curve.
