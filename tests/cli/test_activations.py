"""How far each module's outputs move, against PyTorch's forward hooks."""

import json

import torch
from torch import nn

from tests.cli.support import CommandTest, read_views


class Block(nn.Module):
    """Has all that the engine would otherwise fold or reorder."""

    def __init__(self, width):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width)
        self.relu, self.pool = nn.ReLU(), nn.MaxPool2d(3, 1, 1)
        self.scale = nn.Parameter(torch.rand(width, 1, 1))
        self.norm.running_mean.normal_()

    def forward(self, maps):
        return maps + self.scale * self.pool(self.relu(self.norm(self.conv(maps))))


class Surround(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.stem = nn.Conv2d(3, width, 3, padding=1)
        self.blocks = nn.ModuleList(Block(width) for _ in range(3))
        self.fuse = nn.Conv2d(width, 4, 1)

    def forward(self, images):
        maps = self.stem(images)
        for block in self.blocks:
            maps = block(maps)
        return self.fuse(nn.functional.adaptive_avg_pool2d(maps.mean(0, keepdim=True), (9, 9)))


class TwoLayouts(nn.Module):
    """The front view, as a map that faces up and as one whose rows run along y."""

    def __init__(self):
        super().__init__()
        self.mirrored, self.map, self.turned = nn.Conv2d(3, 16, 1), nn.Conv2d(16, 3, 1), nn.Conv2d(16, 3, 1)

    def forward(self, images):
        cells = self.mirrored(nn.functional.adaptive_avg_pool2d(images[:1], 4).flip(3)).flip(3)
        return self.map(cells), self.turned(cells.flip(2, 3).transpose(2, 3))


def outputs_by_module(model, pixels):
    outputs = {"(pixels)": pixels}
    hooks = [
        module.register_forward_hook(lambda _, __, output, name=name: outputs.update({name or "(output)": output}))
        for name, module in model.named_modules()
    ]
    with torch.no_grad():
        model(pixels)
    for hook in hooks:
        hook.remove()
    return outputs


class Activations(CommandTest):
    def prepare(self, channels=8, **size):
        torch.manual_seed(0)
        self.model = Surround(channels).eval()
        scene = self.scene(**size)
        self.clean = torch.from_numpy(read_views(scene)).float() / 255
        torch.export.save(torch.export.export(self.model, (self.clean,)), self.folder / "model.pt2")
        (self.folder / "model.json").write_text(json.dumps({"output": {"kind": "birds-eye"}}))
        return "--model", self.folder / "model.pt2", "--scene", scene

    def assert_as_hooks(self, rows, delta):
        before = outputs_by_module(self.model, self.clean)
        after = outputs_by_module(self.model, self.clean + torch.from_numpy(delta))
        for row in rows:
            clean, attacked = before[row["module"]].double(), after[row["module"]].double()
            wanted = ((attacked - clean).norm() / clean.norm()).item()
            self.assertAlmostEqual(row["attack"], wanted, delta=1e-3 * wanted, msg=row["module"])

    def test_each_module_changes_as_its_hook_says(self):
        inputs = self.prepare()
        for selection in ((), ("--region", "CAM_BACK:4,4,12,9")):
            result, delta = self.attack(*inputs, *selection, "--activations")
            rows = result["activations"]
            inner = [f"blocks.{block}{part}" for block in range(3) for part in (".conv", ".norm", ".relu", ".pool", "")]
            self.assertEqual([row["module"] for row in rows], ["(pixels)", "stem", *inner, "fuse", "(output)"])
            self.assert_as_hooks(rows, delta)
            self.assertAlmostEqual(rows[0]["noise"], rows[0]["attack"], delta=0.2 * rows[0]["attack"])
            self.assertGreater(rows[-1]["attack"], 2 * rows[-1]["noise"])

    def test_a_heatmap_from_above_is_turned_as_the_head_that_it_leads_to(self):
        inputs = self.prepare(height=32, width=64)
        torch.export.save(torch.export.export(TwoLayouts(), (self.clean,)), self.folder / "model.pt2")
        grid = {"frame": "ego", "axes": "yx", "range": [-2, -2, -1, 2, 2, 1]}
        heads = [{"name": "up", "logits": "0", "metres_per_cell": 1}, {"name": "yx", "logits": "1", "grid": grid}]
        heads = [head | {"kind": "birds-eye", "class_axis": 1} for head in heads]
        (self.folder / "model.json").write_text(json.dumps({"heads": heads}))
        self.attack(*inputs, "--region", "CAM_FRONT:16,0,16,8", "--activations")
        ((text, payload),) = self.sql("SELECT json, payload FROM events WHERE json LIKE '%\"left_out\"%'")
        maps = {module["name"]: module["cells"] for module in json.loads(text)["modules"] if module["from_above"]}
        self.assertEqual(set(maps), {"map", "turned"})
        for cells in maps.values():
            levels = payload[cells["offset"] :][:16]
            self.assertEqual([place for place, level in enumerate(levels) if level > 0], [1])

    def test_a_stored_run_gains_them_and_they_are_verified(self):
        _, delta = self.attack(*self.prepare(), "--steps", 2)
        rows = self.succeed("replay", self.project, "--activations")["activations"]
        self.assert_as_hooks(rows, delta)
        self.assertEqual(self.succeed("export", self.project, "--command")["activations"], rows)
        self.assertTrue(self.succeed("replay", self.project, "--verify")["verified"])
        self.sql("UPDATE events SET json = json_set(json, '$.modules[1].attack', 0.9) WHERE json LIKE '%\"modules\"%'")
        self.assertIn("those of stem change", self.refusal(1, "replay", self.project, "--verify"))

    def test_they_keep_to_the_attacks_own_least_budget(self):
        """Held all at once, these activations would take 570 MiB."""
        inputs = *self.prepare(32, height=180, width=256), "--steps", 1
        least = self.smallest_mebibytes("attack", *inputs, "--out", self.project)
        _, delta = self.attack(*inputs, "--budget", f"{least + 40}MiB")
        result = self.succeed("replay", self.project, "--activations")
        self.assertEqual(len(result["activations"]), 19)
        self.assert_as_hooks(result["activations"], delta)
        self.assertLessEqual(result["peak_bytes"], (least + 40) << 20)
