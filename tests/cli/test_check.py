"""`check` on sound models, and on each kind of unsound one."""

import torch
from torch import nn

from tests.cli.own_models import OwnModelTest
from tests.cli.support import MODELS
from tests.models.problems import Lambda


class CheckTest(OwnModelTest):
    def warnings_for(self, path, *words):
        result = self.succeed("check", "--model", path, "--scene", self.scene(), *words)
        self.assertEqual(result["sound"], not result["warnings"])
        return {warning["code"]: warning["message"] for warning in result["warnings"]}

    def behind(self, function):
        return self.export(nn.Sequential(Lambda(function), nn.Conv2d(3, 5, 3)))

    def test_sound_models_get_no_warning(self):
        demo = self.succeed("check")
        self.assertEqual(demo["warnings"], [])
        self.assertLess(demo["finite_difference_error"], 0.2)
        for name in ("classifier", "several-outputs"):
            self.assertEqual(self.warnings_for(MODELS / f"{name}.pt2"), {})
        self.assertEqual(self.warnings_for(self.behind(lambda x: x.clamp(0, 1)), "--region", "CAM_BACK:1,1,4,4"), {})

    def test_training_mode_and_randomness(self):
        self.assertEqual(list(self.warnings_for(MODELS / "dropout.pt2")), ["training-mode"])
        noisy = self.behind(lambda x: x + torch.randn_like(x) / 9)
        self.assertEqual(list(self.warnings_for(noisy)), ["randomised"])
        self.assertEqual(self.warnings_for(noisy, "--passes", 2), {})

    def test_what_cuts_a_cameras_gradient_is_named(self):
        for cut, cause in (
            (torch.Tensor.detach, "aten::detach"),
            (lambda x: (x * 255).round() / 255, "aten::round in module '0'"),
            (lambda x: (x * 255).byte() / 255, "aten::to in module '0'"),
            (lambda x: (x - 2).relu(), "in module '0'"),
            (torch.zeros_like, "does not depend"),
        ):
            with self.subTest(cause):
                path = self.behind(lambda x, cut=cut: torch.cat([x[:3], cut(x[3:4]), x[4:]]))
                message = self.warnings_for(path)["zero-gradient"]
                self.assertIn("of CAM_BACK, so", message)
                self.assertIn(cause, message)

    def test_where_gradients_stop_being_finite_is_named(self):
        message = self.warnings_for(MODELS / "non-finite.pt2")["non-finite-gradient"]
        self.assertIn("18468 gradient values", message)
        self.assertIn("backward pass of aten::sqrt in module '0'", message)
        spoilt = self.warnings_for(self.behind(lambda x: (x - 0.5).log()))
        self.assertIn("forward pass of aten::log", spoilt["non-finite-gradient"])

    def test_a_gradient_that_is_not_the_derivative(self):
        for wrong in (lambda x: x + x.detach(), lambda x: x + x.detach().flip(3), lambda x: 2 * x.detach() - x):
            warnings = self.warnings_for(self.behind(wrong))
            self.assertEqual(list(warnings), ["gradient-mismatch"])
            self.assertIn("such as at aten::detach in module '0'", warnings["gradient-mismatch"])
