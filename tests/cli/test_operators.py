"""torchvision's operators, and pooling whose points the calibration decides, through the exporter and the program."""

import numpy as np
import torch
import torchvision
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import batched_nms, nms, roi_align

from blindspot_export import export, ops
from tests.cli.head_models import HeadTest
from tests.cli.own_models import IMAGES, Net, plain_loss
from tests.cli.support import CAMERAS
from tests.models.formulas import pool_by_loops
from tests.scene import synthetic_nuscenes as synthetic

FORMATS = ("pt2", "torchscript")
PLAINLY = ["runs-plainly"]


def random_boxes(count):
    """With whole numbers, so that some repeat, some have no area, and some overlap by exactly a half."""
    corners = torch.randint(0, 6, (count, 2)).float()
    return 3 * torch.cat([corners, corners + torch.randint(0, 5, (count, 2))], 1)


class TwoStages(nn.Module):
    """Suppresses boxes by scores that the pixels give, pools the survivors, and pools none at all."""

    def __init__(self):
        super().__init__()
        self.offsets, self.conv = nn.Conv2d(3, 18, 3), torchvision.ops.DeformConv2d(3, 5, 3)
        self.register_buffer("boxes", random_boxes(36))

    def forward(self, images):
        maps = self.conv(images, self.offsets(images))
        scores = maps[0, 0, 0]
        kept = batched_nms(self.boxes, scores, torch.arange(36) % 3, 0.3)
        none = nms(self.boxes[scores > 99], scores[scores > 99], 0.3)
        pooled = roi_align(maps, [self.boxes[kept] + view for view in range(6)], (2, 2), aligned=True)
        return pooled.sum(0, keepdim=True).flatten(1) + roi_align(maps, [self.boxes[none]], (2, 2)).sum()


class FirstDetections(nn.Module):
    """torchvision's Faster R-CNN, tiny, with the score and the box of each view's best four."""

    def __init__(self):
        super().__init__()
        backbone = nn.Conv2d(3, 4, 4, 4)
        backbone.out_channels = 4
        anchors = AnchorGenerator(((8, 16),), ((0.5, 1.0),))
        self.detector = FasterRCNN(backbone, 3, 27, 38, rpn_anchor_generator=anchors, rpn_post_nms_top_n_test=20)

    def forward(self, images):
        found = [torch.cat([one["scores"][:, None], one["boxes"] / 38], 1) for one in self.detector(list(images))]
        return torch.stack([torch.cat([rows, rows.new_zeros(4, 5)])[:4].flatten() for rows in found])


class Splat(nn.Module):
    """Drops the points that the cameras' poses put outside its grid."""

    def __init__(self, pool):
        super().__init__()
        self.pool, self.conv = pool, nn.Conv2d(3, 4 + 5, 12, 12)
        self.register_buffer("rays", torch.randn(4 * 3 * 5, 3) * 3)

    def forward(self, images, mounts):
        predicted = self.conv(images)[None]
        places = (self.rays @ mounts[:, :3, :3].transpose(1, 2) + mounts[:, None, :3, 3] + 4).long().flatten(0, 1)
        is_inside = places >= 0
        for axis in range(3):  # Written through views, as BEVDet writes its masks.
            is_inside[:, axis] &= places[:, axis] < 8
        points = torch.where(is_inside.all(1))[0]
        cells = places[points, 1] * 8 + places[points, 0]
        order = cells.argsort()
        ranks = points[order].int(), (points // 60 * 15 + points % 15)[order].int(), cells[order].int()
        depth, feat = predicted[:, :, :4].softmax(2), predicted[:, :, 4:].permute(0, 1, 3, 4, 2)
        return self.pool(depth, feat, *ranks, (1, 1, 8, 8, 5), None, None)[:, :, 0]


class OperatorTest(HeadTest):
    def test_a_model_of_two_stages_runs_as_it_comes(self):
        model, images = TwoStages(), torch.rand(IMAGES)
        for format in FORMATS:
            report = export(model, images, self.folder / format, format=format)
            self.assert_gradient(report.path, model, warned=PLAINLY)
        for path in (self.export(model), self.script(model)):
            self.assert_gradient(path, model, warned=PLAINLY)

    def test_faster_rcnn_is_exported_as_it_comes(self):
        model = FirstDetections().eval()
        report = export(model, torch.rand(IMAGES), self.folder / "model", {"input": {"batch_axis": False}})
        self.assert_gradient(report.path, model, warned=PLAINLY)

    def test_the_lighter_check_takes_torchvisions_gradients_for_known(self):
        report = export(TwoStages(), torch.rand(IMAGES), self.folder / "model", check="outputs")
        self.assertEqual(report.output_error, 0)

    def test_nms_keeps_torchvisions_boxes_in_its_order(self):
        """Where the pixels have no say in it, the model keeps the engine."""
        boxes, scores = random_boxes(200), torch.randint(0, 9, (200,)).float()
        cases = [(torch.float32, 0.5), (torch.float32, 1 / 3), (torch.float64, 1 / 3), (torch.float32, 0.0)]
        wanted = torch.cat([nms(boxes.to(dtype), scores.to(dtype), threshold) for dtype, threshold in cases])

        def misplaced(_net, x):
            kept = torch.cat([nms(boxes.to(dtype), scores.to(dtype), threshold) for dtype, threshold in cases])
            return (kept != wanted).sum() + x.mean() - x.mean().detach() + 1

        path = self.trace(Net(misplaced), card={"output": {"kind": "loss"}})
        result, _ = self.gradient("--model", path, "--scene", self.scene())
        self.assertAlmostEqual(result["clean_loss"], 1, delta=1e-6)
        self.assertEqual(result["warnings"], [])

    def test_pooling_follows_the_frames_calibration(self):
        root, pixels = self.drive()
        mounts = torch.tensor(np.stack([synthetic.mount(camera)[1] for camera in CAMERAS])).float()
        model, oracle = Splat(ops.bev_pool_v2), Splat(pool_by_loops)
        oracle.load_state_dict(model.state_dict())
        card = {"input": {"batch_axis": False}, "arguments": ["images", "cam2ego_static"]}
        example = torch.rand(pixels.shape), torch.eye(4).repeat(6, 1, 1)
        for format in FORMATS:
            words = "--model", export(model, example, self.folder / format, card, format=format).path, "--scene", root
            result = self.assert_like_pytorch(words, lambda x: plain_loss(oracle(x, mounts)), pixels)
            self.assertNotIn("runs-plainly", [warning["code"] for warning in result["warnings"]])

    def test_a_rank_or_a_box_out_of_range_is_named(self):
        def pooled(net, x):
            feat, ranks = net.conv(x).permute(0, 2, 3, 1), torch.arange(4)
            return ops.bev_pool_v2(feat, feat, ranks, ranks, 3 * ranks, (1, 1, 2, 4, 5), None, None)[:, :, 0]

        def aligned(net, x):
            return roi_align(net.conv(x), torch.tensor([[6.0, 0, 0, 9, 9]]), 1).flatten(1)

        for function, cause in ((pooled, "index 9 is out of range for 8 rows"), (aligned, "box 0 is on image 6")):
            words = "--model", self.export(Net(function)), "--scene", self.scene(), "--out", self.project
            done = self.call("gradient", *words)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(cause, done.stderr)
