"""Models that take what they returned in the frame before, the car's motion, or several frames at once."""

import torch

from blindspot_export import CardError, CheckError, export
from blindspot_export.other_frame import frames_to_check
from tests.exporter.support import FORMATS, ExporterTest, Function, card_in

SHAPE = (2, 3, 8, 12)
STATE = {"from": "state", "output": "memory"}
EXAMPLES = {
    "has_history": torch.ones(1),
    "can_bus": torch.zeros(18),
    "timestamp": torch.zeros(1),
    "time_step": torch.zeros(1),
    "previous2lidar": torch.eye(4),
    "previous2ego.rotation": torch.eye(3),
    "previous2ego.translation": torch.zeros(3),
    "ego2global": torch.eye(4),
}


def remember(images, memory):
    return {"logits": images * memory.sum().cos(), "memory": memory + images.mean((0, 2, 3))}


class History(ExporterTest):
    def test_a_state_gets_its_shape_from_the_example(self):
        example = torch.rand(SHAPE), torch.zeros(3)
        for format in FORMATS:
            report = export(Function(remember), example, self.path, {"arguments": ["images", STATE]}, format=format)
            self.assertEqual((report.output_error, report.gradient_error), (0, 0))
            self.assertEqual(card_in(self.path)["arguments"][1], {**STATE, "shape": [3]})

    def test_a_state_must_be_an_output_of_its_shape(self):
        for state, shape, message in (
            ("state", (3,), "must say which output"),
            ({"from": "state"}, (3,), "must say which output"),
            ({**STATE, "shape": [0]}, (3,), "a list of sizes above 0"),
            ({**STATE, "shape": [4]}, (3,), r"is \[3\], not \[4\]"),
            ({**STATE, "output": "memroy"}, (3,), r"arguments\[1\].output is 'memroy'.*did you mean 'memory'"),
            ({**STATE, "output": 2}, (3,), "last output is number 1"),
            (STATE, (1,), r"is \[1\], but the output 'memory' that it carries on is \[3\]"),
        ):
            example = torch.rand(SHAPE), torch.zeros(shape)
            with self.subTest(message), self.assertRaisesRegex(CardError, message):
                export(Function(remember), example, self.path, {"arguments": ["images", state]})

    def test_whatever_is_baked_in_shows(self):
        baking = Function(lambda images, given: (images + float(given.sum()), given))
        for source, example in (*EXAMPLES.items(), ({"from": "state", "output": 1}, torch.zeros(5))):
            card = {"arguments": ["images", source]}
            with self.subTest(source), self.assertRaisesRegex(CheckError, "output 0 differs"):
                export(baking, (torch.rand(SHAPE), example), self.path, card, format="torchscript")

    def test_both_sides_of_a_branch_on_history_are_checked(self):
        model, card = Function(lambda x, flag: x * 2 if flag else x.sin()), {"arguments": ["images", "has_history"]}
        for flag, frame in ((0.0, "another frame"), (1.0, "a scene's first frame")):
            with self.assertRaisesRegex(CheckError, f"on {frame}"):
                export(model, (torch.rand(SHAPE), torch.tensor([flag])), self.path, card, format="torchscript")

    def test_the_first_frame_has_no_motion_but_has_a_place(self):
        frames = frames_to_check({"arguments": list(EXAMPLES)}, tuple(EXAMPLES.values()))
        later, first = (dict(zip(EXAMPLES, frame, strict=True)) for frame in frames)
        self.assertTrue(later["can_bus"].all())
        self.assertEqual((first["can_bus"] == 0).nonzero().flatten().tolist(), [0, 1, 2, 17])
        kept = {"has_history": torch.zeros(1), "can_bus": first["can_bus"], "ego2global": later["ego2global"]}
        torch.testing.assert_close(first, EXAMPLES | kept)

    def test_only_a_file_that_declares_its_shapes_may_leave_out_a_vectors_batch_axis(self):
        model, card = Function(lambda x, step: x * step.sum()), {"arguments": ["images", "time_step"]}
        card["input"] = {"batch_axis": True}
        for format, shape in (("pt2", (1,)), ("pt2", (1, 1)), ("torchscript", (1, 1))):
            report = export(model, (torch.rand(1, *SHAPE), torch.ones(shape)), self.path, card, format=format)
            self.assertEqual(report.output_error, 0)
        with self.assertRaisesRegex(CardError, r"TorchScript is given \[1, 1\]"):
            export(model, (torch.rand(1, *SHAPE), torch.ones(1)), self.path, card, format="torchscript")

    def test_several_frames_multiply_the_views_of_the_arguments_alone(self):
        model = Function(lambda x, poses: (x[:2] - x[2:]).mean(1) * poses.sum())
        card = {"cameras": ["a", "b"], "input": {"frames": 2}, "arguments": ["images", "cam2ego"]}
        card["output"] = {"kind": "depth"}

        def exported(images, poses):
            return export(model, (torch.rand(images, 3, 8, 12), torch.eye(4).repeat(poses, 1, 1)), self.path, card)

        self.assertEqual(exported(4, 4).gradient_error, 0)
        by_frame = Function(lambda x, poses: (x[0] - x[1]).mean(1) * poses.sum())
        example = torch.rand(2, 2, 3, 8, 12), torch.eye(4).repeat(2, 2, 1, 1)
        self.assertEqual(export(by_frame, example, self.path, card).gradient_error, 0)
        for counts, message in (
            ((4, 2), r"not \[4, 4, 4\]"),
            ((3, 3), "3 images are no multiple"),
            ((6, 6), "names 2 cameras, but the example has 3 views in each of its 2 frames"),
        ):
            with self.subTest(message), self.assertRaisesRegex(CardError, message):
                exported(*counts)
