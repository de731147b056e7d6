"""BEVFormer against the published sizes and against its description, written out one query at a time."""

import math
import unittest
from dataclasses import replace

import torch
from torchvision.models import resnet50
from torchvision.transforms.functional import rotate

from blindspot_export import Report
from blindspot_export.bevformer import CONFIGS, BEVFormer, example_arguments, randomise
from blindspot_export.bevformer.__main__ import main
from blindspot_export.bevformer.geometry import cell_centres, turned
from tests.exporter.references import deformable_read
from tests.exporter.support import ExporterTest, card_in, load, run_command

SIZE = (54, 96)
COLUMNS, ROWS, HEADS, WIDTH = 12, 10, 4, 32  # Of the reduced model.


def reduced(name, **changes):
    return randomise(BEVFormer(replace(CONFIGS[name].reduced(), size=SIZE, **changes))).requires_grad_(False)


def random_map():
    return torch.randn(ROWS * COLUMNS, WIDTH, dtype=torch.float64)


def motion(x=0.0, y=0.0, heading=0.0, turn=0.0):
    return torch.tensor([[x, y, *[0.3] * 14, heading, turn]], dtype=torch.float64)


def centre_of(cell):
    return torch.tensor([(cell % COLUMNS + 0.5) / COLUMNS, (cell // COLUMNS + 0.5) / ROWS], dtype=torch.float64)


def read_by_heads(maps, starts, offsets, weights):
    """`starts` broadcast to [maps, points, 2]; `offsets` are [heads, maps, points, 2], in cells."""
    places = starts + offsets / torch.tensor([[[each.shape[1], each.shape[0]]] for each in maps])
    parts = zip(*(each.chunk(HEADS, -1) for each in maps), strict=True)
    return torch.cat([deformable_read(*each) for each in zip(parts, places, weights, strict=True)])


def assert_close(actual, expected):
    """The cells' centres are float32, as in the original."""
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


class FullSize(unittest.TestCase):
    def test_parameters_and_keys(self):
        with torch.device("meta"):
            models = {name: BEVFormer(config) for name, config in CONFIGS.items()}
        self.assertEqual(
            {name: (sum(p.numel() for p in m.parameters()), len(m.state_dict())) for name, m in models.items()},
            {"tiny": (33_521_157, 643), "small": (59_463_619, 1001), "base": (69_034_947, 1089)},
        )
        transformer = "pts_bbox_head.transformer"
        for name, levels, side in (("tiny", 1, 50), ("small", 1, 150), ("base", 4, 200)):
            expected = {
                f"img_neck.fpn_convs.{levels - 1}.conv.weight": (256, 256, 3, 3),
                "pts_bbox_head.code_weights": (10,),
                "pts_bbox_head.bev_embedding.weight": (side * side, 256),
                "pts_bbox_head.positional_encoding.row_embed.weight": (side, 128),
                "pts_bbox_head.cls_branches.5.6.weight": (10, 256),
                "pts_bbox_head.reg_branches.0.4.bias": (10,),
                f"{transformer}.level_embeds": (4, 256),
                f"{transformer}.can_bus_mlp.norm.weight": (256,),
                f"{transformer}.encoder.layers.2.attentions.0.sampling_offsets.weight": (128, 512),
                f"{transformer}.encoder.layers.2.attentions.1.deformable_attention.attention_weights.bias": (
                    64 * levels,
                ),
                f"{transformer}.decoder.layers.5.attentions.0.attn.in_proj_weight": (768, 256),
                f"{transformer}.decoder.layers.5.ffns.0.layers.0.0.weight": (512, 256),
            }
            weights = models[name].state_dict()
            self.assertEqual({key: tuple(weights[key].shape) for key in expected}, expected)

    def test_tinys_backbone_is_torchvisions(self):
        theirs, images = resnet50().eval(), torch.randn(1, 3, 64, 96)
        ours = BEVFormer(replace(CONFIGS["tiny"].reduced(), blocks=CONFIGS["tiny"].blocks, stem_width=64)).img_backbone
        ours.load_state_dict({key: value for key, value in theirs.state_dict().items() if not key.startswith("fc.")})
        torch.testing.assert_close(ours(images)[-1], torch.nn.Sequential(*list(theirs.children())[:-2])(images))


class OneQueryAtATime(ExporterTest):
    def test_the_history_turns_as_torchvision_turns_it(self):
        config, bev = CONFIGS["tiny"].reduced(), random_map()
        for degrees in (0, 17.3, -341.9):
            expected = rotate(bev.T.reshape(WIDTH, ROWS, COLUMNS), degrees, center=[config.pivot] * 2)
            actual = turned(config, bev, cell_centres(config).double(), motion(turn=degrees))
            self.assertTrue(torch.equal(actual, expected.flatten(1).T), degrees)

    def test_temporal_attention(self):
        # Facing the world's +y, the car moves 9 m ahead and 4 m to its left.
        can_bus, shift = motion(x=-4, y=9, heading=math.pi / 2), torch.tensor([-4, 9]) / 102.4
        bev, previous, cell = random_map(), random_map(), 3 * COLUMNS + 7
        for shifts_both, has_history in ((True, 1), (False, 1), (True, 0)):
            head = reduced("tiny", shifts_both=shifts_both).double().pts_bbox_head
            attention, codes = head.transformer.encoder.layers[1].attentions[0], head.positional_encoding
            given = can_bus if has_history else motion()
            actual = attention(bev, codes()[0], head.history(given, previous, torch.tensor([[has_history]])))

            first = head.bev_embedding.weight + head.transformer.can_bus_mlp(given)
            sources = (previous, first) if has_history else (bev, bev)
            position = torch.cat([codes.col_embed.weight[7], codes.row_embed.weight[3]])
            asking = torch.cat([sources[0][cell], bev[cell] + position])
            starts = centre_of(cell) + has_history * torch.stack([shift, shift * shifts_both])[:, None]
            maps = [attention.value_proj(each).view(ROWS, COLUMNS, -1) for each in sources]
            offsets = attention.sampling_offsets(asking).view(HEADS, 2, 4, 2)
            read = read_by_heads(
                maps, starts, offsets, attention.attention_weights(asking).view(HEADS, 2, 4).softmax(-1)
            )
            assert_close(actual[cell], bev[cell] + attention.output_proj(read / 2))

    def test_spatial_attention(self):
        model = reduced("base", encoder_layers=1).double()
        head, lidar2img = model.pts_bbox_head, example_arguments(model.config)[1][0].double()
        attention, calls = head.transformer.encoder.layers[0].attentions[1], []
        attention.register_forward_hook(lambda _, given, result: calls.append((given[0], result)))
        levels = [torch.randn(6, WIDTH, *size, dtype=torch.float64) for size in ((8, 12), (4, 6), (2, 3), (1, 2))]
        head.encode(levels, lidar2img, (64, 96), head.history(motion(), random_map(), torch.ones(1)))
        ((bev, actual),), inner, counts = calls, attention.deformable_attention, set()
        for cell in (17, 53, 76, 115, *range(0, ROWS * COLUMNS, 7)):
            pillar = torch.tensor([[*(102.4 * centre_of(cell) - 51.2), -4.5 + 7 * a / 3, 1] for a in range(4)])
            asking, reads = bev[cell], []
            for camera, matrix in enumerate(lidar2img):
                u, v, depth, _ = matrix @ pillar.T
                anchors = torch.stack([u / 96, v / 64], -1) / depth.clamp(min=1e-5)[:, None]
                if ((depth > 1e-5) & (anchors.amin(1) > 0) & (anchors.amax(1) < 1)).any():
                    codes = head.transformer.cams_embeds[camera] + head.transformer.level_embeds
                    maps = [inner.value_proj(each[camera].permute(1, 2, 0) + codes[n]) for n, each in enumerate(levels)]
                    weights = inner.attention_weights(asking).view(HEADS, -1).softmax(-1).view(HEADS, 4, 8)
                    offsets = inner.sampling_offsets(asking).view(HEADS, 4, 8, 2)
                    reads.append(read_by_heads(maps, anchors[torch.arange(8) % 4], offsets, weights))
            counts.add(len(reads))
            assert_close(
                actual[cell], asking + attention.output_proj(sum(reads, torch.zeros_like(asking)) / max(len(reads), 1))
            )
        self.assertEqual(counts, {0, 1, 2})

    def test_map_attention(self):
        attention = reduced("tiny").double().pts_bbox_head.transformer.decoder.layers[0].attentions[1]
        bev, queries, positions, centres = random_map(), random_map()[:5], random_map()[:5], torch.rand(5, 3).double()
        asking, maps = queries[3] + positions[3], [attention.value_proj(bev).view(ROWS, COLUMNS, -1)]
        offsets = attention.sampling_offsets(asking).view(HEADS, 1, 4, 2)
        weights = attention.attention_weights(asking).view(HEADS, 1, 4).softmax(-1)
        read = read_by_heads(maps, centres[3, :2], offsets, weights)
        assert_close(attention(queries, positions, centres, bev)[3], queries[3] + attention.output_proj(read))

    def test_each_layer_moves_the_centres_and_only_the_last_move_has_a_gradient(self):
        head, codes = reduced("tiny").double().pts_bbox_head, []
        for branch in head.reg_branches:
            branch.register_forward_hook(lambda _, given, code: codes.append(code))
        _, boxes = head.decode(random_map().requires_grad_())
        start = head.transformer.reference_points(head.query_embedding.weight[:, :WIDTH])
        shares, expected = (start + sum(codes)[:, [0, 1, 4]]).sigmoid(), codes[1].clone()
        expected[:, [0, 1, 4]] = shares * torch.tensor([102.4, 102.4, 8]) - torch.tensor([51.2, 51.2, 5])
        assert_close(boxes, expected)
        earlier, last = torch.autograd.grad(boxes.sum(), codes, allow_unused=True)
        self.assertIsNone(earlier)
        self.assertTrue(last.all())


class Command(ExporterTest):
    def export(self, *words):
        status, printed = run_command(main, *words, "--reduced", "--size", *SIZE, "--out", self.path)
        self.assertEqual(status, 0, printed)
        return card_in(self.path)

    def test_one_file_serves_every_frame_of_a_scene(self):
        model = reduced("base", shifts_both=False, cells=(9, 7), encoder_layers=3)
        words = "--shift", "history", "--cells", 9, 7, "--layers", 3, "--format", "torchscript", "--check", "gradient"
        card = self.export("base", "--random-weights", *words)
        self.assertRegex(card["note"], "Random weights.*history alone")
        self.assertEqual(card["arguments"][3], {"from": "state", "output": "bev", "shape": [1, 63, WIDTH]})
        exported, (images, lidar2img, _, state, _) = (
            load(Report(self.path, "torchscript")),
            example_arguments(model.config),
        )
        lidar2img[0, 4] = 0  # This camera sees no cell at all.
        for has_history, can_bus in ((0.0, motion()), (1.0, motion(3, 4, 1, 9))):
            inputs = images, lidar2img, can_bus.float(), state, torch.tensor([[has_history]])
            actual = exported(*inputs)
            torch.testing.assert_close(actual, model(*inputs))
            forgetful = exported(*inputs[:3], torch.zeros_like(state), inputs[4])
            self.assertEqual(torch.equal(forgetful["logits"], actual["logits"]), not has_history)
            state = actual["bev"]

    def test_a_checkpoint_reaches_the_file_of_its_own_config_alone(self):
        model, checkpoint = randomise(reduced("tiny"), seed=5), self.folder / "epoch_24.pth"
        torch.save({"meta": {"epoch": 24}, "state_dict": model.state_dict()}, checkpoint)
        card = self.export("tiny", "--checkpoint", checkpoint, "--format", "torchscript", "--check", "none")
        self.assertEqual((card["note"], card["input"]["channels"]), ("Weights from epoch_24.pth.", "rgb"))
        inputs = example_arguments(model.config)
        torch.testing.assert_close(load(Report(self.path, "torchscript"))(*inputs), model(*inputs))

        status, printed = run_command(main, "small", "--reduced", "--checkpoint", checkpoint, "--out", self.path)
        self.assertEqual(status, 2)
        self.assertRegex(printed, "6 missing, such as .*conv_offset.*Choose tiny")
