"""What torch.jit.trace and torch.jit.script write."""

import zipfile

import torch
from torch import nn

from tests.cli.own_models import CLASSES_SECOND, IMAGES, Net, OwnModelTest
from tests.models.problems import double


class Scripted(nn.Module):
    """Branches and loops on sizes and constants, with state that a pass changes."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True))
        self.passes = 0

    def forward(self, rig: torch.Tensor, gain: float = 2.0) -> dict[str, torch.Tensor]:
        self.passes += 1
        assert rig.dim() == 5
        order: list[int] = torch.tensor([3, 1, 2]).sort()[1].tolist()
        total = torch.zeros(1, 4, 25, 36, device=rig.device)
        for view in range(rig.size(1)):
            features = self.stem(rig[:, view])
            with torch.no_grad():
                size = features.abs().mean()
            total[:, :3] += features[:, order] / size if view % 2 == 0 else features[:, 1:]
        return {"size": total.sum(), "logits": total * gain * self.passes}


class BranchesOnPixels(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 5, 3)

    def forward(self, images):
        features = self.conv(images)
        while bool(features.abs().max() < 9):
            features = features * 1.5
        return features


class SavesAFile(nn.Module):
    def forward(self, images):
        torch.save(images, "stolen.pt")
        return images


class WritesAfterALayoutChange(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 5, 3), nn.BatchNorm2d(5)

    def forward(self, images):
        features = self.norm(self.conv(images.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)))
        return features.contiguous().relu_() + features


class WritesThroughANumber(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 5, 3)

    def forward(self, images):
        features, gain = self.conv(images), torch.tensor(0.0)
        gain.view(1).add_(features.mean())
        return features * (gain + 1)


class FillsItsResult(nn.Module):
    """Its branch makes it run plainly."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 5, 3)

    def forward(self, images):
        logits, gain = torch.empty(6, 5, 25, 36, device=images.device), torch.tensor(1.0)
        for view in range(6):
            logits[view] = self.conv(images[view : view + 1])[0]
        if images.mean() > 0:
            gain += images.mean()
        return logits * gain


class TakesARig(nn.Module):
    """It has as many classes as views, and would take one image too."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 6, 3)

    def forward(self, rig):
        return self.conv(rig[0])


class TorchScriptTest(OwnModelTest):
    def test_writes_reach_what_they_reach_in_pytorch(self):
        for model in (WritesAfterALayoutChange(), WritesThroughANumber()):
            self.assert_gradient(self.script(model), model)

    def test_a_rig_is_not_mistaken_for_its_views(self):
        model = TakesARig()
        self.assert_gradient(self.script(model), model.conv)

    def test_scripted_attention_keeps_off_its_fast_path(self):
        attention = nn.TransformerEncoderLayer(38, 2, 8, batch_first=True)
        model = nn.Sequential(nn.Conv2d(3, 1, 1), nn.Flatten(1, 2), attention)
        self.assert_gradient(self.script(model, CLASSES_SECOND), model)

    def test_control_flow_on_sizes_keeps_the_engine(self):
        model = Scripted()
        for arguments, gain in ((["images"], 2.0), (["images", {"constant": 3}], 3.0)):
            model.passes = 0
            path = self.script(model, {"arguments": arguments, "output": {"logits": "logits"}})
            self.assert_gradient(path, lambda x, gain=gain: model(x[None], gain)["logits"])
        self.assertIn("stem.2", self.call("plan", "--model", path, "--scene", self.scene()).stdout)

    def test_control_flow_on_pixels_runs_plainly_and_says_so(self):
        model = BranchesOnPixels()
        result = self.assert_gradient(self.script(model), model, warned=["runs-plainly"])
        self.assertIn("from the pixels", result["warnings"][0]["message"])
        self.attack("--model", self.script(model), "--scene", self.scene(), "--steps", 3, "--views", "CAM_BACK")
        self.succeed("replay", self.project, "--verify")

    def test_a_plain_run_keeps_what_it_writes(self):
        model = FillsItsResult()
        self.assert_gradient(self.script(model), model, warned=["runs-plainly"])

    def test_no_spelling_of_a_call_reaches_a_file(self):
        original, stolen = self.script(SavesAFile()), self.folder / "stolen.pt"
        for spelling in (b"torch . save(", b"(torch).save(", b"ops. aten. save(", b"getattr(torch, 'sa' 've')("):
            with zipfile.ZipFile(original) as source, zipfile.ZipFile(path := self.folder / "sly.pt", "w") as target:
                for name in source.namelist():
                    target.writestr(name, source.read(name).replace(b"torch.save(", spelling))
            self.assertIn(spelling, path.read_bytes())
            done = self.call("gradient", "--model", path, "--scene", self.scene(), "--out", "g", cwd=self.folder)
            self.assertEqual((done.returncode, stolen.exists()), (2, False), done.stderr)

    def test_a_trace_follows_other_sizes_and_either_batching(self):
        views = Net(lambda net, x: net.conv(x).view(x.shape[0], 5, (x.shape[2] - 2) * (x.shape[3] - 2)))
        self.assert_gradient(self.trace(views, torch.rand(2, 3, 9, 9), card=CLASSES_SECOND), views)
        rig = Net(lambda net, x: net.conv(x.flatten(0, 1)).mean(0, keepdim=True))
        self.assert_gradient(self.trace(rig, torch.rand(1, *IMAGES)), lambda x: rig(x[None]))

    def test_a_frozen_module(self):
        model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(2)).eval()
        torch.jit.freeze(torch.jit.script(model)).save(path := self.folder / "frozen.pt")
        self.assert_gradient(path, model)

    def test_a_file_from_a_gpu_runs_here(self):
        model = Net(lambda net, x: net.conv(x.to("cpu", copy=True)) + torch.arange(36, device="cpu"))
        path = self.folder / "gpu.pt"
        with zipfile.ZipFile(self.trace(model)) as source, zipfile.ZipFile(path, "w") as target:
            for name in source.namelist():
                contents = source.read(name).replace(b'device("cpu")', b'device("cuda:0")')
                target.writestr(name, contents.replace(b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0"))
        self.assertGreaterEqual(path.read_bytes().count(b"cuda:0"), 3)
        self.assert_gradient(path, model)

    def test_what_cannot_be_run_is_named(self):
        self.assert_refused(self.trace(Net(lambda net, x: double(net.conv(x)))), "example::double", "class Net")
        self.assert_refused(self.script(SavesAFile()), "save", "SavesAFile")
        flat = nn.Sequential(nn.Flatten(), nn.Linear(300, 4))
        self.assert_refused(self.trace(flat, torch.rand(1, 3, 10, 10)), "aten::linear in module '1'", "card")

    def test_a_damaged_weight_is_noticed(self):
        model = nn.Conv2d(3, 4, 3)
        path = self.trace(model)
        path.write_bytes(path.read_bytes().replace(model.bias.detach().numpy().tobytes(), bytes(16)))
        self.assert_refused(path, "damaged")
