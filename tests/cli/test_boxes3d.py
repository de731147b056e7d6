"""3D boxes: their codes against the tables that they were made from, and their losses against plain PyTorch."""

import numpy as np
import torch
from torch.nn import functional

from tests.cli.box_models import (
    CLASSES,
    KEYFRAME,
    LABELS,
    OBJECTS,
    BoxTest,
    card_of,
    decode_detr3d,
    encode,
    query_detector,
    sure_logits,
    true_boxes,
    wobble,
    world_boxes,
)

TASKS = (1, 2, 2, 1, 2, 2)
MAPS = {"reg": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2}


def centre_maps(boxes, labels, logits, classes, cells=(128, 128), old=True):
    """A heatmap and the ten maps of codes, over 102.4 m."""
    heatmap, codes = torch.full((1, classes, *cells), -9.0), torch.zeros(1, 10, *cells)
    for code, label, logit in zip(encode(boxes, "centerpoint", old), labels, logits, strict=True):
        place = (code[:2] + 51.2) / 102.4 * torch.tensor(cells[::-1])
        column, row = place.long()
        heatmap[0, label, row, column] = logit
        codes[0, :, row, column] = torch.cat([place.frac(), code[2:]])
    return heatmap, codes


def bevdet(boxes, labels, logits):
    """With six tasks, nested as BEVDet's head returns them. Each ends in its own sigmoid."""
    tasks = []
    for first, count in zip(np.cumsum([0, *TASKS]), TASKS, strict=False):
        own = [index for index, label in enumerate(labels) if first <= label < first + count]
        tasks.append(centre_maps(boxes[own], [labels[i] - first for i in own], [logits[i] for i in own], count))

    def detect(net, x):
        nothing = 0 * wobble(net, x, [1])
        return tuple(
            [
                {
                    "heatmap": (heatmap + nothing).sigmoid(),
                    **dict(zip(MAPS, codes.split([*MAPS.values()], 1), strict=True)),
                }
            ]
            for heatmap, codes in tasks
        )

    return detect


