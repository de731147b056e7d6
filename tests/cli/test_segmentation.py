"""Segmentation data sets as people save them, scored against a confusion matrix in NumPy."""

import json

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from tests.cli.head_models import HeadTest
from tests.cli.own_models import Net

SIZES = (40, 64), (36, 50), (44, 44)
RESIZE = {"resize": [24, 32]}
LABEL_IDS = np.array([7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33] + [3] * 237, np.uint8)


def grey(labels):
    return Image.fromarray(labels)


def palette(labels):
    image = Image.frombytes("P", labels.shape[::-1], labels.tobytes())
    image.putpalette(np.random.default_rng(0).integers(0, 256, 768, np.uint8).tobytes())
    return image


def palette_of_greys(labels):
    greys, indices = np.unique(labels, return_inverse=True)
    image = Image.frombytes("P", labels.shape[::-1], indices.astype(np.uint8).tobytes())
    image.putpalette(greys.repeat(3).tobytes())
    return image


def wide(labels):
    return Image.fromarray(np.where(labels == 255, 65535, labels.astype(np.uint16)).astype(np.uint16))


def label_ids(labels):
    return grey(LABEL_IDS[labels])


# Where an image and its labels go, and how the labels are saved.
LAYOUTS = {
    "labels": ("images/{}.png", "labels/{}.png", grey),
    "masks in another case": ("Images/{}.PNG", "MASKS/{}_Mask.png", palette),
    "16 bits": ("images/val/{}.png", "annotations/val/{}.png", wide),
    "16-bit TIFF": ("img/img_{}.png", "mask/mask_{}.tif", wide),
    "optimised": ("val/images/{}.png", "val/labels/{}.png", palette_of_greys),
    "grey saved as colour": ("images/{}.bmp", "labels/{}.png", lambda labels: grey(labels).convert("RGBA")),
    "Cityscapes": (
        "leftImg8bit/val/ulm/ulm_{}_leftImg8bit.png",
        "gtFine/val/ulm/ulm_{}_gtFine_labelIds.png",
        label_ids,
    ),
    "Cityscapes as unpacked": (
        "leftImg8bit_trainvaltest/leftImg8bit/val/ulm/{}_leftImg8bit.png",
        "gtFine_trainvaltest/gtFine/val/ulm/{}_gtFine_labelTrainIds.png",
        grey,
    ),
    "VOC": ("VOCdevkit/VOC2012/JPEGImages/{}.png", "VOCdevkit/VOC2012/SegmentationClass/{}.png", palette),
    "BDD100K": ("bdd100k/images/10k/val/{}.png", "bdd100k/labels/sem_seg/masks/val/{}.png", grey),
    "BDD100K of 2018": ("seg/images/val/{}.png", "seg/labels/val/{}_train_id.png", grey),
}


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def scores(pairs, classes=19):
    """As Cityscapes' scorer has them, from pairs of true and predicted classes."""
    matrix = sum(
        np.bincount(true[true != 255].astype(int) * 20 + said[true != 255], minlength=400) for true, said in pairs
    )
    matrix = matrix.reshape(20, 20)
    right, either = matrix.diagonal()[:classes], (matrix.sum(0) + matrix.sum(1) - matrix.diagonal())[:classes]
    return {"miou": np.mean(right[either > 0] / either[either > 0]), "accuracy": right.sum() / matrix.sum()}


