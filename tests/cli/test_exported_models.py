"""What torch.export writes."""

import copy
import json
import zipfile
from collections import namedtuple
from operator import methodcaller

import torch
from torch import nn
from torch.export import Dim

from tests.cli.own_models import CLASSES_SECOND, IMAGES, Net, OwnModelTest

Answer = namedtuple("Answer", "features logits")
torch.utils._pytree._register_namedtuple(Answer, serialized_type_name="tests.Answer")


def rewritten(path, change):
    with zipfile.ZipFile(path) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(path, "w") as target:
        for name, contents in parts.items():
            target.writestr(name, change(contents) if name.endswith(".json") else contents)
    return path


class ExportedModelTest(OwnModelTest):
    def test_dynamic_sizes(self):
        def forward(net, x):
            views, _, height, width = x.shape
            features = nn.functional.interpolate(net.conv(x), size=(height // 2 + 1, max(width % 7, 2) * 3))
            return features.reshape(views, 5, -1) / (height * 0.5)

        model = Net(forward)
        free = (({0: Dim.AUTO, 2: Dim.AUTO, 3: Dim.AUTO},),)
        path = self.export(model, torch.rand(4, 3, 50, 59), card=CLASSES_SECOND, dynamic_shapes=free)
        self.assert_gradient(path, model)

    def test_sizes_that_the_export_ruled_out(self):
        convolve = Net(lambda net, x: net.conv(x))
        branch = Net(lambda net, x: net.conv(x) if x.shape[2] % 2 == 0 else -net.conv(x))
        for model, height, cause in (
            (convolve, Dim("height", min=30, max=4096), "at least 30"),
            (convolve, 8 * Dim("eighth", min=2), "a multiple of 8"),
            (branch, Dim.AUTO, "27"),
        ):
            with self.subTest(cause):
                self.assert_refused(
                    self.export(model, torch.rand(6, 3, 32, 38), dynamic_shapes=(({2: height},),)), cause
                )

    def test_sizes_from_further_inputs_keep_the_engine(self):
        def forward(net, x, weights):
            features = net.conv(x).flatten(2)
            seen = (weights.sin() > 0).nonzero()[:, 0]
            return features.index_select(2, seen)[:, :, weights[seen] > 2].sum(2) * weights.max().item()

        model, weights = Net(forward), torch.arange(9.0)
        card = {"arguments": ["images", {"constant": weights.tolist()}]}
        self.assert_gradient(self.export(model, torch.rand(IMAGES), -weights, card=card), lambda x: model(x, weights))

    def test_what_the_pixels_decide_runs_plainly(self):
        def branch(net, x):
            return torch.cond(x.mean() > 0.1, lambda y: y.sin(), lambda y: y.cos(), (net.conv(x),))

        def write_beside_detached(net, x):
            features = net.conv(x)
            features.detach().mul_(2)
            return features

        for forward in (lambda net, x: net.conv(x) * x[x > 0.5].mean(), branch, write_beside_detached):
            with self.subTest(forward):
                model = Net(forward)
                result = self.assert_gradient(self.export(model), model, warned=["runs-plainly"])
                self.assertLessEqual(result["peak_bytes"], result["planned_peak_bytes"])

    def test_logits_whose_size_follows_the_pixels_fail_clearly(self):
        model = Net(lambda net, x: net.conv(x).flatten(2)[:, :, (x[0, 0, :25, :36] > 0.5).flatten()])
        path = self.export(model, card=CLASSES_SECOND)
        message = self.refusal(1, "attack", "--model", path, "--scene", self.scene(), "--out", self.project)
        self.assertIn("must not depend on the pixels", message)

    def test_no_gradient_passes_a_no_grad_region(self):
        def forward(net, x):
            features = net.conv(x)
            with torch.no_grad():
                gate = features.mean(1, keepdim=True).mul_(9).sigmoid()
            return features * gate

        model = Net(forward)
        self.assert_gradient(self.export(model), model)

    def test_half_precision_runs_in_float32(self):
        def autocast(net, x):
            with torch.autocast("cpu", torch.bfloat16):
                return net.conv(x).float()

        model = Net(autocast)
        self.assert_gradient(self.export(model), model.conv, warned=["half-precision"])
        model = Net(lambda net, x: net.conv(x.half()) + torch.ones(1, dtype=torch.half)).half()
        for dtype in (torch.half, torch.float):
            for path in self.both(model, torch.rand(IMAGES, dtype=dtype)):
                self.assert_gradient(path, copy.deepcopy(model).float().conv, warned=["half-precision"])

    def test_indices_that_aten_wants_on_the_host_stay_there(self):
        model = Net(lambda net, x: torch.tensor_split(net.conv(x), torch.tensor([7, 20]), 2)[1])
        self.assert_gradient(self.trace(model), model)

    def test_a_file_from_a_gpu_runs_here(self):
        model = Net(lambda net, x: net.conv(x.to("cpu", copy=True)) + torch.arange(36, device="cpu"))

        def on_gpu(text):
            return json.dumps(json.loads(text)).replace('"cpu", "index": null', '"cuda", "index": 0')

        path = rewritten(self.export(model), on_gpu)
        with zipfile.ZipFile(path) as archive:
            self.assertIn(b'"as_device": {"type": "cuda"', archive.read("m/models/model.json"))
        self.assert_gradient(path, model)

    def test_each_pass_has_fresh_inputs_and_buffers(self):
        def overwrite(net, x, shift):
            return net.conv(x.mul_(2)) * net.count.add_(1) + shift.mul_(3)[:, None, None]

        def plainly(net, x, shift):
            return overwrite(net, x, shift) + 0 * x[x > 1].sum()

        card = {"arguments": ["images", {"constant": [0.1, 0, 0.2, 0, 0.1]}]}
        for forward in (overwrite, plainly):
            for path in self.both(Net(forward), torch.rand(IMAGES), torch.rand(5), card=card):
                result, _ = self.gradient("--model", path, "--scene", self.scene(), "--repeat", 3)
                self.assertEqual(result["losses"], 3 * [result["clean_loss"]])

    def test_outputs_by_name_and_by_place(self):
        model = Net(lambda net, x: {"count": x.sum(), "heads": [x, Answer(x * 2, net.conv(x))]})
        for key in ("heads.1.logits", 3):
            self.assert_gradient(self.export(model, card={"output": {"logits": key}}), model.conv)
        self.assert_refused(self.export(model, card={"output": {"logits": "out"}}), "'heads.1.logits' Float [6, 5, 25")
        self.assert_refused(self.export(model), "output.logits")

    def test_a_damaged_graph_that_normalises_a_vector_fails_by_name(self):
        def damage(contents):
            argument = b'"input", "arg": {"as_tensor": {"name": '
            return contents.replace(argument + b'"conv2d"', argument + b'"p_0_bias"')

        path = self.export(nn.Sequential(nn.Conv2d(3, 5, 3), nn.BatchNorm2d(5)), card=CLASSES_SECOND)
        words = "--model", rewritten(path, damage), "--scene", self.scene(), "--out", self.project
        self.assertIn("aten::batch_norm in module '1' failed", self.refusal(1, "gradient", *words))

    def test_a_damaged_graph_with_a_setting_of_zero_fails_by_name(self):
        convolution, pooling = nn.Conv2d(4, 4, 3, stride=2, dilation=2, groups=2), nn.MaxPool2d(2)
        for name, layer, setting, value in (
            ("conv2d", convolution, '"stride", "arg": {"as_ints": ', "[2, 2]"),
            ("conv2d", convolution, '"dilation", "arg": {"as_ints": ', "[2, 2]"),
            ("conv2d", convolution, '"groups", "arg": {"as_int": ', "2"),
            ("max_pool2d", pooling, '"stride", "arg": {"as_ints": ', "[2, 2]"),
            ("max_pool2d", pooling, '"kernel_size", "arg": {"as_ints": ', "[2, 2]"),
        ):
            with self.subTest(name, setting=setting):
                path = self.export(nn.Sequential(nn.Conv2d(3, 4, 3), layer), card=CLASSES_SECOND)
                whole = (setting + value).encode()
                damage = methodcaller("replace", whole, whole.replace(b"2", b"0"))
                words = "--model", rewritten(path, damage), "--scene", self.scene(), "--out", self.project
                self.assertIn(f"aten::{name} in module '1' failed", self.refusal(1, "gradient", *words))

    def test_deep_json_is_refused(self):
        self.assert_refused(rewritten(self.export(nn.Conv2d(3, 5, 3)), lambda _: "[" * 10**6), "nested")
