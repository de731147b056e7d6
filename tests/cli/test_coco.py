"""Scenes with COCO annotations, and AP as pycocotools has it."""

import contextlib
import importlib.util
import io
import json
import random
import shutil

import torch
from PIL import Image

from tests.cli.detector_models import NAMES, SIZE, DetectorTest, annotations

CATEGORIES = {1: "person", 3: "car", 18: "dog", 44: "bottle", 90: "toothbrush"}
IMAGES, ANCHORS = 14, 130
# By seed: AP, AP50 and AP75 from pycocotools 2.0.11. Where that is installed, the test asks it again.
PYCOCOTOOLS = {
    0: (0.39087191024, 0.453860075857, 0.453225874966),
    1: (0.346666304996, 0.453324595786, 0.381013224562),
    2: (0.301277607765, 0.448626776277, 0.309172658337),
}


def seeded_case(seed):
    """Whole pixels and few scores make ties. Bottles are never true, and toothbrushes never found."""
    draw = random.Random(seed)

    def whole(least, most):
        return least + int(draw.random() * (most - least + 1))

    def anywhere():
        return [whole(0, 30), whole(0, 14), whole(4, 14), whole(4, 14)]

    sizes, truth, found = {}, [], []
    for image in sorted(range(1, IMAGES + 1), key=lambda _: draw.random()):
        scale = whole(1, 2)
        sizes[image] = scale * SIZE[0], scale * SIZE[1]
        objects = [(anywhere(), (0, 0, 1, 2, 4)[whole(0, 4)], draw.random() < 0.2) for _ in range(whole(0, 7))]
        objects += objects[: whole(0, 1)]
        truth += [(image, [*CATEGORIES][label], [scale * n for n in box], crowd) for box, label, crowd in objects]
        near = [([n + (whole(0, 4) == 0) for n in box], label) for box, label, _ in 2 * objects if label != 4]
        # One image has more people than the hundred that count.
        strays = [(anywhere(), 0 if image == 5 else whole(0, 3)) for _ in range(110 if image == 5 else whole(0, 9))]
        own = [(box, label, whole(-2, 3)) for box, label in near if draw.random() < 0.7]
        own += [(box, label, whole(-2, 1)) for box, label in strays]
        found += [(image, anchor, scale, *one) for anchor, one in enumerate(own)]
    return annotations(sizes, truth, CATEGORIES), found


