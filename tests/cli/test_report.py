"""What the terminal, a report and the CSV say of a run, on models whose answers are known."""

import csv
import json
import shutil
import signal
from pathlib import Path

import numpy as np
from PIL import Image

from tests.cli.pages import Page
from tests.cli.support import CAMERAS, MODELS, CommandTest
from tests.window import known_boxes

FIRST_COLUMNS = (
    "run,stage,step,loss,miou,changed_share,seconds,eps,step_size,seed,frame,device,peak_bytes,outcome,name,notes,"
    "accuracy,detections_lost,detections_gained,linf,l2,psnr,"
)


class WordsTest(CommandTest):
    def plain(self, model, colour=(128, 128, 128), name="plain"):
        """At this grey, the detector finds two cars in each view, and loses each whose half gets darker."""
        (scene := self.folder / name).mkdir(exist_ok=True)
        for camera in CAMERAS:
            Image.new("RGB", (64, 36), colour).save(scene / f"{camera}.png")
        return "--model", MODELS / f"{model}.pt2", "--scene", scene

    def labelled(self):
        """Six images of a and two of b, in batches of six. The model says a, and b once an image gets darker."""
        model = Path(shutil.copy(MODELS / "ranker.pt2", self.folder))
        card = {"cameras": [f"slot{index}" for index in range(6)], "output": {"classes": list("abcdefg")}}
        model.with_suffix(".json").write_text(json.dumps(card))
        for index, label in enumerate("aaaaaabb"):
            (folder := self.folder / "images" / label).mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (64, 36), (128, 128, 128)).save(folder / f"{index}.png")
        return "--model", model, "--scene", self.folder / "images", "--against", "truth"

    def say(self, command, *words):
        done = self.call(command, *words, "--out", self.project)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def fgsm(self, *words):
        return self.say("attack", *words, "--attack", "fgsm")

    def report(self, *words):
        self.succeed("export", self.project, "--report", self.folder / "r.html", *words)
        return Page(self.folder / "r.html")

    def rows(self, stage):
        self.succeed("export", self.project, "--csv", self.folder / "f.csv")
        with (self.folder / "f.csv").open(newline="", encoding="utf-8") as file:
            return [row for row in csv.DictReader(file) if row["stage"] == stage]

    def assert_cells(self, row, **cells):
        self.assertEqual({name: row.get(name) for name in cells}, cells)

    def store(self, event, path, value, run=1):
        self.sql(
            "UPDATE events SET json = json_set(json, ?, ?) WHERE json_extract(json, '$.event') = ? AND run_id = ?",
            path,
            value,
            event,
            run,
        )

    def store_split(self, split, run=1):
        self.sql("UPDATE runs SET spec = json_set(spec, '$.split', ?) WHERE id = ?", split, run)


