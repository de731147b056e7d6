"""Models that remember earlier frames, against the same models run frame after frame in PyTorch."""

import os
import shutil
import signal

import numpy as np
import torch

from tests.cli.box_models import SCENE, BoxTest
from tests.cli.own_models import Net, plain_loss
from tests.scene import synthetic_drives as drives
from tests.scene.synthetic_nuscenes import BEARINGS, HEIGHT, INTRINSICS, WIDTH, ego, mount

IMAGES, STATE = (6, 3, HEIGHT, WIDTH), (1, 5, HEIGHT - 2, WIDTH - 2)
RECURRENT = {
    "arguments": ["images", {"from": "state", "output": 1, "shape": STATE}, "has_history"],
    "output": {"class_axis": 1},
}
EPS = 8 / 255


def recurrent(net, x, state, has_history):
    """What a frame adds halves with each that follows."""
    state = 0.5 * state + 30 * (net.conv(x - 0.5) - net.conv.bias[:, None, None]).mean(0, keepdim=True)
    return state * (1 + has_history / 10), state


def lidar2global(keyframe):
    return ego(keyframe, "LIDAR_TOP")[1] @ mount("LIDAR_TOP")[1]


def motion_of(keyframe):
    before = max(keyframe - 1, 0)
    (fields, now), then = ego(keyframe, "LIDAR_TOP"), ego(before, "LIDAR_TOP")[1]
    headings = np.radians(30 + 5 * keyframe), 5 * (keyframe - before)
    seconds = [(drives.moment(SCENE, keyframe) - drives.moment(SCENE, since)) / 1e6 for since in (0, before)]
    return {
        "can_bus": [*(now - then)[:3, 3], *fields["rotation"][:1] * 4, *drives.can_bus(keyframe), *headings],
        "timestamp": seconds[:1],
        "time_step": seconds[1:],
        "previous2ego": np.linalg.inv(now) @ then,
        "previous2lidar.translation": (np.linalg.inv(lidar2global(keyframe)) @ lidar2global(before))[:3, 3],
        "ego2global": now,
        "lidar2global": lidar2global(keyframe),
        "global2lidar": np.linalg.inv(lidar2global(keyframe)),
    }