def from_pycocotools(path, found):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    results = [
        {"image_id": image, "category_id": [*CATEGORIES][label], "bbox": [scale * n for n in box], "score": logit}
        for image, _, scale, box, label, logit in found
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(path)
        scorer = COCOeval(truth, truth.loadRes(results), "bbox")
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    return scorer.stats[:3].tolist()


class CocoTest(DetectorTest):
    def write_root(self, truth):
        """Each image's grey level is its id."""
        shutil.rmtree(root := self.folder / "coco", ignore_errors=True)
        for name in ("annotations", "val2017"):
            (root / name).mkdir(parents=True)
        for image in truth["images"]:
            grey = Image.new("RGB", (image["width"], image["height"]), (image["id"],) * 3)
            grey.save(root / "val2017" / image["file_name"])
        (path := root / "annotations/instances_val2017.json").write_text(json.dumps(truth))
        return root, path

    def recite(self, found, places=range(5), count=5, views=1, **output):
        """A model that looks its boxes up by the image's grey level. Its classes are at `places` among `count`."""
        logits, corners = torch.full((IMAGES + 1, ANCHORS, count), -20.0), torch.zeros(IMAGES + 1, ANCHORS, 4)
        for image, anchor, _, (left, top, width, height), label, logit in found:
            logits[image, anchor, places[label]] = logit
            corners[image, anchor] = torch.tensor([left, top, left + width, top + height])

        def look_up(_, x):
            level = 255 * x.mean((1, 2, 3))
            return logits[level.round().long()] + 0 * level[:, None, None], corners[level.round().long()]

        card = {"kind": "boxes", "code": "xyxy", "nms": 1, "max_boxes": 300, **output}
        return self.detector(look_up, card, views, resize=SIZE)[1]

    def assert_figures(self, figures, expected):
        for key, value in zip(("ap", "ap50", "ap75"), expected, strict=True):
            self.assertAlmostEqual(figures[key], value, delta=1e-9, msg=key)

    def test_ap_is_that_of_pycocotools_whatever_the_batch_and_the_threshold(self):
        for (seed, expected), views in zip(PYCOCOTOOLS.items(), (1, 3, 4), strict=True):
            with self.subTest(seed):
                truth, found = seeded_case(seed)
                root, path = self.write_root(truth)
                if importlib.util.find_spec("pycocotools"):
                    self.assert_figures(
                        dict(zip(("ap", "ap50", "ap75"), from_pycocotools(path, found), strict=True)), expected
                    )
                model = self.recite(found, views=views, classes=[*CATEGORIES.values()], threshold=0.3 * seed + 0.3)
                point = self.swept(*model, "--scene", root)
                for stage in ("clean", "attacked", "noise"):
                    self.assert_figures(point[stage], expected)

    def test_shards_merge_to_the_same_ap_and_other_boxes_are_another_scene(self):
        truth, found = seeded_case(0)
        root, path = self.write_root(truth)
        words = "sweep", *self.recite(found, classes=[*CATEGORIES.values()]), "--scene", root, "--eps", "0.1/255"
        for shard in (0, 1):
            self.succeed(*words, "--steps", 1, "--shard", f"{shard}/2", "--out", self.folder / str(shard))
        merged = self.succeed("merge", self.folder / "1", self.folder / "0", "--out", self.project)
        self.assert_figures(merged["curve"][0]["clean"], PYCOCOTOOLS[0])
        truth["annotations"][0]["bbox"][0] += 1
        path.write_text(json.dumps(truth))
        self.succeed(*words, "--steps", 1, "--shard", "1/2", "--out", self.folder / "moved")
        self.refusal(2, "merge", self.folder / "moved", self.folder / "0", "--out", self.folder / "mixed")

    def test_classes_go_by_cocos_ids_or_places_where_the_card_does_not_name_them(self):
        truth, found = seeded_case(0)
        root, _ = self.write_root(truth)
        ids, places = [*CATEGORIES], [0, 2, 16, 39, 79]
        for where, count, card in ((ids, 91, {}), (places, 80, {}), (places, 80, {"classes": [*map(str, range(80))]})):
            point = self.swept(*self.recite(found, where, count, **card), "--scene", root)
            self.assert_figures(point["clean"], PYCOCOTOOLS[0])
        for card, cause in (({}, "model's 5 classes"), ({"classes": list("abcde")}, "has boxes of 'person'")):
            self.assert_refused_unwritten((*self.recite(found, **card), "--scene", root), cause, "output.classes")

    def test_each_layout_and_each_way_of_saving_gives_the_same_ap(self):
        truth, found = seeded_case(0)
        root, path = self.write_root(truth)
        model = self.recite(found, classes=["Person", "car", "dog", "bottle", "tooth_brush"])

        def check(scene):
            self.assert_figures(self.swept(*model, "--scene", scene)["clean"], PYCOCOTOOLS[0])

        for other in ("instances_train2017", "captions_val2017"):
            path.with_stem(other).write_text('{"images": [{"file_name": "cut short')
        for scene in (root, path, root / "val2017"):
            check(scene)
        shutil.rmtree(path.parent)
        for image in truth["images"]:  # Annotated at twice the size, on Windows.
            image.update(
                file_name="C:\\set\\" + image["file_name"], width=2 * image["width"], height=2 * image["height"]
            )
        for box in truth["annotations"]:
            box.update(bbox=[2.0 * n for n in box["bbox"]], iscrowd=bool(box["iscrowd"]))
        text = json.dumps(truth, indent=1).replace("\n", "\r\n")
        (root / "val2017/_annotations.coco.json").write_text(text, encoding="utf-8-sig")
        check(root / "val2017")

    def test_what_is_left_out_is_said(self):
        truth, found = seeded_case(0)
        root, _ = self.write_root(truth)
        (root / "val2017/98.png").rename(root / "val2017/other.png")
        model = self.recite(found, classes=[*NAMES, "bottle", "comb"])
        done = self.call("sweep", *model, "--scene", root, "--eps", 0, "--steps", 1, "--out", self.project)
        for words in ("not there, and so left out: 1 image ('98.png')", "('other.png')", "boxes of 'toothbrush'"):
            self.assertIn(words, done.stdout + done.stderr)

    def test_a_bad_file_is_refused_with_its_cause(self):
        truth, found = seeded_case(0)
        root, path = self.write_root(truth)
        words = *self.recite(found, classes=[*CATEGORIES.values()]), "--scene", root
        text = json.dumps(truth)

        def changed(name, **values):
            return json.dumps({**truth, name: [{**entry, **values} for entry in truth[name]]}).encode()

        for contents, cause in (
            (text[:-9].encode(), "cut short"),
            (text.replace("]", "}", 1).encode(), "not JSON at byte"),
            (text.encode("utf-16"), "UTF-16"),
            (changed("annotations", bbox=[1, 2, 3]), "entry 1 of 'annotations' has a 'bbox' that is not 4 numbers"),
            (changed("annotations", bbox=[1, 2, float("nan"), 4]), "has no 'bbox'"),
            (changed("annotations", category_id=7), "category_id 7, which no category has"),
            (changed("images", id=1), "two images have the id 1"),
            (changed("images", file_name="lost.png"), "none is there"),
            (changed("images", width=32, height=48), "its boxes are for one of 32x48"),
        ):
            with self.subTest(cause):
                path.write_bytes(contents)
                self.assert_refused_unwritten(words, cause)