class FindingTest(WordsTest):
    def test_a_detector_is_summed_up_by_its_boxes(self):
        summary = self.fgsm(*self.plain("detector"), "--views", "CAM_BACK").splitlines()[0]
        self.assertIn("2 of 12 boxes lost and 0 invented", summary)
        self.assertNotIn("changed", summary)
        self.assertIn("2 boxes lost", self.call("export", self.project, "--images", self.folder / "out").stdout)
        page = self.report()
        self.assertIn(
            "CAM_BACK (17% of all pixels) by at most 8/255 made the model lose 2 of its 12 boxes", page.finding
        )
        self.assertEqual(page.tables["By class"], [["Class", "Clean boxes", "Attacked boxes"], ["car", "12", "10"]])
        self.assertEqual(page.captions_from("Figures")[:3], ["Clean, back", "Attacked, back", "Changed, back"])
        self.assertEqual([caption.split(",")[0] for caption in page.captions_from("Figures")[3:]], ["CAM_BACK"] * 4)
        self.assertIn("not pictured: CAM_FRONT, CAM_FRONT_RIGHT, CAM_FRONT_LEFT, CAM_BACK_LEFT,", page.prose)

    def test_the_vanishing_class_and_the_objects_aimed_at_are_named(self):
        self.fgsm(*self.plain("detector"), "--vanish", "car", "--aim", "3:0,0,0.5,1")
        finding = self.report().finding
        self.assertRegex(finding, "lose 1 of its 12 boxes.* vanishing class was car: .* from 12 to 11")
        self.assertIn("aimed at CAM_BACK from 0% to 50% across", finding)
        self.assertIn("car (1 box) before, and nothing after", finding)

    def test_the_target_and_the_area_aimed_at_are_named(self):
        words = self.plain("segmenter", (130, 128, 0))
        picture = Image.open(front := words[-1] / "CAM_FRONT.png")
        picture.paste((0, 0, 255), (0, 0, 8, 18))
        picture.save(front)
        self.assertIn("the target class green", self.fgsm(*words, "--target", "green", "--aim", "0:0,0,0.5,0.5"))
        finding = self.report().finding
        self.assertRegex(finding, f"The target class was green: .* from 0 to {24 * 18}\\.")
        self.assertIn("red (75%), blue (25%) before, and green (75%), blue (25%) after", finding)

    def test_one_changed_cell_is_not_rounded_to_none(self):
        said = self.fgsm(*self.plain("segmenter", (130, 128, 0)), "--region", "CAM_BACK:0,0,1,1")
        self.assertIn("<0.1% of the prediction changed", said)

    def test_a_labelled_classifier_is_summed_up_by_its_accuracy(self):
        words = self.labelled()
        summary = self.fgsm(*words, "--views", "slot0,slot1,slot2").splitlines()[0]
        self.assertIn("accuracy 100% → 50%", summary)
        self.assertNotIn("mIoU", summary)
        page = self.report()
        self.assertIn("accuracy from 100% to 50%", page.finding)
        self.assertEqual(page.tables["Predictions"][4][:2], ["slot3 (not attacked)", "a"])

        self.fgsm(*words, "--frame", 1)
        page = self.report()
        self.assertEqual([row[:2] for row in page.tables["Predictions"][1:]], [["slot0", "b"], ["slot1", "b"]])
        self.assertEqual({caption.split(",")[0] for caption in page.of("figcaption")}, {"slot0", "slot1"})

    def test_an_overlay_is_no_white_box_search(self):
        np.save(overlay := self.folder / "dark.npy", np.full((3, 36, 64), -4 / 255))
        self.say("attack", *self.plain("detector"), "--overlay", overlay)
        page = self.report()
        self.assertRegex(page.finding, "Adding the overlay dark.npy, of at most 4/255, .* lose 12 of its 12")
        self.assertNotRegex(str(page.tables["Threat model"]), "White box|gradients|raise|L∞")
        self.assertNotIn("as the attack went on", page.prose)
        self.assertIn("--overlay dark.npy", page.of("pre")[0])
        self.assert_cells(self.rows("result")[0], attack="overlay", norm="", step_size="", overlay=str(overlay))

    def test_a_sweep_has_its_attacks_steps_and_every_eps(self):
        words = self.labelled()
        said = self.say("sweep", *words, "--eps", "1/255,8/255", "--steps", 5, "--step-size", "4/255")
        self.assertRegex(said, "accuracy 75% → 0%, at ε 8/255, in 2 frames")
        self.assertIn("Finished 2 frames at 2 values of eps", said)
        self.say("sweep", *words, "--attack", "fgsm")
        self.say("sweep", *words, "--attack", "fgsm", "--shard", "0/2")
        self.assertRegex(self.report().finding, "in 1 frame .*of shard 0/2")
        page = self.report("--run", 1)
        self.assertIn("accuracy on 8 images from 75% to 0%", page.finding)
        self.assertIn("at most 1/255 or 8/255", page.row("Threat model", "Bound"))
        self.assertIn("5 steps of 0.5/255 or 4/255", page.row("Threat model", "Search"))
        self.assertEqual(
            [row[:4] for row in page.tables["By class"][1:]], [["a", "6", "100%", "0%"], ["b", "2", "0%", "0%"]]
        )
        compared = [(row[0], row[2], row[-1]) for row in page.tables["Comparison"][1:]]
        self.assertIn("scored on the same 2 frames", page.prose)
        self.assertEqual(compared, [("1", "5", "75% → 75%"), ("1", "5", "75% → 0%"), ("2", "1", "75% → 0%")])

    def test_a_universal_perturbation_counts_steps_and_frames_apart(self):
        said = self.say("universal", *self.labelled(), "--steps", 3, "--held-out", 1)
        self.assertIn("Finished 3 steps and 1 held-out frame", said)
        page = self.report()
        self.assertIn("frame 0 alone, which is not one of the held-out frames", page.prose)
        self.assertNotIn("worst point, over", page.prose)

    def test_a_cancelled_run_says_so_in_its_finding(self):
        self.interrupt(2, *self.plain("segmenter", (255, 0, 0)), "--steps", 100000, stop=signal.SIGINT)
        page = self.report()
        taken = len(self.stored_steps())
        self.assertIn(f"only those so far: Cancelled after {taken} steps", page.of("p")[2])
        self.assertIn(f"So far it has taken {taken} steps", page.row("Threat model", "Search"))


