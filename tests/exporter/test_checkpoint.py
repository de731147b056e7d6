"""Checkpoints load strictly, in the wrappings that training leaves them in, and nothing in them runs."""

from pathlib import Path

import numpy as np
import torch

from blindspot_export import ExportError
from blindspot_export.tpvformer import CONFIGS, TPVFormer, load_checkpoint, randomise
from tests.exporter.support import ExporterTest

CONFIG = CONFIGS["lidarseg"].reduced()


class TouchesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


class Checkpoints(ExporterTest):
    def setUp(self):
        super().setUp()
        self.trained = randomise(TPVFormer(CONFIG))
        self.weights = self.trained.state_dict()

    def loaded(self, stored, **options):
        torch.save(stored, self.path, **options)
        model = TPVFormer(CONFIG)
        load_checkpoint(model, self.path)
        return model.state_dict()

    def test_every_wrapping_loads(self):
        parallel = {f"module.{key}": value for key, value in self.weights.items()}
        training = {
            "state_dict": parallel,
            "optimizer": torch.optim.AdamW(self.trained.parameters()).state_dict(),
            "meta": {"CLASSES": ("car",), "palette": np.zeros((2, 3))},
            "best_val_miou_pts": np.float64(27.1),
        }
        for stored in (self.weights, parallel, training):
            torch.testing.assert_close(self.loaded(stored), self.weights, rtol=0, atol=0)
        torch.testing.assert_close(self.loaded(training, _use_new_zipfile_serialization=False), self.weights)

    def test_any_difference_in_keys_or_shapes_is_refused(self):
        key = "tpv_head.level_embeds"
        cases = [
            ({name: value for name, value in self.weights.items() if name != key}, f"1 missing, such as {key}"),
            ({**self.weights, "extra": torch.ones(1)}, "1 unexpected, such as extra"),
            ({**self.weights, key: torch.ones(4, 8)}, r"\[4, 8\] instead of \[4, 32\]"),
            (TPVFormer(CONFIGS["occupancy"].reduced()).state_dict(), "Choose occupancy"),
            ({"model": self.weights}, "neither a state dict"),
        ]
        for stored, message in cases:
            with self.subTest(message), self.assertRaisesRegex(ExportError, message):
                self.loaded(stored)

    def test_other_objects_are_never_unpickled(self):
        with self.assertRaisesRegex(ExportError, "never unpickled"):
            self.loaded({"state_dict": self.weights, "meta": TouchesAFile(self.folder / "touched")})
        self.assertFalse((self.folder / "touched").exists())

    def test_missing_and_damaged_files(self):
        with self.assertRaisesRegex(ExportError, "No such file"):
            load_checkpoint(self.trained, self.path)
        torch.save(self.weights, self.path)
        for content in (self.path.read_bytes()[:100_000], b"", b"<html>Sign in</html>"):
            self.path.write_bytes(content)
            with self.assertRaisesRegex(ExportError, "truncated, or not a checkpoint"):
                load_checkpoint(self.trained, self.path)
