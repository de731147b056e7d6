"""TPVFormer against the published sizes and against its description, written out one query at a time."""

import json
import os
import unittest
from pathlib import Path

import numpy as np
import torch

from blindspot_export import Report
from blindspot_export.tpvformer import CONFIGS, TPVFormer, example_arguments, make_card, randomise
from blindspot_export.tpvformer.__main__ import main
from blindspot_export.tpvformer.geometry import voxel_indices
from tests.exporter.references import bilinear, deformable_read
from tests.exporter.support import ExporterTest, card_in, load, run_command

SIZE = (54, 96)
LOWER, UPPER = np.array([-51.2, -51.2, -5]), np.array([51.2, 51.2, 3])
CALIBRATION = Path(os.environ.get("BLINDSPOT_TEST_DATA", "absent")) / "nuscenes-0061" / "expected-lidar2img.json"

# Of the reduced model: its cells along x, y and z, its heads, and each plane's rows and columns.
W, H, Z, HEADS = 12, 10, 4, 4
SHAPES = [(H, W), (Z, H), (W, Z)]


def reduced(name):
    return randomise(TPVFormer(CONFIGS[name].reduced())).double().requires_grad_(False)


def random_planes():
    return [torch.randn(rows * columns, 32, dtype=torch.float64) for rows, columns in SHAPES]