class Boxes3dTest(WordsTest):
    def known(self, model):
        return "--model", self.folder / f"{model}.pt", "--scene", known_boxes.write_all(self.folder)

    def test_with_truth_the_finding_leads_with_map_and_nds(self):
        self.fgsm(*self.known("lidar"), "--loss", "vanish", "--classes", "truck", "--objects", "0,1")
        page = self.report()
        self.assertRegex(
            page.finding, r"mAP from 0\.30* to 0\.150* and its NDS from .* lose 1 of its 3 boxes, move 1 and invent 1"
        )
        self.assertIn("3 of the 10 classes have true boxes, and absent classes count as zero", page.finding)
        self.assertEqual(
            page.row("Threat model", "Goal"),
            "Make boxes vanish (the loss vanish), against the true boxes. "
            "Only the classes truck. Only the objects 0, 1",
        )
        rows = page.tables["By class"]
        self.assertEqual(rows[0], ["Class", "True boxes", "Clean boxes", "Kept", "Moved", "Lost", "Invented"])
        self.assertEqual(
            ["".join(row) for row in rows[1:5]], ["car111000", "truck110010", "bus110100", "pedestrian000001"]
        )
        (bus,) = (dict(zip(rows[5], row, strict=True)) for row in rows if row[:2] == ["bus", "attacked"])
        self.assert_cells(bus, AP="0.500", ATE="1.500", ASE="0.000", **{"AP 1 m": "0.000", "AP 2 m": "1.000"})
        self.assertEqual([row[1] for row in rows[6:]], ["clean", "attacked", "noise"] * 3)
        captions = page.captions_from("Figures")
        self.assertEqual(captions[:3], ["Clean", "Attacked", "Changed"])
        self.assertEqual(
            set(captions[3:15]), {f"{stage}, {view}" for stage in ("Clean", "Attacked") for view in CAMERAS}
        )
        self.assertIn("1 lost (\N{MULTIPLICATION SIGN})", page.of("span"))

    def test_without_truth_it_counts_boxes_and_names_those_aimed_at(self):
        model = self.known("ego")[:2]
        self.fgsm(*model, *self.plain("")[2:], "--aim", "0:0.4,0.3,0.47,0.45")
        page = self.report()
        self.assertIn("made the model lose 1 of its 3 boxes, move 1 and invent 1.", page.finding)
        self.assertIn("saw truck (1 box) before, and nothing after", page.finding)
        self.assertNotIn("mAP", page.prose)

    def test_the_history_is_part_of_the_threat_model_and_its_damage_is_followed(self):
        words = self.known("remembering")
        self.fgsm(*words, "--frame", 2)
        self.assertIn("Clean: 2 earlier frames", self.report().row("Threat model", "History"))
        self.say("sweep", *words, "--attack", "fgsm", "--history", "attacked", "--stop-after", 1)
        page = self.report()
        self.assertRegex(page.row("Threat model", "History"), "^Attacked: .* stops after 1 frame of each scene")
        # The bus is 1.5, 1.05 and 0.735 m off, and the truck never within 4 m.
        self.assertEqual(
            [row[1:3] for row in page.tables["After the attack"][1:]], [["0.300", "0.150"]] * 2 + [["0.300", "0.175"]]
        )
        self.assertIn("the damage lasts at least 2 frames", page.prose)


