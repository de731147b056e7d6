"""The stand-ins for mmcv's, BEVDet's and Sparse4D's operators, against torchvision and plain loops."""

import itertools

import torch
from torch import nn
from torchvision.ops import deform_conv2d

from blindspot_export import export, ops
from tests.exporter.references import deformable_read
from tests.exporter.support import FORMATS, ExporterTest, calls_in
from tests.models.formulas import aggregate_by_loops, pool_by_loops

LEVELS = [(3, 5), (2, 3)]


def random(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def attention_by_loops(value, locations, weights):
    result = value.new_zeros(*weights.shape[:3], value.shape[-1])
    for item, query, head in itertools.product(*map(range, weights.shape[:3])):
        levels = value[item, :, head].split([rows * columns for rows, columns in LEVELS])
        maps = [level.view(*size, -1) for level, size in zip(levels, LEVELS, strict=True)]
        result[item, query, head] = deformable_read(maps, locations[item, query, head], weights[item, query, head])
    return result.flatten(2)


class DeformableNetwork(nn.Module):
    """Uses both operators as an mmcv model would, with the levels' sizes in a tensor."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 1)
        self.conv = ops.ModulatedDeformConv2dPack(8, 8, 3, stride=2, padding=1, deform_groups=2)
        nn.init.normal_(self.conv.conv_offset.weight, std=0.2)
        self.attention = ops.MultiScaleDeformableAttention(8, 2, 2, 3, batch_first=True)
        self.references = nn.Parameter(torch.rand(2, 21, 2, 2))

    def forward(self, images):
        fine = self.stem(images)
        levels = fine, self.conv(fine)
        tokens = torch.cat([level.flatten(2) for level in levels], 2).transpose(1, 2)
        shapes = torch.as_tensor([level.shape[2:] for level in levels])
        return self.attention(tokens, reference_points=self.references, spatial_shapes=shapes)


class DeformableConvolution(ExporterTest):
    def test_matches_torchvision(self):
        cases = [
            ((3, 3), 1, 1, 1, 1, 1),
            ((3, 3), 2, 2, 2, 2, 4),
            ((2, 3), (2, 1), (0, 2), (1, 2), 4, 2),
            ((1, 1), 1, 0, 1, 1, 1),
        ]
        for kernel, stride, padding, dilation, groups, deform_groups in cases:
            with self.subTest(kernel=kernel, stride=stride):
                x, weight, bias = random(2, 8, 7, 9), random(12, 8 // groups, *kernel), random(12)
                size = torch.conv2d(x, weight, None, stride, padding, dilation, groups).shape[2:]
                taps = deform_groups * kernel[0] * kernel[1]
                offset, mask = random(2, 2 * taps, *size), random(2, taps, *size)
                actual = ops.modulated_deform_conv2d(
                    x, 3 * offset, mask, weight, bias, stride, padding, dilation, groups, deform_groups
                )
                expected = deform_conv2d(x, 3 * offset, weight, bias, stride, padding, dilation, mask)
                self.assert_same_function(actual, expected, (x, offset, mask, weight, bias))

    def test_the_pack_has_mmcvs_parameters_and_channel_order(self):
        pack, x = ops.ModulatedDeformConv2dPack(4, 6, 3, padding=1, bias=False).double(), random(2, 4, 5, 6)
        self.assertEqual(list(pack.state_dict()), ["weight", "conv_offset.weight", "conv_offset.bias"])
        torch.testing.assert_close(pack(x), torch.conv2d(x, pack.weight, padding=1) / 2)
        nn.init.normal_(pack.conv_offset.weight)
        offset, mask = pack.conv_offset(x).split([18, 9], 1)
        self.assert_same_function(pack(x), deform_conv2d(x, offset, pack.weight, padding=1, mask=mask.sigmoid()), (x,))

    def test_offsets_of_the_wrong_shape_are_refused(self):
        conv = ops.ModulatedDeformConv2d(4, 4, 3)
        with self.assertRaisesRegex(ValueError, r"offset is \[1, 18, 4, 3\], where \[N, 18, 3, 4\]"):
            conv(torch.rand(1, 4, 5, 6), torch.rand(1, 18, 4, 3), torch.rand(1, 9, 3, 4))


class DeformableAttention(ExporterTest):
    def test_the_function_matches_a_loop(self):
        value, places, weights = random(2, 21, 2, 4), random(2, 3, 2, 2, 3, 2), random(2, 3, 2, 2, 3)
        locations = 0.5 + 0.4 * places
        expected = attention_by_loops(value, locations, weights)
        for shapes in (LEVELS, torch.tensor(LEVELS)):
            actual = ops.MultiScaleDeformableAttnFunction.apply(value, shapes, None, locations, weights, 64)
            self.assert_same_function(actual, expected, (value, places, weights))

    def test_the_module_matches_a_loop_for_points_and_for_boxes(self):
        module = ops.MultiScaleDeformableAttention(8, num_heads=2, num_levels=2, num_points=3).double().eval()
        query, position, value = random(3, 2, 8), random(3, 2, 8), random(21, 2, 8)
        is_padding, boxes = torch.rand(2, 21) < 0.3, torch.rand(2, 3, 2, 4, dtype=torch.float64)
        asking = (query + position).transpose(0, 1)
        values = (module.value_proj(value).transpose(0, 1) * ~is_padding[..., None]).reshape(2, 21, 2, 4)
        offsets = module.sampling_offsets(asking).view(2, 3, 2, 2, 3, 2)
        weights = module.attention_weights(asking).view(2, 3, 2, 6).softmax(-1).view(2, 3, 2, 2, 3)
        pixel = 1 / torch.tensor([[[5, 3]], [[3, 2]]], dtype=torch.float64)
        for references, unit in ((boxes[..., :2], pixel), (boxes, boxes[:, :, None, :, None, 2:] / 2 / 3)):
            read = attention_by_loops(values, boxes[:, :, None, :, None, :2] + offsets * unit, weights)
            actual = module(query, None, value, None, position, is_padding, references, torch.tensor(LEVELS))
            self.assert_same_function(
                actual, query + module.output_proj(read).transpose(0, 1), (query, position, value)
            )


class BevPool(ExporterTest):
    def test_matches_a_loop(self):
        depth, features = random(2, 3, 4, 2, 5), random(2, 3, 6, 2, 5)
        for count in (150, 1):
            ranks = [torch.randint(size, (count,), dtype=torch.int32) for size in (240, 60, 48)]
            arguments = depth, features.permute(0, 1, 3, 4, 2), *ranks, (2, 2, 3, 4, 6), None, None
            self.assert_same_function(ops.bev_pool_v2(*arguments), pool_by_loops(*arguments), (depth, features))

    def test_no_points_give_zeros_and_a_wrong_shape_is_refused(self):
        arguments = random(1, 1, 2, 2, 2), random(1, 1, 2, 2, 3), *[torch.zeros(0, dtype=torch.int32)] * 3
        self.assertEqual(ops.bev_pool_v2(*arguments, (1, 1, 1, 1, 3), None, None).flatten().tolist(), [0, 0, 0])
        with self.assertRaisesRegex(ValueError, r"is \[1, 3, 1, 4, 4\], where \(B, Z, Y, X, 3\)"):
            ops.bev_pool_v2(*arguments, (1, 3, 1, 4, 4), None, None)


class DeformableAggregation(ExporterTest):
    def test_matches_a_loop_on_and_off_the_images(self):
        """The cameras differ in size, and their maps are not in order."""
        shapes, starts = torch.tensor([[[3, 5], [1, 1]], [[4, 2], [2, 3]]]), torch.tensor([[14, 29], [0, 8]])
        features, weights, places = random(2, 30, 6), random(2, 5, 3, 2, 2, 3), random(2, 5, 3, 2, 2)
        with torch.no_grad():
            places.mul_(0.4).add_(0.5)
            places[0, :, 0, 0] = torch.tensor([[0, 0.5], [0.5, 1], [-0.01, 0.5], [0.01, 0.99], [torch.inf, 0.5]])
        arguments = features, shapes, starts, places, weights
        actual = ops.deformable_aggregation_function(*arguments)
        self.assert_same_function(actual, aggregate_by_loops(*arguments), (features, places, weights))
        with self.assertRaisesRegex(ValueError, r"spatial_shape is \[2, 2\], where \[2, 2, 2\]"):
            ops.deformable_aggregation_function(features, shapes[0], starts, places, weights)


class Exporting(ExporterTest):
    def test_both_export_as_the_patterns_that_blindspot_fuses(self):
        for format in reversed(FORMATS):
            report = export(DeformableNetwork(), torch.rand(2, 3, 3, 5), self.path, format=format)
            self.assertLess(report.gradient_error, 1e-6)
        calls = [call for call in calls_in(self.path) if call in ("grid_sampler", "mul", "sum", "conv2d")]
        after_samples = [calls[index + 1 : index + 3] for index, call in enumerate(calls) if call == "grid_sampler"]
        self.assertEqual(after_samples, [["mul", "conv2d"], ["mul", "sum"], ["mul", "sum"]])
