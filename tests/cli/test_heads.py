"""Several heads in one model, and every kind of head through every kind of job."""

import csv
import signal

import torch

from tests.cli.box_models import LABELS, card_of, query_detector, sure_logits, true_boxes
from tests.cli.detector_models import YOLO, yolov8
from tests.cli.head_models import (
    DEPTH,
    SIGMOID,
    THREE_HEADS,
    TRAJECTORY,
    HeadTest,
    binary_loss,
    depths,
    fused,
    three_heads,
    waypoints,
    weighted_loss,
)
from tests.cli.own_models import plain_loss
from tests.cli.pages import Page
from tests.cli.support import read_views

QUERIES = query_detector(true_boxes(), sure_logits(LABELS) - 2.5, sway=9)
# The model, its card, the figure that an attack raises or lowers, and how a report names it.
HEADS = {
    "one logit": (lambda net, x: fused(net, x)[:, :1], {}, "iou_with_clean", "IoU with clean"),
    "masks by view": (
        lambda net, x: net.conv(x - 0.5)[None].sigmoid(),
        {"output": SIGMOID},
        "iou_with_clean",
        "IoU with clean",
    ),
    "depth": (depths, {"output": DEPTH}, "abs_rel_to_clean", "AbsRel to clean"),
    "trajectory": (waypoints, {"output": TRAJECTORY}, "l2_3s_to_clean", "L2 to clean at 3 s"),
    "3D boxes": (lambda net, x: QUERIES(net, x + x.mean(0, keepdim=True) - 0.5), card_of(), "loss", "Lost"),
    "dense boxes": (
        lambda net, x: yolov8(net, x + 0.01 * net.conv(x).mean((1, 2, 3), keepdim=True)),
        {"output": YOLO},
        "detections_lost",
        "Lost",
    ),
    "three heads": (three_heads, THREE_HEADS, "changed_share", "depth: AbsRel to clean"),
}
ATTACKS = (
    ("--attack", "pgd", "--restarts", 2),
    ("--attack", "fgsm"),
    ("--attack", "mifgsm"),
    ("--attack", "apgd"),
    ("--norm", "l2", "--eps", 1),
    ("--patch", "--region", "CAM_FRONT:0,0,12,9"),
    ("--device", "cuda:0", "--early-stop"),
)


class EveryHeadTest(HeadTest):
    def each_head(self, check):
        for name, (function, card, figure, label) in HEADS.items():
            with self.subTest(name):
                self.project.unlink(missing_ok=True)
                check((*self.model(function, card)[1], "--scene", self.frames(3)), figure, label)

    def verify(self, project):
        runs = self.succeed("replay", project, "--verify")["runs"]
        self.assertEqual([run["bit_identical"] for run in runs], [True] * len(runs))

    def test_every_attack_does_more_than_noise_and_is_replayed_and_reported(self):
        def check(words, figure, label):
            self.assertEqual(self.succeed("check", *words)["warnings"], [])
            for attack in ATTACKS:
                result = self.succeed("attack", *words, "--steps", 6, *attack, "--out", self.project)
                self.assertGreater(result["final_loss"], max(result["clean_loss"], result["noise_loss"]), attack)
                if attack == ATTACKS[0]:
                    self.assertNotEqual(result[f"rounded_{figure}"], result[f"noise_{figure}"])
                    self.succeed("export", self.project, "--report", self.folder / "report.html")
                    page = Page(self.folder / "report.html")
                    self.assertIn(label, [row[0] for row in page.tables["Figures"]])
                    self.assertTrue(any(heading.startswith("Predictions") for heading in page.of("h2")))
                if attack == ATTACKS[-2]:
                    self.verify(self.project)

        self.each_head(check)

    def test_a_resumed_attack_ends_at_the_same_bits(self):
        def check(words, figure, label):
            words = *words, "--steps", 400, "--step-size", "0.02/255"
            self.interrupt(5, *words, stop=signal.SIGINT)
            self.succeed("resume", self.project)
            resumed = self.delta()
            self.succeed("attack", *words, "--out", self.project)
            self.assertEqual(resumed, self.delta())

        self.each_head(check)

    def test_merged_shards_are_the_sweep_and_the_other_jobs_on_data_sets_run(self):
        def check(words, figure, label):
            sweep = "sweep", *words, "--steps", 2, "--eps", "2/255,8/255"
            whole = self.succeed(*sweep, "--out", self.project)
            self.assertIn(figure, whole["curve"][0]["attacked"])
            for index in (0, 1):
                (self.folder / str(index)).unlink(missing_ok=True)
                self.succeed(*sweep, "--shard", f"{index}/2", "--out", self.folder / str(index))
            merged = self.succeed("merge", self.folder / "1", self.folder / "0", "--out", self.project)
            self.assertEqual((merged["curve"], merged["frames"]), (whole["curve"], whole["frames"]))
            self.succeed("export", self.project, "--report", self.folder / "report.html")
            self.assertIn(label, Page(self.folder / "report.html").tables["Figures"][0])
            shared = self.succeed("universal", *words, "--steps", 2, "--out", self.project)
            self.assertIn(figure, shared["curve"][0]["attacked"])
            mean = self.succeed("mean-gradient", *words, "--of", "weights", "--out", self.folder / "g.npz")
            self.assertGreater(mean["weights"][0]["l2"], 0)
            self.verify(self.project)

        self.each_head(check)


