import json
import os
import shutil
import zipfile

from tests.cli.support import MODELS, CommandTest


class BadInputTest(CommandTest):
    def assert_refused(self, words, *causes, **options):
        done = self.call(*words, **options)
        self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (2, "", 1), done.stderr)
        for cause in causes:
            self.assertIn(str(cause), done.stderr)

    def assert_attack_refused(self, words, *causes):
        self.assert_refused(["attack", *words, "--out", self.project], *causes)
        self.assertFalse(self.project.exists())

    def test_models_that_cannot_be_run(self):
        for name, cause in {
            "missing.pt2": "does not exist",
            "checkpoint.pth": "checkpoint from torch.save",
            "cases.json": "not a torch.export archive",
            "custom-operator.pt2": "example::double.default in module '1'",
            "two-inputs.pt2": "takes 2 tensors",
            "padded.pt2": "takes [1, 6, 3, 32, 40], but the scene's 6 views of 38x27",
            "returns-classes.pt2": "logits",
        }.items():
            with self.subTest(name):
                self.assert_attack_refused(self.inputs(name), name, cause)

    def test_damaged_models(self):
        whole, model = (MODELS / "classifier.pt2").read_bytes(), self.folder / "m.pt2"
        flipped = bytearray(whole)
        flipped[len(whole) // 4] ^= 0xFF
        for contents, cause in (
            (b"", "empty"),
            (whole[:30], "truncated"),
            (whole[:-99], "truncated"),
            (flipped, "damaged"),
        ):
            with self.subTest(size=len(contents)):
                model.write_bytes(contents)
                self.assert_attack_refused(["--model", model, "--scene", self.scene()], model, cause)

    def test_a_model_cannot_read_files(self):
        model = self.folder / "m.pt2"
        with zipfile.ZipFile(MODELS / "classifier.pt2") as source, zipfile.ZipFile(model, "w") as target:
            for name in source.namelist():
                contents = source.read(name)
                if name.endswith("models/model.json"):
                    contents = contents.replace(b"aten.relu.default", b"aten.from_file.default")
                target.writestr(name, contents)
        self.assert_attack_refused(["--model", model, "--scene", self.scene()], "aten::from_file")

    def test_options_that_would_be_passed_over(self):
        self.assertIn("--model goes after the command", self.refusal(2, "--model", "m.pt2", "plan"))
        self.assertIn("not both", self.refusal(2, self.project, "--scene", self.folder))
        self.assertIn("by itself", self.refusal(2, "export", self.project, "--gradient", "g.npz", "--images", "i"))

    def test_scenes(self):
        scene = self.scene()
        self.assert_attack_refused(["--scene", self.folder / "nowhere"], "nowhere", "does not exist")
        self.assert_attack_refused(["--scene", MODELS / "cases.json"], "cases.json", "is a file")
        twelve = ["--model", MODELS / "rig-12.pt2"]
        self.assert_attack_refused([*twelve, "--scene", scene / "CAM_BACK.png"], "CAM_BACK.png", "takes 12 views")
        (scene / "CAM_BACK.png").write_bytes((scene / "CAM_BACK.png").read_bytes()[:999])
        self.assert_attack_refused(["--scene", scene], "CAM_BACK.png", "cut short")
        (scene / "CAM_BACK.png").unlink()
        self.assert_attack_refused(["--scene", scene], scene, "no image for CAM_BACK;")

    def test_options(self):
        for option, value, cause in (
            ("--eps", "8", "did you mean 8/255?"),
            ("--step-size", "2", "did you mean 2/255?"),
            ("--steps", "0", "whole number"),
            ("--seed", "1.5", "whole number"),
            ("--region", "CAM_FRONT:600,0,41,10", "outside its 640x360 image"),
            ("--views", "CAM_FRONT,CAM_TOP", "CAM_TOP"),
            ("--views", "", "cameras are"),
            ("--frame", "9", "last frame is 8"),
            ("--model", "", "empty path"),
            ("--attack", "cw", "one of pgd"),
            ("--budget", "3", "such as 3GiB"),
            ("--device", "tpu", "cpu or cuda:N"),
            ("--device", "cuda:63", "cannot be used"),
            ("--epsilon", "1/255", "--help"),
        ):
            with self.subTest(option=option, value=value):
                self.assert_attack_refused([option, value], option, cause)

    def test_commands(self):
        self.assert_refused(["attack"], "--out")
        self.assert_refused(["atack", "--out", self.project], "'atack' is not a command")
        self.assert_refused([self.project], self.project, "does not exist")
        hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
        self.assert_refused([], "no display", env={k: v for k, v in os.environ.items() if k not in hidden})

    def test_outputs_that_would_destroy_something(self):
        model = shutil.copy(MODELS / "classifier.pt2", self.folder)
        self.assert_refused(["attack", "--out", model], model, "not a Blindspot project")
        self.assert_refused(["gradient", "--out", self.folder / "no" / "g.npy"], "no folder")
        self.assert_refused(["gradient", "--out", self.folder], "is a folder")
        self.attack(*self.inputs(), "--steps", 1)
        self.assert_refused(["export", self.project, "--images", self.scene()], "part of the run's scene")
        other = shutil.copytree(self.scene(), self.folder / "other")
        self.assert_refused(["export", self.project, "--images", other], "not exported")
        for precious in (self.project, model):
            self.assert_refused(["gradient", "--out", precious], precious, "would replace")
            self.assert_refused(["export", self.project, "--screenshot", precious], precious, "would replace")
        self.assert_refused(["export", self.project], "export needs --images")
        self.assert_refused(["export", model, "--screenshot", self.folder / "a.png"], "not a Blindspot project")

    def test_json_reports_the_refusal_too(self):
        result = json.loads(self.call("attack", "--eps", 8, "--json", "--out", self.project).stdout)
        self.assertEqual(result["outcome"], "bad-input")
        self.assertIn("8/255", result["error"])