def pillar(plane, query, lengths, count):
    """The (x, y, z) from 0 to 1 of the anchors behind a query, in a space that is `lengths` long."""
    rows, columns = SHAPES[plane]
    row, column = (query // columns + 0.5) / rows, (query % columns + 0.5) / columns
    length = lengths[(2, 0, 1)[plane]]
    places = np.linspace(0.5, length - 0.5, count) / length
    return torch.tensor([[(column, row, t), (t, column, row), (row, t, column)][plane] for t in places])


def read_by_heads(maps, anchors, offsets, weights):
    """`anchors` are [maps, anchors, 2], and consecutive points share one."""
    offsets = offsets.view(HEADS, len(maps), -1, 2)
    pixels = torch.tensor([[[each.shape[1], each.shape[0]]] for each in maps])
    places = anchors.repeat_interleave(offsets.shape[2] // anchors.shape[1], 1) + offsets / pixels
    weights = weights.reshape(HEADS, len(maps), -1)
    return torch.cat(
        [
            deformable_read([each.chunk(HEADS, -1)[head] for each in maps], places[head], weights[head])
            for head in range(HEADS)
        ]
    )


def assert_close(actual, expected):
    """The reference points are float32 in the checkpoints, and so in the model."""
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


class FullSize(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.models = {name: TPVFormer(config) for name, config in CONFIGS.items()}

    def test_parameter_counts(self):
        counts = {
            name: [sum(p.numel() for p in part.parameters()) for part in (model, *model.children())]
            for name, model in self.models.items()
        }
        self.assertEqual(counts["occupancy"], [62_793_296, 44_304_894, 3_278_592, 2_997_760 + 11_944_512, 267_538])
        self.assertEqual(counts["lidarseg"], [61_867_383, 44_304_894, 1_049_472, 5_960_192 + 10_484_712, 68_113])

    def test_key_names_of_each_kind(self):
        layer = "tpv_head.encoder.layers.2"
        shared = {
            "img_backbone.layer3.22.conv2.conv_offset.weight": (27, 256, 3, 3),
            "img_backbone.layer4.0.downsample.1.num_batches_tracked": (),
            f"{layer}.attentions.1.deformable_attention.sampling_offsets.1.bias": (4096,),
        }
        own = {
            "occupancy": {
                "img_neck.fpn_convs.3.conv.bias": (256,),
                "tpv_head.tpv_mask_hw": (1, 100, 100),
                "tpv_head.positional_encoding.col_embed.weight": (100, 128),
                "tpv_head.encoder.ref_2d_wz": (1, 800, 1, 2),
                f"{layer}.attentions.0.sampling_offsets.weight": (128, 512),
                f"{layer}.ffns.0.layers.0.0.weight": (512, 256),
            },
            "lidarseg": {
                "tpv_head.positional_encoding.z_embed.weight": (16, 32),
                "tpv_head.encoder.ref_3d_zh": (1, 32, 3200, 3),
                "tpv_head.encoder.cross_view_ref_points": (46400, 3, 16, 2),
                f"{layer}.attentions.0.attention_weights.2.weight": (792, 128),
                "tpv_aggregator.decoder.2.weight": (128, 256),
            },
        }
        for name, model in self.models.items():
            expected, weights = shared | own[name], model.state_dict()
            self.assertEqual({key: tuple(weights[key].shape) for key in expected}, expected)

    def test_random_weights_keep_the_deep_backbone_well_scaled(self):
        model = randomise(self.models["occupancy"]).requires_grad_(False)
        for level in model.img_neck(model.img_backbone(example_arguments(SIZE)[0][0, :1])):
            self.assertTrue(0.2 < level.std() < 5, level.std())

    @unittest.skipUnless(CALIBRATION.exists(), "needs BLINDSPOT_TEST_DATA")
    def test_queries_seen_by_each_real_camera(self):
        lidar2img = torch.tensor([camera["lidar2img"] for camera in json.loads(CALIBRATION.read_text())["cameras"]])
        planes = self.models["occupancy"].tpv_head.encoder.sightings(lidar2img, 928, 1600)
        self.assertEqual(
            [[len(queries) for queries in plane.queries] for plane in planes],
            [[1553, 1892, 1884, 2378, 1773, 1803], [348, 396, 398, 362, 502, 480], [496, 372, 372, 768, 361, 363]],
        )

    def test_points_fall_in_the_loaders_voxels_and_the_cards_cells(self):
        metres = (torch.rand(5000, 3) * 2 - 1) * torch.tensor([60, 60, 6])
        clipped = np.clip(metres.numpy(), LOWER, UPPER)
        is_inside = (clipped == metres.numpy()).all(1)
        for config in CONFIGS.values():
            indices, cells = voxel_indices(config, metres).numpy(), np.array(config.cells)
            np.testing.assert_array_equal(indices, np.floor((clipped - LOWER) / ((UPPER - LOWER) / (cells - 1))))
            low, high = np.reshape(make_card(config, "")["output"]["grid"]["range"], (2, 3))
            np.testing.assert_array_equal(
                indices[is_inside], np.floor((clipped - low) / (high - low) * cells)[is_inside]
            )


class OneQueryAtATime(ExporterTest):
    def test_image_attention(self):
        encoder, planes = reduced("occupancy").tpv_head.encoder, random_planes()
        attention = encoder.layers[0].attentions[1]
        inner, lidar2img = attention.deformable_attention, example_arguments(SIZE)[1][0].double()
        sizes = [(8, 12), (4, 6), (2, 3), (1, 2)]
        pyramids = [[torch.randn(*size, 32, dtype=torch.float64) for size in sizes] for _ in lidar2img]
        actual, counts = attention(planes, encoder.sightings(lidar2img, 64, 96), pyramids), set()
        for plane, query in ((0, 0), (0, 17), (0, 53), (0, 76), (1, 23), (2, 5), (2, 30)):
            metres = pillar(plane, query, UPPER - LOWER, (2, 4, 4)[plane]) * torch.tensor(UPPER - LOWER)
            asking, reads = planes[plane][query], []
            for matrix, pyramid in zip(lidar2img, pyramids, strict=True):
                u, v, depth = ((metres + torch.tensor(LOWER)) @ matrix[:3, :3].T + matrix[:3, 3]).T
                anchors = torch.stack([u / 96, v / 64], -1) / depth.clamp(min=1e-5)[:, None]
                if ((depth > 1e-5) & (anchors.amin(1) > 0) & (anchors.amax(1) < 1)).any():
                    weights = inner.attention_weights[plane](asking).view(HEADS, -1).softmax(-1)
                    maps = [inner.value_proj(level) for level in pyramid]
                    reads.append(read_by_heads(maps, anchors[None], inner.sampling_offsets[plane](asking), weights))
            counts.add(min(len(reads), 2))
            mean = sum(reads, torch.zeros_like(asking)) / max(len(reads), 1)
            assert_close(actual[plane][query], asking + attention.output_proj(mean))
        self.assertLessEqual({1, 2}, counts)

    def test_hybrid_attention(self):
        head, planes = reduced("lidarseg").tpv_head, random_planes()
        attention, codes = head.encoder.layers[0].attentions[0], head.positional_encoding
        positions = codes()
        expected_code = torch.cat([codes.h_embed.weight[3], torch.zeros(12), codes.z_embed.weight[2]])
        assert_close(positions[1][2 * H + 3], expected_code)
        actual = attention(planes, positions, head.encoder.references())
        maps = [attention.value_proj[p](planes[p] + positions[p]).view(*SHAPES[p], -1) for p in range(3)]
        for plane, query in ((0, 17), (1, 23), (2, 30)):
            x, y, z = pillar(plane, query, (W, H, Z), 3).T
            anchors = torch.stack([torch.stack(pair, -1) for pair in ((x, y), (y, z), (z, x))])
            asking = planes[plane][query] + positions[plane][query]
            logits = attention.attention_weights[plane](asking).view(HEADS, 3, 7)
            weights = logits[..., :6].softmax(2) * logits[..., 6:].softmax(1)
            read = read_by_heads(maps, anchors, attention.sampling_offsets[plane](asking), weights)
            assert_close(actual[plane][query], planes[plane][query] + attention.output_proj[plane](read))

    def test_the_top_planes_attention(self):
        head, planes, (y, x) = reduced("occupancy").tpv_head, random_planes(), (3, 7)
        attention, codes, query = head.encoder.layers[0].attentions[0], head.positional_encoding, planes[0][y * W + x]
        actual = attention(planes, codes(), head.encoder.references())
        asking = torch.cat([query, query + torch.cat([codes.col_embed.weight[x], codes.row_embed.weight[y]])])
        offsets = attention.sampling_offsets(asking).view(HEADS, 2, 4, 2)
        weights = attention.attention_weights(asking).view(HEADS, 2, 4).softmax(-1)
        maps, centre = (
            [attention.value_proj(planes[0]).view(H, W, -1)],
            torch.tensor([[[(x + 0.5) / W, (y + 0.5) / H]]]),
        )
        read = sum(read_by_heads(maps, centre, offsets[:, each], weights[:, each]) for each in range(2)) / 2
        assert_close(actual[0][y * W + x], query + attention.output_proj(read))
        torch.testing.assert_close(actual[1:], planes[1:])

    def test_voxel_and_point_logits(self):
        aggregator, planes = reduced("lidarseg").tpv_aggregator, random_planes()
        hw, zh, wz = (plane.view(*shape, -1) for plane, shape in zip(planes, SHAPES, strict=True))
        indices = torch.tensor([[0, 0, 0], [11, 3, 2], [4, 9, 3]])
        voxels, points = aggregator(planes, indices[None].double())
        for number, (x, y, z) in enumerate(indices):
            assert_close(
                voxels[0, :, x, y, z], aggregator.classifier(aggregator.decoder(hw[y, x] + zh[z, y] + wz[x, z]))
            )
            read = bilinear(hw, x - 0.5, y - 0.5) + bilinear(zh, y - 0.5, z - 0.5) + bilinear(wz, z - 0.5, x - 0.5)
            assert_close(points[0, :, number, 0, 0], aggregator.classifier(aggregator.decoder(read)))


class Command(ExporterTest):
    def export(self, *words):
        status, printed = run_command(main, *words, "--reduced", "--size", *SIZE, "--out", self.path)
        self.assertEqual(status, 0, printed)
        return card_in(self.path)

    def test_one_file_serves_any_calibration_and_any_number_of_points(self):
        model = reduced("lidarseg").float()
        images, lidar2img, points = example_arguments(SIZE, points=True)
        lidar2img[0, :, 0] *= 1.7
        lidar2img[0, 4] = 0  # This camera sees no query at all.
        inputs = images.requires_grad_(), lidar2img, points[:, :77]
        expected = model(*inputs)
        self.assertEqual([output.shape for output in expected], [(1, 17, W, H, Z), (1, 17, 77, 1, 1)])
        (gradient,) = torch.autograd.grad(expected[1].square().sum(), images)
        self.assertEqual(gradient[0].flatten(1).any(1).tolist(), [True, True, True, True, False, True])
        for format in ("pt2", "torchscript"):
            card = self.export("lidarseg", "--random-weights", "--format", format, "--check", "none")
            self.assertIn("Random weights", card["note"])
            self.assertEqual((card["arguments"][2], card["output"]["kind"]), ("points", "points"))
            actual = load(Report(self.path, format))(*inputs)
            torch.testing.assert_close(actual, expected)
            torch.testing.assert_close(torch.autograd.grad(actual[1].square().sum(), images)[0], gradient)

    def test_a_checkpoints_weights_reach_the_file(self):
        model = randomise(TPVFormer(CONFIGS["occupancy"].reduced()), seed=5)
        torch.save({"state_dict": model.state_dict()}, self.folder / "epoch_24.pth")
        words = "--checkpoint", self.folder / "epoch_24.pth", "--format", "torchscript", "--check", "gradient"
        card = self.export("occupancy", *words)
        self.assertEqual((card["note"], card["output"]["empty_class"]), ("Weights from epoch_24.pth.", 17))
        self.assertEqual((card["input"]["resize"], card["input"]["pad_to"]), ([54, 96], [64, 96]))
        inputs = example_arguments(SIZE)
        torch.testing.assert_close(load(Report(self.path, "torchscript"))(*inputs), model(*inputs))

    def test_bad_input_exits_with_2(self):
        cases = [
            ((), "--checkpoint --random-weights is required"),
            (("--checkpoint", self.folder / "absent.pth"), "cannot read the checkpoint"),
            (("--random-weights", "--size", 0, 8), "not a whole number above 0"),
            (("--random-weights", "--cells", 4, 4, 1), "two or more"),
        ]
        for words, message in cases:
            status, printed = run_command(main, "occupancy", "--reduced", "--out", self.path, *words)
            self.assertEqual(status, 2)
            self.assertIn(message, printed)
