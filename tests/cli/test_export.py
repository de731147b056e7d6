import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from tests.cli.pages import Page
from tests.cli.support import CAMERAS, MODELS, PROGRAM, CommandTest, read_views

NAME = '=1+1 <script>alert(1)</script> "q" \'); DROP TABLE runs; -- $(touch sprung) `touch sprung` %1 é'
NOTES = "@SUM(A1)\nsecond, line <img src=x onerror=alert(1)> &amp;"
SECTIONS = (
    "Finding",
    "Figures",
    "Threat model",
    "Settings",
    "Predictions",
    "Views",
    "Loss and memory",
    "By class",
    "Warnings",
)


def poppler(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True).stdout


class ExportTest(CommandTest):
    def export(self, *words):
        return self.succeed("export", self.project, *words, cwd=self.folder)

    def shell(self, command):
        path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-c", command], cwd=self.folder, env=os.environ | {"PATH": path}, capture_output=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)


class ReportTest(ExportTest):
    def test_both_formats_hold_the_finding_first_and_every_section(self):
        self.succeed("attack", "--steps", 2, "--eps", "1/255", "--out", self.project)
        result = self.succeed("attack", "--steps", 3, "--region", "CAM_BACK:0,0,320,360", "--out", self.project)
        self.export("--report", "r.html", "--report", "r.PDF")
        page = Page(self.folder / "r.html")
        by_head = {title: [f"{title}: map", f"{title}: boxes"] for title in ("Predictions", "By class")}
        sections = [part for title in SECTIONS for part in by_head.get(title, [title])]
        self.assertEqual(
            [title for title in page.of("h2") if title != "Assumptions"],
            [*self.with_what_broke(sections, result), "Comparison", "Reproducing it"],
        )
        self.assertIn(f"{result['final_miou']:.3g}", page.of("p")[1])
        self.assertIn("CAM_BACK, 50% selected", page.of("figcaption"))
        pictured = [caption.split(",")[0] for caption in page.of("figcaption") if caption.startswith("CAM_")]
        self.assertEqual(pictured, ["CAM_BACK"] * 4)
        for tag, attributes in page.tags:
            self.assertNotIn("href", attributes)
            self.assertEqual(attributes.get("src", "").startswith("data:image/"), tag == "img")

        text = poppler("pdftotext", "-layout", self.folder / "r.PDF", "-")
        places = [text.index(f"{title}\n") for title in page.of("h2")]
        self.assertEqual(places, sorted(places))
        for part in (result["model_sha256"], "Synthetic", "pedestrian"):
            self.assertIn(part, text)
        self.assertNotRegex(text, r":\n+.*\n+\f")  # Above the footer, no line is parted from what it introduces.
        pictures = poppler("pdfimages", "-list", self.folder / "r.PDF").splitlines()[2:]
        close_ups = len(page.of("figcaption")) - len(page.captions_from("Figures"))
        self.assertEqual(len(pictures) - close_ups, 4 + 2 * 3 + 2)  # Views, two heads and scales: plots are vectors.

        for command in page.of("pre"):
            self.shell(command)
        self.assertEqual(self.delta(project=self.folder / "reproduced.blindspot"), self.delta())

    def test_every_kind_of_output_is_reported_with_no_model_and_no_scene(self):
        for name in ("classifier", "segmenter", "occupancy", "detector", "ranker", "probabilities"):
            with self.subTest(name):
                models = shutil.copytree(
                    MODELS,
                    self.folder / "models",
                    ignore=lambda _, files, kept=name: [f for f in files if not f.startswith(kept)],
                )
                size = {} if name in ("classifier", "probabilities") else {"height": 36, "width": 64}
                scene = self.scene(**size)
                result = self.succeed(
                    "attack", "--model", models / f"{name}.pt2", "--scene", scene, "--steps", 1, "--out", self.project
                )
                shutil.rmtree(models)
                shutil.rmtree(scene)
                self.export("--report", "r.html", "--report", "r.pdf", "--images", "out", "--screenshot", "s.png")
                page = Page(self.folder / "r.html")
                sections = self.with_what_broke(SECTIONS, result)
                self.assertEqual(page.of("h2")[: len(sections)], sections)
                for warning in result["warnings"]:
                    self.assertIn(warning["message"], " ".join(page.of("p")))

    @staticmethod
    def with_what_broke(sections, result):
        has_broken = any(each["fate"] not in ("kept", "not seen") for each in result.get("objects", []))
        return [sections[0], *["What broke"] * has_broken, *sections[1:]]

    def test_a_wrong_name_is_refused_before_anything_is_written(self):
        self.succeed("attack", *self.inputs(), "--steps", 1, "--out", self.project)
        for words, cause in (
            (("--report", "r.docx"), ".pdf or .html"),
            (("--plot", "loss:l.gif"), ".png or .pdf"),
            (("--plot", "l.png"), "loss, memory"),
            (("--figures", self.project), "is a project"),
            (("--run", 5), "no run 5"),
        ):
            self.assertIn(cause, self.refusal(2, "export", self.project, "--csv", "f.csv", *words, cwd=self.folder))
            self.assertFalse((self.folder / "f.csv").exists())


