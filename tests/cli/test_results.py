"""A 3D detector's runs give the figures that nuscenes-devkit gives for their exported boxes."""

import csv
import json

import numpy as np
import torch

from tests.cli.own_models import Net, OwnModelTest
from tests.cli.scoring import ScoringTest
from tests.scene.synthetic_drives import CLASSES, write_drives
from tests.scene.synthetic_nuscenes import HEIGHT, WIDTH, ego, mount

NAMES = ["Traffic cone", "tram", "car", "bus", "pedestrian"]
BOXES = {"kind": "boxes3d", "code": "streampetr", "logits": 1, "boxes": 2, "classes": NAMES}


class ExportedResults(ScoringTest, OwnModelTest):
    def setUp(self):
        super().setUp()
        write_drives(self.root)

    def detector(self, card=None):
        """It has a query near each true box of the first keyframes, which the pixels move a little."""
        tables = [self.read_json(self.root / f"v1.0-mini/{name}.json") for name in ("instance", "sample_annotation")]
        names = {row["token"]: CLASSES[row["category_token"].removeprefix("is-")] for row in tables[0]}
        to_lidar = np.linalg.inv(ego(0, "LIDAR_TOP")[1] @ mount("LIDAR_TOP")[1])
        rows = []
        for box in (box for box in tables[1] if box["sample_token"].endswith("k0")):
            logits = [1 if name.lower().replace(" ", "_") == names[box["instance_token"]] else -3 for name in NAMES]
            rows.append([*logits, *(to_lidar @ [*box["translation"], 1])[:3], *np.log(box["size"]), 0.6, 0.8, 0.1, 0])
        queries = torch.tensor([rows], dtype=torch.float32)

        def detect(net, x):
            maps = net.conv(x - 0.5)
            outputs = queries + 2 * maps.flatten()[: queries.numel()].view_as(queries)
            return maps, outputs[..., : len(NAMES)], outputs[..., len(NAMES) :]

        model = self.export(Net(detect), torch.rand(6, 3, HEIGHT, WIDTH), card=card or {"output": BOXES})
        return "--model", model, "--scene", self.root, "--steps", 2, "--out", self.project

    def exported(self, *words):
        """The codes of the export's warnings."""
        found = self.succeed("export", self.project, "--results", self.results, *words)
        return {warning["code"] for warning in found["warnings"]} & {"results-incomplete", "classes-left-out"}

    def test_a_sweep_at_each_eps(self):
        run = self.succeed("sweep", *self.detector(), "--eps", "0,16/255")
        self.assertLess(run["final_map"], run["clean_map"])
        self.assertEqual(self.exported(), {"classes-left-out"})
        self.assert_as_devkit(run, "mini_val", "final_")
        self.exported("--eps", 0)
        self.assert_as_devkit(run, "mini_val", "clean_")
        refusal = self.refusal(2, "export", self.project, "--results", self.results, "--eps", "3/255")
        self.assertIn("one of the run's", refusal)

        self.succeed("export", self.project, "--csv", self.folder / "figures.csv")
        last = list(csv.DictReader((self.folder / "figures.csv").read_text().splitlines()))[-2]
        self.assertEqual((last["stage"], float(last["nds"])), ("all-attacked", run["final_nds"]))

    def test_shards_give_the_same_bits(self):
        *words, _, _ = "sweep", *self.detector()
        for shard in (0, 1):
            self.succeed(*words, "--shard", f"{shard}/2", "--out", self.folder / f"{shard}.blindspot")
        merged = self.succeed("merge", self.folder / "1.blindspot", self.folder / "0.blindspot", "--out", self.project)
        spread = self.succeed(*words, "--device", "cpu,cpu", "--out", self.folder / "spread.blindspot")
        self.assertEqual(merged["curve"], spread["curve"])
        self.exported()
        self.assert_as_devkit(merged, "mini_val", "final_")

    def test_one_frame_whose_boxes_are_not_the_lead_head(self):
        card = {"heads": [{"name": "classes", "logits": 0}, {"name": "objects", **BOXES}]}
        words = "attack", *self.detector(card), "--frame", 4
        self.assertRegex(self.call(*words).stdout, r"objects: .*mAP .* → .*, NDS .*absent classes count as zero")
        self.assertIn("results-incomplete", self.exported())
        self.assertEqual(list(json.loads(self.results.read_text())["results"]), ["0916k0"])
        figures = self.succeed("export", self.project, "--command")["final_heads"]["objects"]
        self.assertGreater(figures["map"], 0)
        scoring = "score", "--scene", self.root, "--results", self.results
        self.assert_figures(self.succeed(*scoring, "--frames", "4:5"), figures)
        self.assertIn("lacks the sample", self.refusal(2, *scoring))

    def test_a_run_without_boxes_in_the_world_is_refused(self):
        words = "export", self.project, "--results", self.results
        self.succeed("attack", *self.inputs(), "--steps", 1, "--out", self.project)
        self.assertIn("a model with 3D boxes", self.refusal(2, *words))
        self.succeed("attack", *self.detector()[:2], "--scene", self.scene(HEIGHT, WIDTH), "--out", self.project)
        self.assertIn("does not say where the car is", self.refusal(2, *words))
        self.assertFalse(self.results.exists())