class ComparisonTest(WordsTest):
    def test_only_runs_on_the_same_model_and_frame_under_the_same_rules_are_compared(self):
        model = Path(shutil.copy(MODELS / "detector.pt2", self.folder))
        shutil.copy(MODELS / "detector.json", self.folder)
        words = "--model", model, *self.plain("detector")[2:]
        for _ in range(5):
            self.fgsm(*words)
        self.store("provenance", "$.model_sha256", "0" * 64, run=2)
        self.store("provenance", "$.rules", 99, run=3)
        self.store_split("train", run=4)
        self.sql("UPDATE runs SET spec = json_set(spec, '$.frame', 1) WHERE id = 5")
        self.fgsm(*self.plain("detector", name="elsewhere"))
        self.assertNotIn("Comparison", self.report("--run", 1).of("h2"))

        self.fgsm(*words, "--views", "CAM_BACK", "--loss", "margin")
        self.plain("detector", (200, 200, 200))  # Other pixels under the same names.
        self.fgsm(*words)
        page = self.report("--run", 1)
        compared = [(row[0], row[-2]) for row in page.tables["Comparison"]]
        self.assertEqual(compared, [("Run", "Boxes lost"), ("1", "12 of 12"), ("7", "2 of 12")])
        self.assertNotIn("This run beside", page.prose)  # A margin is not drawn over a cross-entropy.


