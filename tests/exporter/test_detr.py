"""The worked example, on a small DETR in a folder."""

import torch

from blindspot_export import Report
from blindspot_export.detr import main
from tests.exporter.architectures import ARCHITECTURES, CLASSES
from tests.exporter.support import ExporterTest, calls_in, card_in, load, run_command


class Detr(ExporterTest):
    def test_the_file_finds_the_librarys_boxes_with_batch_norms_that_can_be_folded(self):
        model = ARCHITECTURES["detr"].build()
        for name, statistic in model.named_buffers():
            if "running" in name:
                statistic.uniform_(0.5, 1.5)
        model.save_pretrained(self.folder / "detr")
        status, printed = run_command(main, "--model", self.folder / "detr", "--out", self.path, "--size", 48, 80)
        self.assertEqual(status, 0, printed)
        card = card_in(self.path)
        self.assertEqual((card["input"]["resize"], card["output"]["kind"]), ([48, 80], "boxes"))
        self.assertEqual(card["output"]["classes"][CLASSES:], ["no object"])
        self.assertIn("batch_norm", calls_in(self.path))
        self.assertNotIn("rsqrt", calls_in(self.path))
        images = torch.randn(6, 3, 48, 80)
        expected = model(images)
        actual = load(Report(self.path, "pt2"))(images)
        torch.testing.assert_close(actual, (expected.logits, expected.pred_boxes), rtol=1e-4, atol=1e-4)

    def test_a_folder_without_a_model_is_bad_input(self):
        status, printed = run_command(main, "--model", self.folder, "--out", self.path)
        self.assertEqual(status, 2)
        self.assertIn("cannot load", printed)