class CodeTest(BoxTest):
    def assert_finds_the_truth(self, function, card):
        figures, found = self.results(*self.detector(function, card)[1])
        found = [box for box in found if box["detection_score"] > 0.5]
        self.assertEqual([box["detection_name"] for box in found], [CLASSES[label] for label in LABELS])
        for box, (centre, bearing, velocity), (_, _, size, *_) in zip(
            found, world_boxes(KEYFRAME), OBJECTS, strict=True
        ):
            np.testing.assert_allclose(box["translation"], centre, atol=1e-4)
            np.testing.assert_allclose(box["size"], size, atol=1e-5)
            np.testing.assert_allclose(box["velocity"], velocity[:2], atol=1e-5)
            turn = [np.cos(np.radians(bearing) / 2), 0, 0, np.sin(np.radians(bearing) / 2)]
            self.assertAlmostEqual(abs(np.dot(box["rotation"], turn)), 1, 6)
        np.testing.assert_allclose(
            [box["detection_score"] for box in found], 1 / (1 + np.exp(np.arange(4) / 10 - 2)), atol=1e-6
        )
        self.assertAlmostEqual(figures["clean_map"], 0.3, 2)  # Three of the ten classes are there.
        for name in CLASSES:
            errors = [figures["clean_class_metrics"][name][key] for key in ("ate", "ase", "aoe", "ave")]
            np.testing.assert_allclose(errors, 0, atol=1e-4)
        self.assertEqual((figures["clean_detections"], figures["against"]), (4, "truth"))

    def test_each_query_code_gives_the_boxes_of_the_tables(self):
        for code, frame, convention in (
            ("detr3d", "lidar", None),
            ("streampetr", "lidar", None),
            ("detr3d", "ego", "mmdet3d-1"),
        ):
            with self.subTest(code=code, frame=frame):
                function = query_detector(true_boxes(frame), sure_logits(LABELS), code, convention and False)
                self.assert_finds_the_truth(function, card_of(code, frame=frame, convention=convention))

    def test_only_the_last_decoder_layer_counts_and_probabilities_are_recognised(self):
        def layers(net, x):
            logits, codes = query_detector(true_boxes(), sure_logits(LABELS))(net, x)
            return {"boxes": torch.stack([codes + 9, codes]), "scores": torch.stack([-logits, logits]).sigmoid()}

        self.assert_finds_the_truth(layers, card_of(logits="scores", boxes="boxes"))

    def test_centerpoint_maps_give_them_too_with_rows_along_y(self):
        logits = [2 - index / 10 for index in range(4)]
        heatmap, codes = centre_maps(true_boxes("ego"), LABELS, logits, 3, (32, 64), old=False)
        card = card_of("centerpoint", frame="ego", convention="mmdet3d-1")
        self.assert_finds_the_truth(lambda net, x: (heatmap + 0 * wobble(net, x, [1]), codes), card)
        self.assert_finds_the_truth(bevdet(true_boxes(), [0, 0, 8, 1], logits), card_of("centerpoint", classes=None))

    def test_bevdets_nms_grows_and_shrinks_boxes_by_class_and_keeps_tasks_apart(self):
        def pair(y, gap, length, width):
            return [[x, y, 0, length, width, 1.5, 0, 0, 0] for x in (0.3, 0.3 + gap)]

        # By class, a pair whose IoU is just above the limit once it is scaled, and one just below.
        cases = {0: (4, 2, 2.6, 2.8), 1: (4, 2, 1.8, 1.95), 8: (0.6, 0.6, 0.85, 0.95), 5: (0.2, 0.2, 0.95, 1.05)}
        boxes, labels = [], []
        for row, (label, (length, width, near, far)) in enumerate(cases.items()):
            boxes += pair(10 * row - 20, near, length, width) + pair(10 * row - 15, far, length, width)
            labels += [label] * 4
        boxes, labels = torch.tensor([*boxes, boxes[0]]), [*labels, 3]  # A bus lies on the first car.
        logits = [3 - index / 10 for index in range(len(labels))]
        for nms, dropped in ((None, {1, 5, 9, 13}), (0.3, {5, 7})):
            card = card_of("centerpoint", classes=None, nms=nms)
            _, found = self.results(*self.detector(bevdet(boxes, labels, logits), card)[1])
            kept = [round(30 - 10 * np.log(box["detection_score"] / (1 - box["detection_score"]))) for box in found]
            self.assertEqual(set(range(len(labels))) - set(kept), dropped)

    def test_the_best_pairs_of_query_and_class_are_kept_within_range(self):
        boxes = true_boxes()
        boxes[1, 0] = 61.3
        _, words = self.detector(query_detector(boxes, sure_logits(LABELS)), card_of(max_boxes=5))
        names = [box["detection_name"] for box in self.results(*words)[1]]
        self.assertEqual(names, ["car", "pedestrian", "truck", "pedestrian"])

    def test_a_class_that_nuscenes_lacks_is_named_and_not_scored(self):
        card = card_of(classes=["Car", "pedestrain", "truck"])
        figures = self.clean(*self.detector(query_detector(true_boxes(), sure_logits(LABELS)), card)[1])
        self.assertAlmostEqual(figures["clean_map"], 0.2, 2)
        (warning,) = (warning for warning in figures["warnings"] if warning["code"] == "classes-unscored")
        self.assertIn("called pedestrain,", warning["message"])

    def test_what_does_not_fit_is_refused_by_name(self):
        _, words = self.detector(query_detector(true_boxes(), sure_logits(LABELS)), card_of())
        for options, cause in {
            ("--loss", "dlr"): "box-class",
            ("--objects", "9"): "the boxes 0, 1, 2, 3",
            ("--classes", "bus"): "car, pedestrian, truck",
            ("--loss", "box-place", "--target", "car"): "no target class",
            ("--loss", "box-place", "--box-parts", "colour"): "centre, size, angle, velocity",
        }.items():
            self.assert_refused_unwritten((*words, *options), cause)
        for card, cause in (
            (card_of(classes=None), "scores for 3 classes"),
            (card_of(code=None), "'output.code'"),
            (card_of("centerpoint"), "heatmap"),
            (card_of(boxes=0), "[1, queries, 10]"),
            ({"output": {"kind": "features"}}, "for a detector"),
        ):
            self.recard(words, card)
            self.assert_refused_unwritten((*words, "--loss", "vanish"), cause)


