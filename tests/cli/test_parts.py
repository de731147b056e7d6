"""Regions, tiles, views that go one at a time, and one graph for all frames."""

import numpy as np
import torch
from torch import nn

from tests.cli.box_models import BoxTest
from tests.cli.own_models import CLASSES_SECOND, IMAGES, Net, OwnModelTest, plain_loss
from tests.cli.support import read_views
from tests.scene.synthetic_nuscenes import HEIGHT, WIDTH

LARGE = {"height": 400, "width": 480}


def wide_stem():
    wide = nn.Conv2d(3, 64, 3, padding=1), nn.SiLU(), nn.Conv2d(64, 64, 1), nn.SiLU()
    return nn.Sequential(*wide, nn.Conv2d(64, 5, 8, 8))


class PartsTest(OwnModelTest):
    def codes(self, result):
        return [note["code"] for note in result["assumptions"]]

    def test_plan_names_where_the_cone_ends_and_the_views_join(self):
        def gated(net, x):
            features = net.conv(x)
            return (features * features.mean((2, 3), keepdim=True)).cumsum(0)

        words = "plan", "--model", self.export(Net(gated), card=CLASSES_SECOND), "--scene", self.scene()
        plan = self.succeed(*words, "--region", "CAM_BACK:10,8,4,3")
        found = [(boundary["kind"], boundary["operator"]) for boundary in plan["boundaries"]]
        self.assertEqual(found, [("cone-ends", "aten::mean"), ("views-join", "aten::cumsum")])
        self.assertTrue(1 > plan["boundaries"][0]["work_share"] > plan["boundaries"][1]["work_share"] > 0)
        self.assertEqual(plan["reach"], [{"camera": "CAM_BACK", "x": 9, "y": 7, "width": 6, "height": 5}])
        said = self.call(*words).stdout
        self.assertRegex(said, r"The views join at aten::cumsum\. What follows is \d+% of a step's work, and keeps")
        self.assertNotIn("cone", said)

    def test_an_attack_on_regions_takes_the_steps_that_pytorch_does(self):
        model = Net(lambda net, x: nn.functional.max_pool2d(net.conv(x), 3, 2, 1)).double()
        words = "--model", self.export(model, torch.rand(IMAGES).double(), card=CLASSES_SECOND), "--scene", self.scene()
        regions = "--region", "CAM_FRONT:0,3,6,5", "--region", "CAM_FRONT:25,20,9,7"
        result, delta = self.attack(*words, *regions, "--steps", 3)
        selected = np.zeros(IMAGES, bool)
        selected[0, :, 3:8, :6] = selected[0, :, 20:, 25:34] = True
        self.assertFalse(delta[~selected].any())
        clean = torch.from_numpy(read_views(self.scene())).double() / 255
        expected = nn.functional.cross_entropy(model(clean + torch.from_numpy(delta)), model(clean).argmax(1))
        self.assertAlmostEqual(result["final_loss"], expected.item(), delta=1e-7)
        self.assertGreater(result["final_loss"], result["clean_loss"])

    def test_views_that_never_mix_go_one_at_a_time_and_change_no_bit(self):
        words = "attack", *self.inputs("deep-silu.pt2", height=180, width=320), "--steps", 2
        roomy = self.succeed(*words, "--out", self.project)
        budget = "--budget", self.succeed("plan", *words[1:])["planned_peak_bytes"] - (120 << 20)
        plan = self.succeed("plan", *words[1:], *budget)
        self.assertEqual((plan["view_by_view"], plan["recomputed_share"]), (True, 0))
        tight = self.succeed(*words, *budget, "--out", self.folder / "tight.blindspot")
        self.assertEqual(tight["final_loss"], roomy["final_loss"])
        self.assertEqual(self.delta(project=self.folder / "tight.blindspot"), self.delta())

    def test_tiles_fit_what_nothing_else_does_and_a_run_keeps_them(self):
        model = wide_stem()
        words = "--model", self.export(model, torch.rand(6, 3, *LARGE.values()), card=CLASSES_SECOND)
        words += "--scene", self.scene(**LARGE), "--views", "CAM_FRONT"
        mebibytes = self.smallest_mebibytes("plan", *words)
        result, gradient = self.gradient(*words, "--budget", f"{mebibytes}MiB")
        self.assertIn("tiles", self.codes(result))
        self.assertLessEqual(result["peak_bytes"], mebibytes << 20)
        pixels = (torch.from_numpy(read_views(words[3])[:1]) / 255).requires_grad_()
        (expected,) = torch.autograd.grad(plain_loss(model(pixels)) / 6, pixels)
        self.assertLess(np.linalg.norm(gradient[0] - expected[0].numpy()), 1e-4 * expected.norm())

        self.succeed("attack", *words, "--steps", 1, "--budget", f"{mebibytes}MiB", "--out", self.project)
        self.assertIn("bit-identical", self.call("replay", self.project, "--verify", "--budget", "8GiB").stdout)
        roomy = self.folder / "roomy.blindspot"
        self.assertNotIn("tiles", self.codes(self.succeed("attack", *words, "--steps", 1, "--out", roomy)))
        self.assertGreater(
            self.succeed("replay", roomy, "--verify", "--budget", f"{mebibytes}MiB")["runs"][0]["tolerance"], 0
        )


class FramesTest(BoxTest):
    def assert_each_frame_has_its_own(self, function, save):
        card = {"arguments": ["images", "lidar2global"], "output": {"class_axis": 1}}
        net, example = Net(function), (torch.rand(6, 3, HEIGHT, WIDTH), torch.eye(4))
        words = "--model", save(net, *example, card=card), "--scene", self.root, "--attack", "fgsm"
        self.succeed("sweep", *words, "--frames", ":3", "--out", self.project)
        swept = [loss for _, loss, _ in self.stored_steps()]
        alone = [
            self.succeed("attack", *words, "--frame", frame, "--out", self.folder / f"{frame}.blindspot")["final_loss"]
            for frame in range(3)
        ]
        self.assertEqual(swept, alone)
        self.assertGreater(np.ptp(alone), 0.01)

    def test_a_sweep_gives_the_graph_the_calibration_of_each_frame(self):
        self.assert_each_frame_has_its_own(lambda net, x, pose: net.conv(x) * 9 * pose[0, 3].sin(), self.export)

    def test_a_size_that_is_taken_from_the_calibration_follows_the_frame(self):
        def scaled_by_a_count(net, x, pose):
            chosen = torch.arange(1.0, 40)[torch.arange(39) < 20 + 19 * pose[0, 3].sin()]
            return net.conv(x) * torch.ones_like(chosen).sum()

        self.assert_each_frame_has_its_own(scaled_by_a_count, self.trace)