class HistoryTest(BoxTest):
    def setUp(self):
        super().setUp()
        self.net = Net(recurrent)
        self.example = torch.rand(IMAGES), torch.zeros(STATE), torch.ones(1)
        self.words = "--model", self.export(self.net, *self.example, card=RECURRENT), "--scene", self.root

    def drive_through(self, frames):
        """The logits of the last of these frames' pixels, and the state after it."""
        state = torch.zeros(STATE)
        for place, pixels in enumerate(frames):
            logits, state = self.net(pixels, state.detach(), torch.tensor([float(place > 0)]))
        return logits

    def sweep(self, *words, out=None):
        return self.succeed("sweep", *self.words, "--attack", "fgsm", *words, "--out", out or self.project)

    def test_a_frame_has_the_history_of_its_own_scene(self):
        traced = "--model", self.trace(self.net, *self.example, card=RECURRENT), "--scene", self.root
        for words, frame, scene, keyframe in (
            (self.words, 0, SCENE, 0),
            (traced, 3, SCENE, 3),
            (self.words, 5, "scene-0916", 1),
        ):
            earlier = [self.pixels(at, scene) for at in range(keyframe)]

            def loss_of(x, earlier=earlier):
                return plain_loss(self.drive_through([*earlier, x]))

            self.assert_like_pytorch((*words, "--frame", frame), loss_of, self.pixels(keyframe, scene))
        plain = *self.words[:2], "--scene", self.scene(HEIGHT, WIDTH)
        self.assertIn("no-history", [note["code"] for note in self.clean(*plain)["assumptions"]])
        self.assertIn("nuScenes", self.refusal(2, "sweep", *plain, "--history", "attacked", "--out", self.project))

    def test_the_motion_is_that_of_the_tables(self):
        def spelt_out(net, x, *numbers):
            """Its gradient holds the numbers that it is given."""
            numbers = torch.cat([part.flatten() for part in numbers])
            return (x.flatten()[: len(numbers)] * numbers).sum()

        example = [torch.tensor(np.array(value), dtype=torch.float32) for value in motion_of(0).values()]
        card = {"arguments": ["images", *motion_of(0)], "output": {"kind": "loss"}}
        path = self.export(Net(spelt_out), torch.rand(IMAGES), *example, card=card)
        for keyframe in (0, 2):
            expected = np.concatenate([np.ravel(value) for value in motion_of(keyframe).values()])
            _, gradient = self.gradient("--model", path, "--scene", self.root, "--frame", keyframe)
            np.testing.assert_allclose(gradient.ravel()[: len(expected)], expected, rtol=1e-6, atol=1e-6)
        shutil.rmtree(self.root / "can_bus")
        result, gradient = self.gradient("--model", path, "--scene", self.root)
        self.assertIn("can-bus-missing", [warning["code"] for warning in result["warnings"]])
        self.assertFalse(gradient.ravel()[7:16].any())

    def test_several_frames_come_at_once_with_cameras_in_the_present_lidars_frame(self):
        def at_once(net, x, lidar2img):
            weights = lidar2img[0, :, :, 2, 3].flatten() + torch.arange(18) / 9
            return (net.conv(x.flatten(0, 2) - 0.5) * weights[:, None, None, None]).sum(0, keepdim=True)

        def matrices(now, then):
            lens = np.eye(4)
            lens[:3, :3] = INTRINSICS
            return [
                lens @ np.linalg.inv(ego(then, camera)[1] @ mount(camera)[1]) @ lidar2global(now) for camera in BEARINGS
            ]

        card = {"input": {"frames": 3}, "arguments": ["images", "lidar2img"], "output": {"class_axis": 1}}
        path = self.export(net := Net(at_once), torch.rand(1, 3, *IMAGES), torch.rand(1, 3, 6, 4, 4), card=card)
        for keyframes in ((0, 0, 0), (1, 0, 0), (3, 2, 1)):

            def loss_of(x, keyframes=keyframes):
                frames = [x if at == keyframes[0] else self.pixels(at) for at in keyframes]
                cameras = torch.tensor(np.array([matrices(keyframes[0], at) for at in keyframes])).float()
                return plain_loss(net(torch.stack(frames)[None], cameras[None]))

            self.assert_like_pytorch(
                ("--model", path, "--scene", self.root, "--frame", keyframes[0]), loss_of, self.pixels(keyframes[0])
            )
        self.words = "--model", path, "--scene", self.root
        clean, carried = (self.sweep("--history", word, "--frames", ":3")["frames"] for word in ("clean", "attacked"))
        self.assertEqual([frame["clean"] for frame in carried], [frame["clean"] for frame in clean])
        self.assertNotEqual(carried[2]["final_loss"], clean[2]["final_loss"])

    def fgsm_drive(self, is_carried, stop_after=4):
        """The loss of each frame of the first scene, against its classes on the clean drive."""
        clean, seen, losses = [self.pixels(at) for at in range(4)], [], []
        for at, pixels in enumerate(clean):
            classes = self.drive_through(clean[: at + 1]).argmax(1)

            def loss_of(x, before=tuple(seen if is_carried else clean[:at]), classes=classes):
                return torch.nn.functional.cross_entropy(self.drive_through([*before, x]), classes)

            (slope,) = torch.autograd.grad(loss_of(leaf := pixels.clone().requires_grad_()), leaf)
            seen.append((pixels + EPS * slope.sign()).clamp(0, 1) if at < stop_after else pixels)
            losses.append(loss_of(seen[-1]).item())
        return losses

    def test_a_sweeps_history_is_clean_or_carries_the_attack_on(self):
        def losses(result):
            return [frame["final_loss"] for frame in result["frames"]][:4]

        clean, carried = self.sweep(), self.sweep("--history", "attacked")
        np.testing.assert_allclose(losses(clean), self.fgsm_drive(False), rtol=1e-3)
        np.testing.assert_allclose(losses(carried), self.fgsm_drive(True), rtol=1e-3)
        self.assertGreater(abs(losses(carried)[3] / losses(clean)[3] - 1), 0.02)
        self.assertEqual(carried["curve"][0]["clean"], clean["curve"][0]["clean"])
        self.assertEqual(carried["frames"][4], clean["frames"][4])  # The next scene begins anew.
        self.assertEqual(self.sweep("--frames", "1::2")["frames"], clean["frames"][1::2])

        stopped = self.sweep("--stop-after", 1)
        np.testing.assert_allclose(losses(stopped), self.fgsm_drive(True, 1), rtol=1e-3)
        (point,) = stopped["curve"]
        self.assertEqual([point["frames"], *(later["frames"] for later in point["afterwards"])], [2, 2, 2, 1])
        shares = [
            later["attacked"]["changed_share"] / point["attacked"]["changed_share"] for later in point["afterwards"]
        ]
        self.assertEqual([share >= 0.1 for share in shares], [True, True, False])
        self.assertEqual((point["damage_lasts"], point["damage_outlasts_scenes"]), (2, False))
        self.assertIn("--history attacked --stop-after 1", self.succeed("export", self.project, "--command")["command"])

    def test_shards_and_devices_take_whole_scenes_and_give_the_same_bits(self):
        options = "--stop-after", 2, "--eps", "2/255,8/255"
        whole = self.sweep(*options)
        parts = [self.sweep(*options, "--shard", f"{index}/2", out=self.folder / str(index)) for index in (0, 1)]
        self.assertEqual([len(part["frames"]) for part in parts], [8, 6])
        merged = self.succeed("merge", self.folder / "1", self.folder / "0", "--out", self.project)
        for other in (merged, self.sweep(*options, "--device", "cpu,cpu")):
            self.assertEqual((other["curve"], other["frames"]), (whole["curve"], whole["frames"]))

    def test_a_run_resumes_within_a_scene_and_replays_while_its_earlier_frames_are_the_same(self):
        sweep = "sweep", *self.words, "--history", "attacked", "--steps", 60, "--step-size", "0.1/255"
        process = self.launch(*sweep, "--out", self.project)
        self.wait_until(lambda: len(self.stored_steps()) >= 2, process)
        os.killpg(process.pid, signal.SIGINT)
        process.wait()
        resumed, whole = self.succeed("resume", self.project), self.succeed(*sweep, "--out", self.folder / "whole")
        self.assertEqual((resumed["curve"], resumed["frames"]), (whole["curve"], whole["frames"]))

        self.project.unlink()
        self.succeed("attack", *self.words, "--frame", 2, "--steps", 2, "--out", self.project)
        self.succeed("universal", *self.words, "--steps", 2, "--out", self.project)
        runs = self.succeed("replay", self.project, "--verify")["runs"]
        self.assertEqual([run["bit_identical"] for run in runs], [True, True])
        first, second = (self.root / "samples/CAM_BACK" / f"{drives.sample_token(SCENE, at)}.png" for at in (0, 1))
        first.write_bytes(second.read_bytes())
        done = self.call("replay", self.project, "--verify", "--run", 1)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("earlier frames", done.stdout + done.stderr)

    def test_a_frame_that_cannot_be_read_is_dropped_from_the_history(self):
        (self.root / "samples/CAM_BACK" / f"{drives.sample_token(SCENE, 1)}.png").write_bytes(b"no image")
        result = self.assert_like_pytorch(
            (*self.words, "--frame", 2), lambda x: plain_loss(self.drive_through([self.pixels(0), x])), self.pixels(2)
        )
        self.assertEqual([warning["code"] for warning in result["warnings"]], ["history-gap"])
        swept = self.sweep("--history", "attacked", "--frames", ":3")
        self.assertAlmostEqual(swept["frames"][1]["clean_loss"], result["clean_loss"], 6)

    def test_a_state_that_does_not_fit_is_refused_by_name(self):
        for state, cause in (
            ({"output": "bev"}, "'bev'"),
            ({"output": 1, "shape": [3]}, "the shape [3]"),
            ({}, "without the output"),
        ):
            self.recard(self.words, {**RECURRENT, "arguments": ["images", {"from": "state", **state}, "has_history"]})
            self.assert_refused_unwritten(self.words, cause)