class LossTest(BoxTest):
    """Queries 0 to 3 are near the objects, 4 is a second guess at the first, and 5 and 6 are far from all."""

    def setUp(self):
        super().setUp()
        self.truth = true_boxes()
        boxes = torch.cat([self.truth, self.truth[:3]]) + torch.tensor([0.4, -0.3, 0.2, 0.1, 0.1, 0.1, 0.5, 0.3, -0.4])
        boxes[4:, :2] += torch.tensor([[1.0, 0], [0, 25], [-22, -20]])
        logits = sure_logits([*LABELS, 0, 0, 0]) - torch.tensor([0, 0, 0, 0, 3, 5, 5.5])[:, None]
        self.net, self.words = self.detector(query_detector(boxes, logits, sway=0.3), card_of())

    def check(self, options, loss):
        with self.subTest(options):
            self.assert_like_pytorch(
                (*self.words, *options), lambda x: loss(*(out[0] for out in self.net(x))), self.pixels()
            )

    def test_class_losses_are_over_the_matched_queries(self):
        labels = torch.tensor(LABELS)
        self.check(("--loss", "box-class"), lambda z, _: functional.cross_entropy(z[:4], labels))
        self.check(
            ("--loss", "box-class", "--classes", "car"), lambda z, _: functional.cross_entropy(z[:2], labels[:2])
        )
        self.check(("--target", "truck"), lambda z, _: -(z[[0, 1, 2], labels[:3]] - z[:3, 2] + 0.1).relu().mean())

    def test_the_place_loss_is_three_means_of_absolute_errors(self):
        def errors(codes):
            differences = decode_detr3d(codes[:4]) - self.truth
            turns = torch.atan2(differences[:, 6].sin(), differences[:, 6].cos())
            return differences[:, :6].abs(), turns.abs(), differences[:, 7:].abs()

        self.check(("--loss", "box-place"), lambda _, codes: sum(part.mean() for part in errors(codes)))
        limited = "--loss", "box-place", "--box-parts", "centre,angle", "--objects", "1,3"
        self.check(limited, lambda _, codes: errors(codes)[0][[1, 3], :3].mean() + errors(codes)[1][[1, 3]].mean())

    def test_vanish_takes_every_box_on_an_object_and_invent_those_on_none(self):
        self.check(("--loss", "vanish", "--objects", "0"), lambda z, _: functional.logsigmoid(-z[[0, 4]]).sum())
        self.check(("--vanish", "truck"), lambda z, _: functional.logsigmoid(-z[3]).sum())
        # From above, with the car facing up, the pedestrian is a little ahead and to the right.
        self.check(("--loss", "vanish", "--aim", "0:0.5,0.4,0.6,0.5"), lambda z, _: functional.logsigmoid(-z[2]).sum())
        self.check(("--loss", "invent", "--target", "truck"), lambda z, _: functional.logsigmoid(z[5:, 2]).mean())

        def usual(z, _):
            return functional.logsigmoid(-z[[0, 1, 4], 0]).sum() / 2 + functional.logsigmoid(z[[2, 3, 5, 6], 0]).mean()

        self.check(("--classes", "car"), usual)

    def test_fates_are_counted_against_the_clean_boxes_and_the_usual_loss_lowers_map(self):
        def fates(*options):
            result = self.succeed("attack", *self.words, *options, "--out", self.project)
            return [result[f"final_detections_{fate}"] for fate in ("lost", "moved", "gained")], result

        truth, logits = true_boxes(), sure_logits([*LABELS, 0]) - torch.tensor([0, 0, 0, 0, 5.0])[:, None]
        boxes = torch.cat([truth, truth[:1] + 20 * torch.eye(9)[0]])
        _, self.words = self.detector(query_detector(boxes, logits, sway=1), card_of())
        strong = "--eps", "1", "--steps", 4, "--step-size", "0.25", "--no-random-start"
        self.assertEqual(fates("--loss", "box-place", "--box-parts", "centre", "--objects", 3, *strong)[0], [0, 1, 0])
        _, self.words = self.detector(query_detector(boxes, logits, sway=3), card_of())
        self.assertEqual(fates("--loss", "vanish", "--objects", "0,2", *strong)[0][::2], [2, 0])
        self.assertEqual(fates("--loss", "invent", "--classes", "car", *strong)[0][::2], [0, 1])
        result = fates(*strong)[1]
        self.assertLess(result["final_map"], 0.8 * min(result["clean_map"], result["noise_map"]))

    def test_a_frame_with_nothing_to_attack_still_counts(self):
        sweep = "sweep", *self.words[:4], "--loss", "box-class", "--steps", 1, "--eps", 0, "--out", self.project
        result = self.succeed(*sweep)
        self.assertEqual((result["curve"][0]["frames"], result["skipped_frames"]), (7, []))
        self.assertIn("nothing-to-attack", [warning["code"] for warning in result["warnings"]])
        self.succeed("export", self.project, "--results", self.folder / "results.json")
        scored = self.succeed("score", "--scene", self.root, "--results", self.folder / "results.json")
        self.assertEqual((scored["map"], scored["nds"]), (result["final_map"], result["final_nds"]))