class FiguresTest(ExportTest):
    def test_csv_and_json_have_every_figure_in_full(self):
        runs = [
            self.succeed("attack", "--views", "CAM_FRONT", "--steps", steps, "--out", self.project) for steps in (2, 3)
        ]
        self.export("--csv", "f.csv", "--figures", "f.json")
        with (self.folder / "f.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual([row["head"] for row in rows], ["map", "boxes"] * (len(rows) // 2))
        stored = json.loads((self.folder / "f.json").read_text())["runs"]
        for number, (run, figures) in enumerate(zip(runs, stored, strict=True), 1):
            losses = [run["clean_loss"], *run["losses"], run["final_loss"], run["rounded_loss"]]
            losses.append(run["noise_loss"])
            self.assertEqual([float(row["loss"]) for row in rows if row["run"] == str(number)][::2], losses)
            parts = [figures["clean"], *figures["steps"], figures["result"], figures["rounded"], figures["noise"]]
            self.assertEqual([part["loss"] for part in parts], losses)
            self.assertEqual(len(figures["result"]["class_iou"]), 7)
            self.assertEqual(
                figures["provenance"][0]["model_sha256"], poppler("sha256sum", figures["spec"]["model"])[:64]
            )
            self.assertTrue(figures["memory"])

    def test_plots_are_png_or_vector_pdf(self):
        self.succeed("attack", *self.inputs(), "--out", self.project)
        self.export("--plot", "loss:l.pdf", "--plot", "memory:m.png")
        self.assertIn("Steps taken", poppler("pdftotext", self.folder / "l.pdf", "-"))
        self.assertEqual(poppler("pdfimages", "-list", self.folder / "l.pdf").splitlines()[2:], [])
        picture = np.asarray(Image.open(self.folder / "m.png").convert("RGB"))
        self.assertGreater((picture == (0x4C, 0x9B, 0xF0)).all(2).sum(), 500)
        self.assertIn("no sweep", self.refusal(2, "export", self.project, "--plot", f"sweep:{self.folder}/s.png"))

    def test_the_rounded_score_is_that_of_the_exported_images(self):
        import torch

        inputs = self.inputs()
        result, _ = self.attack(*inputs, "--eps", "2.7/255", "--step-size", "0.4/255")
        clean, attacked = read_views(inputs[-1]), read_views(self.folder / "images")
        self.assertEqual(np.abs(attacked - clean).max(), 2)
        model = torch.export.load(inputs[1]).module()
        before, after = (model(torch.tensor(views / 255, dtype=torch.float32)[None]) for views in (clean, attacked))
        expected = torch.nn.functional.cross_entropy(after, before.argmax(1)).item()
        self.assertAlmostEqual(result["rounded_loss"], expected, 5)
        self.assertNotAlmostEqual(result["final_loss"], expected, 4)


class UsersTextTest(ExportTest):
    def test_it_stays_text_everywhere(self):
        self.succeed("attack", *self.inputs(), "--steps", 1, "--name", NAME, "--notes", NOTES, "--out", self.project)
        command = self.export("--report", "r.html", "--report", "r.pdf", "--csv", "f.csv", "--figures", "f.json")[
            "command"
        ]
        page = Page(self.folder / "r.html")
        self.assertEqual(page.of("title") + page.of("h1"), [NAME, NAME])
        self.assertIn(NOTES, page.of("p"))
        self.assertFalse([tag for tag, attributes in page.tags if tag == "script" or "onerror" in attributes])
        self.assertIn(NOTES.splitlines()[1], poppler("pdftotext", self.folder / "r.pdf", "-"))
        with (self.folder / "f.csv").open(newline="", encoding="utf-8") as file:
            row = next(csv.DictReader(file))
        self.assertEqual((row["name"], row["notes"]), ("'" + NAME, "'" + NOTES))
        self.assertEqual(json.loads((self.folder / "f.json").read_bytes())["runs"][0]["name"], NAME)
        self.shell(command)
        self.assertFalse((self.folder / "sprung").exists())

    def test_the_command_repeats_the_run_whatever_it_holds(self):
        mask = np.zeros((36, 64), np.uint8)
        mask[3:20, 5:40:3] = 255
        Image.fromarray(mask).save(self.folder / "a:mask.png")
        words = (*self.inputs("segmenter.pt2", height=36, width=64), "--mask", f"front:{self.folder}/a:mask.png")
        words += ("--views", CAMERAS[3], "--region", "CAM_BACK_LEFT:1,2,3,4", "--aim", "0:0.1,0,0.7,0.333")
        words += (
            "--eps",
            0.0123456789,
            "--step-size",
            "0.3/255",
            "--steps",
            2,
            "--restarts",
            2,
            "--seed",
            2**62,
            "--budget",
            "999MB",
        )
        for name in (NAME, "--steps", "a\nb\x1b[0m\\"):
            _, delta = self.attack(*words, f"--name={name}")
            self.assertFalse(delta[0][:, mask == 0].any())
            self.assertTrue(delta[0].any())
            command = self.call("export", self.project, "--command").stdout
            self.assertTrue(command[:-1].isprintable())
            self.shell(command)
            again = self.folder / "reproduced.blindspot"
            self.assertEqual(self.delta(project=again), self.delta())
            self.succeed("export", again, "--figures", self.folder / "again.json")
            self.assertEqual(json.loads((self.folder / "again.json").read_bytes())["runs"][-1]["name"], name)