class BasisTest(WordsTest):
    def test_what_a_run_has_stored_of_its_basis_is_shown(self):
        self.say("attack", "--views", "CAM_BACK", "--steps", 1)
        self.store_split("mini_val")
        self.store("provenance", "$.rules", 1)
        self.store("result", "$.prediction.figures.miou_classes", 5)
        self.sql(
            "UPDATE events SET json = json_set(json, '$.prediction.against_labels', json('true'))"
            " WHERE json_extract(json, '$.event') IN ('clean', 'result')"
        )
        note = {"code": "made-up", "message": "Axis 1 was taken for <b>classes</b>."}
        self.sql("INSERT INTO events (run_id, json, payload) VALUES (1, ?, x'')", json.dumps({"event": "note", **note}))
        page = self.report("--figures", self.folder / "f.json")
        self.assertIn("in a frame of the mini_val split, took the model's mIoU over 5 classes", page.finding)
        for part in ("against the labels", "each sample's worst point", note["message"]):
            self.assertIn(part, page.prose)
        self.assertNotIn("earlier rules", page.prose)
        self.assertIn("against the labels", page.row("Threat model", "Goal"))
        self.assert_cells(self.rows("result")[0], split="mini_val", against="truth", miou_classes="5", rules="1")
        (run,) = self.read_json(self.folder / "f.json")["runs"]
        self.assert_cells(run, split="mini_val", rules=1)
        self.assertIn(note, run["assumptions"])
        said = self.call("export", self.project, "--images", self.folder / "out").stdout
        self.assertRegex(said, "over 5 classes.* of the mini_val split. The loss of map is against the labels")

    def test_frames_without_labels_are_counted_apart(self):
        self.say("sweep", *self.labelled()[:4], "--attack", "fgsm")
        self.store_split("val")
        for count in ("labelled_frames", "frames_against_labels"):
            self.store("result", f"$.curve[0].clean.totals.{count}", 1)
        page = self.report()
        self.assertIn("in 2 frames (1 labelled) of the val split", page.finding)
        self.assertIn("against the labels in 1 frame and the clean prediction in the rest", page.prose)
        self.assert_cells(self.rows("all-clean")[0], frames="2", labelled_frames="1", against="mixed", split="val")

    def test_a_run_of_the_last_release_is_marked(self):
        shutil.copy(Path(__file__).parents[1] / "project" / "format-2.blindspot", self.project)
        page = self.report("--run", 1)
        for part in ("made under earlier rules", "against the clean prediction", "may give other figures"):
            self.assertIn(part, page.prose)
        self.assertNotIn("each sample's worst point", page.prose)
        self.assert_cells(self.rows("clean")[0], against="clean", rules="0", miou_classes="")

    def test_a_default_attack_on_labels_knows_its_basis(self):
        said = self.say("sweep", "--views", "CAM_BACK", "--steps", 1, "--frames", "0:2")
        self.assertRegex(
            said, r"over \d classes.* 2 frames \(all labelled\).* The loss of map is against the labels\.\n"
        )
        self.assertIn("each sample's worst point", self.report().prose)
        for stage in ("frame-clean", "frame-attacked", "frame-noise", "all-attacked"):
            row = self.rows(stage)[0]
            self.assert_cells(row, against="truth", rules="1")
            self.assertTrue(row["miou_classes"], stage)
        self.fgsm("--views", "CAM_BACK")
        self.succeed("export", self.project, "--figures", self.folder / "f.json")
        self.assertEqual([run["against"] for run in self.read_json(self.folder / "f.json")["runs"]], ["truth"] * 2)

    def test_a_check_makes_no_claim_about_probabilities(self):
        said = self.call("check", *self.inputs()).stdout
        self.assertIn("sound to attack", said)
        self.assertNotIn("returns no probabilities", said)


class CsvTest(WordsTest):
    def test_rows_say_what_made_them(self):
        words = self.plain("detector")
        self.fgsm(*words, "--region", "CAM_BACK:0,0,32,36", "--vanish", "car", "--aim", "3:0,0,0.5,1")
        self.say("attack", *words, "--attack", "apgd", "--norm", "l2", "--eps", 2, "--steps", 2, "--loss", "margin")
        self.say("attack", *words, "--patch", "--views", "CAM_FRONT", "--steps", 1, "--target", "bus")
        first, second, third = self.rows("result")
        self.assertTrue((self.folder / "f.csv").read_text().startswith(FIRST_COLUMNS))
        self.assert_cells(first, model="detector.pt2", scene=str(words[-1]), task="attack", attack="fgsm", norm="linf")
        self.assert_cells(first, loss_kind="detection", against="clean", vanish="car", aim="3:0,0,0.5,1", target="")
        self.assert_cells(first, selection="CAM_BACK:0,0,32,36", detections="11", detections_lost="1")
        self.assert_cells(second, attack="apgd", norm="l2", loss_kind="margin", steps="2", step_size="")
        self.assert_cells(third, attack="pgd", patch="1", norm="", against="target", target="bus")

    def test_names_from_a_card_stay_text(self):
        model = Path(shutil.copy(MODELS / "segmenter.pt2", self.folder))
        card = {"name": '=HYPERLINK("x"),\n1', "output": {"classes": ["red", "@green", "blue"]}}
        model.with_suffix(".json").write_text(json.dumps(card))
        self.fgsm("--model", model, *self.plain("segmenter")[2:], "--target", "@green")
        self.assert_cells(self.rows("result")[0], model="'" + card["name"], target="'@green")