class SeveralHeadsTest(HeadTest):
    def setUp(self):
        super().setUp()
        self.pixels = torch.from_numpy(read_views(self.scene())) / 255

    def test_the_loss_is_the_weighted_sum_of_the_chosen_heads(self):
        model, words = self.model(three_heads, THREE_HEADS)
        for options, loss in {
            (): weighted_loss,
            ("--heads", "map=2, classes=0.5"): lambda outputs: weighted_loss(outputs, 0.5, 2),
            ("--heads", "depth,map", "--push", "nearer"): lambda outputs: (
                binary_loss(outputs["map"]) - (outputs["depth"] / outputs["depth"].detach()).log().mean()
            ),
        }.items():
            with self.subTest(options):
                given = *words, "--scene", self.scene(), *options
                self.assert_like_pytorch(given, lambda x, loss=loss: loss(model(x)), self.pixels)

    def test_heads_go_by_their_places_in_a_tuple_and_each_loses_its_own_activation(self):
        def outputs(net, x):
            queries = net.conv(x).flatten(2)[:, :, :7].transpose(1, 2)
            return net.conv(x).softmax(1), fused(net, x).sigmoid(), queries, queries[..., :4].sigmoid()

        def loss_of(x):
            of_queries = plain_loss(model(x)[2].transpose(1, 2))
            return plain_loss(model.conv(x)) + binary_loss(fused(model, x)) + of_queries

        heads = [{"name": "classes"}, {"name": "map", **SIGMOID}, {"name": "cars", "kind": "boxes", "boxes": 3}]
        model, words = self.model(outputs, {"heads": heads})
        words = *words, "--scene", self.scene(), "--heads", "cars,classes,map", "--loss", "ce"
        self.assert_like_pytorch(words, loss_of, self.pixels)

    def test_the_damage_to_every_head_is_that_of_the_model_with_that_head_alone(self):
        _, words = self.model(three_heads, THREE_HEADS)
        words = *words, "--scene", self.scene()
        result, _ = self.attack(*words, "--heads", "map")
        self.assertEqual(result["final_iou_with_clean"], result["final_heads"]["map"]["iou_with_clean"])
        self.succeed("export", self.project, "--csv", self.folder / "figures.csv")
        with (self.folder / "figures.csv").open(newline="") as file:
            rows = {row["head"]: row for row in csv.DictReader(file) if row["stage"] == "result"}
        self.assertEqual([rows[name]["loss_kind"] for name in ("classes", "map", "depth")], ["ce", "bce", "abs-rel"])
        self.assertIn("--heads 'map=1'", self.succeed("export", self.project, "--command")["command"])
        self.succeed("export", self.project, "--report", self.folder / "report.html")
        self.assertIn("In the head depth, which was not attacked,", Page(self.folder / "report.html").finding)
        for head in THREE_HEADS["heads"]:
            self.recard(words, {"output": {**head, "name": "", "weight": 1, "logits": head["name"]}})
            alone = self.succeed("attack", *words, "--overlay", self.folder / "images/delta.npy", "--out", self.project)
            own = result["final_heads"][head["name"]]
            self.assertAlmostEqual(own["loss"], alone["final_loss"], 5)
            self.assertEqual(float(rows[head["name"]]["head_loss"]), own["loss"])
            self.assertGreater(own["loss"], 0)

    def test_wrong_heads_are_refused_by_name(self):
        _, words = self.model(three_heads, THREE_HEADS)
        words = *words, "--scene", self.scene()
        self.assert_refused_unwritten((*words, "--heads", "mpa"), "'mpa'", "classes, map, depth")
        self.assert_refused_unwritten((*words, "--heads", "map=0"), "above 0")
        self.assert_refused_unwritten((*words, "--heads", "depth", "--target", 1), "Head 'depth'")
        self.recard(words, {"heads": [{"name": "classes"}, {"name": "plan", **TRAJECTORY}]})
        self.assert_refused_unwritten(words, "'depth' Float [6, 1, 25, 36]", "head 'plan'")