class SegmentationTest(HeadTest):
    def setUp(self):
        super().setUp()
        self.net = nn.Conv2d(3, 20, 3, 2, 1).requires_grad_(False)
        self.net.bias.copy_(-self.net.weight.sum((1, 2, 3)) / 2)
        self.words = "--model", self.export(self.net, torch.rand(1, 3, 24, 32), card={"input": RESIZE})
        rng = np.random.default_rng(0)
        self.images = [rng.integers(0, 256, (*size, 3), np.uint8) for size in SIZES]
        self.labels = []
        for image in self.images:
            labels = np.where(rng.random(image.shape[:2]) < 0.3, rng.integers(0, 20, image.shape[:2]), self.said(image))
            self.labels.append(np.where(labels == 19, 255, labels).astype(np.uint8))

    def logits(self, image):
        pixels = torch.tensor(image).permute(2, 0, 1)[None] / 255
        return self.net(functional.interpolate(pixels, RESIZE["resize"], mode="bilinear"))

    def said(self, image):
        return functional.interpolate(self.logits(image), image.shape[:2], mode="bilinear")[0].argmax(0).numpy()

    def write(self, layout="labels"):
        root, (image_at, labels_at, form) = self.folder / layout, LAYOUTS[layout]
        for place, (image, labels) in enumerate(zip(self.images, self.labels, strict=True)):
            save(Image.fromarray(image), root / image_at.format(f"00{place}"))
            save(form(labels), root / labels_at.format(f"00{place}"))
        return root

    def sweep(self, root, *words):
        return self.succeed("sweep", *self.words, "--scene", root, "--steps", 1, *words, "--out", self.project)

    def assert_scores(self, result, expected, prefix="clean_"):
        for key, value in expected.items():
            self.assertAlmostEqual(result[prefix + key], value, 9, key)

    def expected(self, count=3):
        return scores(zip(self.labels[:count], map(self.said, self.images), strict=False))

    def test_every_layout_and_kind_of_file_gives_the_same_figures(self):
        self.recard(self.words, {"input": RESIZE, "output": {"classes": [*"abcdefghijklmnopqrs", "void"]}})
        for layout, (image_at, labels_at, _) in LAYOUTS.items():
            with self.subTest(layout):
                root = self.write(layout)
                for place in (image_at, labels_at):
                    for stray in ("Thumbs.db", "._000.png", "notes.txt"):
                        (root / place).with_name(stray).write_text("stray")
                save(Image.new("RGB", (4, 4), "red"), (root / labels_at).with_name("ulm_000_gtFine_color.png"))
                result = self.sweep(root)
                self.assertEqual((result["labelled_frames"], result["skipped_frames"]), (3, []))
                self.assert_scores(result, self.expected())

    def test_cityscapes_needs_no_card_for_its_classes_and_the_exported_image_has_the_figures(self):
        root = self.write("Cityscapes")
        for device in ("cuda:0", "cpu"):
            result, _ = self.attack(*self.words, "--scene", root, "--frame", 1, "--device", device)
            attacked = np.asarray(Image.open(self.folder / "images" / "image.png"))
            self.assert_scores(result, scores([(self.labels[1], self.said(attacked))]), "rounded_")
        self.assertLess(result["rounded_miou"], result["noise_miou"] - 0.05)
        cells = functional.interpolate(
            torch.from_numpy(self.labels[1])[None, None].float(), (12, 16), mode="nearest-exact"
        )
        loss = functional.cross_entropy(self.logits(self.images[1]), cells[0].long(), ignore_index=255)
        self.assertAlmostEqual(result["clean_loss"], loss.item(), 5)

    def test_val_is_the_default_split_and_missing_labels_are_counted_and_named(self):
        root = self.write("Cityscapes")
        save(Image.fromarray(self.images[0]), root / "leftImg8bit/train/jena/jena_1_leftImg8bit.png")
        (root / "gtFine/val/ulm/ulm_002_gtFine_labelIds.png").unlink()
        result = self.sweep(root)
        self.assertEqual((result["split"], len(result["frames"]), result["labelled_frames"]), ("val", 3, 2))
        self.assert_scores(result, self.expected(2))
        (note,) = self.succeed("scene", "--scene", root)["notes"]
        for part in ("2 images", "jena_1_leftImg8bit.png", "ulm_002_leftImg8bit.png"):
            self.assertIn(part, note)
        self.assertEqual(len(self.sweep(root, "--split", "all")["frames"]), 4)

    def test_vocs_lists_choose_the_images(self):
        root = self.write("VOC") / "VOCdevkit/VOC2012"
        save(Image.fromarray(self.images[0]), root / "JPEGImages/for-detection.png")
        (lists := root / "ImageSets/Segmentation").mkdir(parents=True)
        (lists / "val.txt").write_bytes(b"\xef\xbb\xbf000\r\n\r\n001 \r\n")
        (lists / "train.txt").write_text("002\n")
        self.assertEqual(self.succeed("scene", "--scene", root)["splits"], {"train": 1, "val": 2})
        self.recard(self.words, {"input": RESIZE, "output": {"ignored_label": 19}})
        self.assert_scores(self.sweep(root), self.expected(2))

    def test_a_batch_of_images_of_different_sizes_scores_as_they_do_alone(self):
        card = {"cameras": ["a", "b"], "input": RESIZE}
        self.words = "--model", self.export(self.net, torch.rand(2, 3, 24, 32), card=card)
        self.assert_scores(self.sweep(self.write("Cityscapes")), self.expected())

    def test_labels_at_the_outputs_size_are_scored_there_and_others_are_refused(self):
        self.labels = [labels[:12, :16] for labels in self.labels]
        pairs = zip(self.labels, (self.logits(image)[0].argmax(0).numpy() for image in self.images), strict=True)
        self.assert_scores(self.sweep(self.write("Cityscapes")), scores(pairs))
        self.labels = [labels[:6, :8] for labels in self.labels]
        words = *self.words, "--scene", self.write()
        self.assert_refused_unwritten(words, "8x6", "64x40", "[1, 20, 12, 16]", '{"input": {"resize": [12, 16]}}')
        self.assertEqual(self.clean(*words, "--against", "clean")["warnings"][0]["code"], "labels-unused")

    def test_only_what_the_card_does_not_crop_is_scored(self):
        card = {"input": {"crop": [10, 6, 20, 30], "pad_to": [24, 32]}}
        self.recard(self.words, card)
        pixels = functional.pad(torch.from_numpy(self.images[0][10:30, 6:36]).permute(2, 0, 1) / 255, (0, 2, 0, 4))
        said = functional.interpolate(self.net(pixels[None]), (24, 32), mode="bilinear")[0].argmax(0).numpy()
        expected = scores([(self.labels[0][10:30, 6:36], said[:20, :30])])
        self.assert_scores(self.clean(*self.words, "--scene", self.write("Cityscapes")), expected)

    def test_label_ids_under_other_names_are_refused_with_the_card_that_reads_them(self):
        expected = self.expected()
        self.labels = [LABEL_IDS[labels] for labels in self.labels]
        offer = {"output": {"label_map": "cityscapes"}}
        self.assert_refused_unwritten((*self.words, "--scene", self.write()), "[1, 20, 12, 16]", json.dumps(offer))
        self.recard(self.words, {"input": RESIZE, **offer})
        self.assert_scores(self.sweep(self.write()), expected)

    def test_labels_that_cannot_be_read_are_named(self):
        root = self.write()
        save(palette(self.labels[1]).convert("RGB"), root / "labels/001.png")
        (root / "labels/002.png").unlink()
        save(grey(self.labels[2]), root / "labels/002.jpg")
        first, second = (frame["error"] for frame in self.sweep(root)["skipped_frames"])
        self.assertRegex(first, "001.png' are in colours")
        self.assertRegex(second, "002.jpg' are a JPEG")

    def test_labels_stop_no_head_that_does_not_need_them(self):
        root = self.write()
        (root / "labels/000.png").write_text("damaged")
        self.assert_refused_unwritten((*self.words, "--scene", root), "000.png", '"label_map": "none"')
        for output in ({"label_map": "none"}, {"kind": "features"}):
            self.recard(self.words, {"input": RESIZE, "output": output})
            self.assertEqual(len(self.sweep(root)["frames"]), 3)

    def test_nothing_is_exported_among_the_images(self):
        root = self.write("Cityscapes")
        self.clean(*self.words, "--scene", root)
        among = root / "leftImg8bit/val/ulm"
        self.assertIn("part of the run's scene", self.refusal(2, "export", self.project, "--images", among))

    def test_black_and_white_masks_score_a_model_of_one_logit(self):
        one = Net(lambda net, x: self.net(x)[:, :1])
        one.net = self.net
        self.words = "--model", self.export(one, torch.rand(1, 3, 24, 32), card={"input": RESIZE})
        truths = [labels < 9 for labels in self.labels]
        both = either = 0
        for image, truth in zip(self.images, truths, strict=True):
            said = functional.interpolate(self.logits(image), truth.shape, mode="bilinear")[0, 0].numpy() > 0
            both, either = both + (said & truth).sum(), either + (said | truth).sum()
        for form in (
            lambda truth: truth,
            lambda truth: truth.astype(np.uint8),
            lambda truth: truth * np.uint8(255),
            lambda truth: truth * np.uint16(65535),
        ):
            self.labels = [form(truth) for truth in truths]
            self.assertAlmostEqual(self.sweep(self.write())["clean_iou"], both / either)

    def test_white_is_the_class_however_rare_and_whatever_the_outputs_size(self):
        def bright(net, x):
            return functional.avg_pool2d(x[:, :1], 2) - 0.5

        self.words = "--model", self.export(Net(bright), torch.rand(1, 3, 24, 32))
        for place in range(40):
            mask = np.zeros((24, 32), np.uint8)
            mask[:, :16] = 255 * (place == 7)
            for folder in ("images", "masks"):
                save(grey(mask), self.folder / "rare" / folder / f"{place}.png")
        result = self.sweep(self.folder / "rare", "--frames", "6:8")
        self.assertEqual([frame["clean"]["iou"] for frame in result["frames"]], [1, 1])
        self.assertEqual(result["frames"][1]["clean"]["miou"], 1)

        mask[:, :8] = 255
        save(Image.open(self.folder / "rare/images/7.png"), self.folder / "lone/CAM_FRONT.png")
        save(grey(mask), self.folder / "lone/labels.png")
        self.recard(self.words, {"cameras": ["CAM_FRONT"]})
        self.assertEqual(self.clean(*self.words, "--scene", self.folder / "lone")["clean_iou"], 0.5)

    def test_a_label_map_sees_the_files_own_values(self):
        self.labels = [(labels < 9) * np.uint8(255) for labels in self.labels]
        self.assert_refused_unwritten((*self.words, "--scene", self.write()), "black and white", "label_map")
        self.recard(self.words, {"input": RESIZE, "output": {"label_map": [3, *[-1] * 254, 5]}})
        pairs = zip((np.where(labels, 5, 3) for labels in self.labels), map(self.said, self.images), strict=True)
        self.assertAlmostEqual(self.sweep(self.write())["clean_accuracy"], scores(pairs)["accuracy"])
        self.recard(self.words, {"input": RESIZE, "output": {"label_map": [-1, 0, 1], "ignored_label": 0}})
        self.assert_refused_unwritten((*self.words, "--scene", self.write()), "a label or a class")

    def test_a_value_that_is_no_class_ends_a_sweep_in_any_frame(self):
        self.labels[2][0, 0] = 20
        message = self.refusal(2, "sweep", *self.words, "--scene", self.write(), "--steps", 1, "--out", self.project)
        self.assertIn("Frame 2, images/002.png: The labels have the value 20", message)

    def test_images_that_name_cameras_go_to_those(self):
        self.recard(self.words, {"cameras": ["CAM_FRONT", "CAM_FRONT_LEFT", "CAM_BACK"]})
        for form in ("{1}/{0}.png", "{1}_{0}.png", "{0}/{1}.png"):
            root = self.folder / str(form.index("0")) / str(len(form.split("/")))
            for camera in ("CAM_BACK", "CAM_FRONT", "CAM_FRONT_LEFT", "CAM_BACK_LEFT"):
                for name in (form.format(camera, frame) for frame in (9, 10)):
                    save(Image.fromarray(self.images[0]), root / "images" / name)
                    save(grey(self.labels[0]), root / "labels" / name)
            found = self.succeed("scene", *self.words, "--scene", root, "--frame", 1)
            self.assertEqual(found["frame_count"], 2)
            for camera in found["frame"]["cameras"]:
                self.assertEqual(camera["image"], str(root / "images" / form.format(camera["name"], 10)))
            (root / "images" / form.format("CAM_BACK", 9)).unlink()
            self.assertIn("0 images for CAM_BACK", self.refusal(2, "scene", *self.words, "--scene", root))

    def test_other_labels_under_the_same_names_stop_a_replay(self):
        root = self.write()
        self.sweep(root)
        self.succeed("replay", self.project, "--verify")
        save(grey(self.labels[1] * 0), root / "labels/001.png")
        self.assertIn("other pixels or labels", self.call("replay", self.project, "--verify").stderr)
