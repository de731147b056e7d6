"""Folders of images as data sets lay them out: which files are frames, and which classes they have."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from tests.cli.support import CAMERAS, MODELS, CommandTest

RANDOM = np.random.default_rng(0)
REGIONS = np.arange(24)[:, None] // 8 + np.arange(32) // 16
TWELVE = [str(number) for number in range(12)]


def photo(*size):
    return Image.fromarray(RANDOM.integers(0, 256, (*(size or REGIONS.shape), 3), np.uint8))


PHOTO, GREY = photo(), photo().convert("L")
IDS = Image.fromarray(REGIONS.astype("u1"))
COLOURS = Image.fromarray(np.asarray(PHOTO)[0][REGIONS])
PALETTE = COLOURS.quantize()
DEPTH = Image.fromarray(RANDOM.integers(0, 65536, REGIONS.shape, np.uint16))


class FolderTest(CommandTest):
    def lay_out(self, images, **card):
        """The words that describe a new scene of these images to a model with this card."""
        root = Path(tempfile.mkdtemp(dir=self.folder))
        for name, image in images.items():
            (path := root / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(path)
        (root / "m.pt2").symlink_to(MODELS / "rig-1.pt2")
        (root / "m.json").write_text(json.dumps(card))
        return "scene", "--scene", root / "set", "--model", root / "m.pt2"

    def frames(self, words):
        first = self.succeed(*words)
        others = (self.succeed(*words, "--frame", index) for index in range(1, first["frame_count"]))
        return [found["frame"] for found in (first, *others)], " ".join(first["notes"])


class ClassesTest(FolderTest):
    def folders(self, names, classes=None):
        images = {f"{name}/{place}.png": PHOTO for place, name in enumerate(names)}
        return self.lay_out(images, output={"classes": classes} if classes else {})

    def classes(self, names, classes=None):
        frames, _ = self.frames(self.folders(names, classes))
        found = {frame["name"].split("/")[0]: frame["has"].get("view_classes", [None])[0] for frame in frames}
        return [found[name] for name in names]

    def test_two_orders_are_refused_and_each_offered_card_gives_its_order(self):
        for names in (TWELVE, TWELVE[1:11], ["0", "2", "10"], ["class2", "class10"], ["ant", 'Dog "x"']):
            with self.subTest(names):
                message = self.refusal(2, *self.folders(names))
                cards = [json.loads(card)["output"]["classes"] for card in re.findall(r'{"output".*?}}', message)]
                self.assertEqual(cards, [names, sorted(names)])
        for order in (TWELVE, sorted(TWELVE)):
            self.assertEqual(self.classes(["2", "10"], order), [order.index("2"), order.index("10")])
        self.assertIn("two orders", self.refusal(2, *self.folders(TWELVE, list("abcdefghijkl"))))

    def test_orders_that_agree_need_no_card(self):
        for names in (["0", "1"], ["08", "09", "10"], ["NORMAL", "NO_DR"], ["a_b", "ab"], ["bus", "camera", "train"]):
            with self.subTest(names):
                self.assertEqual(self.classes(names), list(range(len(names))))

    def test_a_card_names_folders_as_data_sets_spell_them(self):
        synsets = ["n01440764 tench, Tinca tinca", "n02012849 crane", "n03126707 crane", "hen, n01514859"]
        for names, classes, expected in (
            (["002", "010"], TWELVE, [2, 10]),
            (["A", "a", "B"], ["a", "b", "A"], [2, 0, 1]),
            (["-1", "1"], ["1", "-1"], [1, 0]),
            (["n03126707", "n01514859", "tench", "crane"], synsets, [2, 3, 0, None]),
            (["001.Sooty_Albatross", "n02085620-Chihuahua"], ["chihuahua", "sooty albatross"], [1, 0]),
            (["n01440764", "n01443537"], ["tench", "goldfish"], [0, 1]),
            (["0", "3"], list("abcde"), [0, 3]),
            (["cam0", "cam1"], ["cam1", "cam0"], [1, 0]),
        ):
            with self.subTest(names):
                self.assertEqual(self.classes(names, classes), expected)

    def test_folders_that_cannot_be_matched_give_no_labels(self):
        for names, classes in (
            (["cats", "dogs"], ["dog", "cat"]),
            (["n01440764", "n02102040"], ["tench", "goldfish", "springer"]),
            (["1", "2"], list("abc")),
            (["0", "2"], list("abcdefghijkl")),
            (["cam0", "cam1"], None),
            (["ring_front_center", "ring_front_left", "ring_rear_left"], None),
            (["image_02", "image_03"], None),
            (["scene-0061", "scene-0103"], None),
            (["train2017", "val2017"], None),
            (["train", "val"], ["bus", "train"]),
        ):
            with self.subTest(names):
                self.assertEqual(self.classes(names, classes), [None] * len(names))
        frames, notes = self.frames(self.lay_out({"left/1.png": PHOTO, "right/1.png": PHOTO}))
        self.assertEqual([set(frame["has"]) for frame in frames], [{"images"}] * 2)
        self.assertIn("named like cameras", notes)


class LabelMapsTest(FolderTest):
    def assert_frames(self, photos, maps, **card):
        frames, notes = self.frames(self.lay_out(photos | maps, **card))
        shown = [camera["image"].split("/set/")[1] for frame in frames for camera in frame["cameras"]]
        self.assertCountEqual(shown, photos)
        counted = re.search(r"label maps: (\d+) image", notes)
        self.assertEqual(int(counted[1]) if counted else 0, len(maps), notes)
        return frames

    def test_maps_in_the_photographs_folder_are_left_out(self):
        city = "ulm_000000_000019"
        for name, maps in (
            ("x.jpg", {"x.png": PALETTE}),
            ("x.jpg", {"x.png": IDS.resize((16, 12), 0), "x.tif": DEPTH}),
            ("x.png", {"x_mask.jpg": IDS, "x-depth.png": PHOTO, "x_L.png": COLOURS, "labels.png": IDS}),
            ("x.jpg", {"x_seg.png": COLOURS, "x_parts_1.png": COLOURS, "x/instance_000_x.png": IDS}),
            (f"{city}_leftImg8bit.png", {f"{city}_gtFine_labelIds.png": IDS, f"{city}_gtFine_color.png": COLOURS}),
            ("rgb_00045.jpg", {"sync_depth_00045.png": DEPTH}),
            ("7_sat.jpg", {"7_mask.png": COLOURS, "7_disp.tif": DEPTH.convert("F")}),
        ):
            with self.subTest(name=name, maps=list(maps)):
                self.assert_frames({name: PHOTO}, maps)
        self.assert_frames({"scan.tif": DEPTH}, {"scan.png": IDS})
        frames = self.assert_frames({"cat/1.jpg": PHOTO, "dog/1.jpg": PHOTO}, {"cat/1.png": IDS, "dog/1.png": IDS})
        self.assertEqual([frame["has"]["view_classes"] for frame in frames], [[0], [1]])

    def test_folders_of_maps_are_left_out_and_are_no_classes(self):
        for name, maps in (
            ("JPEGImages/x.jpg", {"SegmentationObject/x.png": PALETTE}),
            ("rgb/x.jpg", {"masks/x.jpg": GREY, "normal/x.png": PHOTO, "roads/x.png": IDS}),
            ("val/x.png", {"valannot/x.png": IDS}),
            ("rgb/1.031.png", {"depth/1.047.png": DEPTH}),
            ("x.jpg", {"mask/x.png": IDS, "depth/x.png": GREY}),
        ):
            with self.subTest(name):
                self.assertEqual(set(self.assert_frames({name: PHOTO}, maps)[0]["has"]), {"images"})
        only = self.lay_out({"images/val/x.jpg": PHOTO, "masks/x.png": IDS})
        self.assertIn("only label maps", self.refusal(2, *only))

    def test_no_camera_is_given_a_map(self):
        def each(pattern, image):
            return {pattern.format(camera): image for camera in CAMERAS}

        self.assert_frames(each("{}.jpg", PHOTO), each("{}.png", IDS))
        (frame,), _ = self.frames(self.lay_out(each("images/{}.jpg", PHOTO) | each("masks/{}.png", IDS)))
        self.assertEqual(
            [camera["image"].split("/set/")[1] for camera in frame["cameras"]], list(each("images/{}.jpg", 0))
        )
        self.assertIn("view_labels", frame["has"])
        self.assert_frames(each("{}/1.jpg", PHOTO), each("{}/1.png", IDS) | each("{}/2_depth.png", DEPTH))
        rig = each("{}.jpg", PHOTO) | {"CAM_BACK_mask.png": IDS}
        del rig["CAM_BACK.jpg"]
        self.assertIn("only the label map 'CAM_BACK_mask.png'", self.refusal(2, *self.lay_out(rig)))

    def test_photographs_stay(self):
        for photos in (
            {"1.jpg": PHOTO, "1.png": PHOTO, "1_crop.png": PHOTO, "ski_mask.png": PHOTO, "chart.png": COLOURS},
            {"1.jpg": photo(32, 8), "1.png": GREY},
            {"mask/1.jpg": PHOTO, "face/1.jpg": PHOTO, "with_mask/1.jpg": PHOTO},
            {"normal/1.png": GREY, "tumour/1.png": PHOTO},
            {"0/label_0.png": IDS, "1/label_1.png": IDS},
            {"seg_1/a.png": PHOTO, "seg_2/a.png": PHOTO},
        ):
            with self.subTest(list(photos)):
                self.assert_frames(photos, {})
        self.assert_frames({"rgb.png": PHOTO, "depth.png": DEPTH}, {}, cameras=["rgb", "depth"])
        self.assert_frames({"left.png": PHOTO, "left_heat.png": DEPTH}, {}, cameras=["left", "left_heat"])

    def test_a_photograph_among_many_maps_stays(self):
        images = {f"{n}.jpg": PHOTO for n in range(40)} | {f"{n}.png": IDS if n else PHOTO for n in range(40)}
        self.assertEqual(self.succeed(*self.lay_out(images))["frame_count"], 41)

    def test_doubt_is_refused_and_a_card_settles_it(self):
        self.assertIn("or a label map of 'x.jpg'", self.refusal(2, *self.lay_out({"x.jpg": PHOTO, "x.png": GREY})))
        images = {"aerial/1.jpg": PHOTO, "roads/1.png": IDS}
        self.assertIn("may be a class, or hold the label maps", self.refusal(2, *self.lay_out(images)))
        self.assert_frames(images, {}, output={"classes": ["aerial", "roads"]})

    def test_photographs_that_are_no_frames_are_named(self):
        for names, note in (
            (["a/1.png", "b/1.png", "cover.png"], "outside the scene's folders: 1 image ('cover.png')"),
            (["1.png", "2.png", "more/3.png"], "in subfolders: 1 image ('more/3.png')"),
            (["test/1.png", "test/2.png", "train/cat/1.png"], "two folders down, as in 'train/cat'"),
        ):
            frames, notes = self.frames(self.lay_out(dict.fromkeys(names, PHOTO)))
            self.assertEqual(len(frames), 2)
            self.assertIn(note, notes)
