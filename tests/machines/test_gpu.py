"""The worker's CUDA path, on the stand-in of tests/stand_in. No GPU is used."""

import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
import torch

from tests.cli.support import PROGRAM
from tests.machines.support import MachineTest, codes, environment, figures

MIB = 2**20
CONTEXT = 300 * MIB
GPU = "--device", "cuda:0"
MODULE = Path(PROGRAM).parents[1] / "lib/blindspot/libblindspot-cuda.so"


class GpuTest(MachineTest):
    def deep(self):
        return self.inputs("deep-silu.pt2", height=180, width=320)

    def logged(self, *words):
        """What a replay of it does, since that sends no checkpoints."""
        for earlier in (log := self.folder / "log", self.project):
            earlier.unlink(missing_ok=True)
        self.succeed(*words, *GPU, "--out", self.project)
        self.succeed("replay", self.project, "--verify", env=environment(STAND_IN_LOG=log))
        return log.read_text().splitlines()

    def test_devices_are_matched_with_nvml_by_uuid_and_not_by_number(self):
        listed = self.succeed("devices", env=environment(CUDA_VISIBLE_DEVICES="2,0", STAND_IN_OTHERS_MIB=1024))
        cpu, first, second = listed["devices"]
        self.assertEqual((cpu["device"], first["device"], second["device"]), ("cpu", "cuda:0", "cuda:1"))
        self.assertLess(0, cpu["free_bytes"])
        self.assertEqual((first["name"], first["nvml_index"], first["free_bytes"]), ("Stand-in A", 0, 7 << 30))
        self.assertEqual((second["name"], second["nvml_index"], second["free_bytes"]), ("Stand-in C", 2, 23 << 30))
        self.assertRegex(
            self.call("devices").stdout, r"cuda:0 +24.00 GiB free of 24.00 GiB +Stand-in C \(GPU 2 in nvidia-smi"
        )
        blind = self.succeed("devices", env=environment(STAND_IN_NVML="absent"))
        self.assertNotIn("free_bytes", blind["devices"][1])
        self.assertIn("NVML", blind["notes"][0])

    def test_the_default_is_the_gpu_with_the_most_free_memory_or_else_the_cpu(self):
        words = "attack", *self.inputs(), "--steps", 1, "--out", self.project
        for settings, device, said in (
            ({"CUDA_VISIBLE_DEVICES": "2,0,1"}, "cuda:1", "on cuda:1 (Stand-in C, 24.00 GiB free of 24.00 GiB)"),
            ({"STAND_IN_BUSY_CARD": 2}, "cuda:1", "on cuda:1 (Stand-in B, 16.00 GiB free of 16.00 GiB)"),
            ({"CUDA_VISIBLE_DEVICES": "2,1", "STAND_IN_NVML": "absent"}, "cuda:1", "(Stand-in B, 16.00 GiB)"),
            ({"CUDA_VISIBLE_DEVICES": ""}, "cpu", "on the CPU. No GPU can be used: the stand-in has no GPU."),
        ):
            with self.subTest(settings):
                done = self.call(*words, "--json", env=environment(BLINDSPOT_DEVICE="", **settings))
                self.assertIn(said, done.stderr)
                self.assertEqual(json.loads(done.stdout)["device"], device)
                self.assertIn(f"--device {device} ", self.succeed("export", self.project, "--command")["command"])
        unset = environment(BLINDSPOT_DEVICE="")
        self.assertTrue(
            self.succeed("replay", self.project, "--verify", "--run", 4, env=unset)["runs"][0]["bit_identical"]
        )
        self.assertEqual(self.succeed(*words, "--device", "cpu", env=unset)["device"], "cpu")
        self.assertEqual(self.succeed(*words, env=environment(BLINDSPOT_DEVICE="cuda:2"))["device"], "cuda:2")
        for wrong in ("gpu", "cuda:0,cuda:1"):
            self.assertIn("BLINDSPOT_DEVICE", self.refusal(2, *words, env=environment(BLINDSPOT_DEVICE=wrong)))

        script = self.folder / "job.sh"  # This machine's GPUs say nothing of a cluster's nodes.
        self.succeed(*self.sweep_words(), "--shards", 2, "--slurm", script, "--out", self.project, env=unset)
        self.assertIn("--device=cpu", script.read_text())

    def test_a_gpu_that_is_not_there_is_refused_and_nothing_is_written(self):
        none = environment(CUDA_VISIBLE_DEVICES="")
        self.assertIn("No GPU can be used: the stand-in has no GPU.", self.succeed("devices", env=none)["notes"])
        for words in (
            ("attack", *self.inputs(), *GPU, "--out", self.project),
            ("gradient", *self.inputs(), *GPU, "--out", self.project),
            ("check", *self.inputs(), *GPU),
            (*self.sweep_words(), "--device", "cpu,cuda:0", "--out", self.project),
        ):
            with self.subTest(words[0]):
                said = self.refusal(2, *words, env=none)
                self.assertRegex(said, "cuda:0 cannot be used: the stand-in has no GPU.*choose the device cpu")
                self.assertFalse(self.project.exists())
        self.assertIn(
            "last GPU here is cuda:0, counting those of CUDA_VISIBLE_DEVICES=1",
            self.refusal(2, "plan", "--device", "cuda:1", env=environment(CUDA_VISIBLE_DEVICES=1)),
        )

    def test_a_run_from_a_gpu_goes_on_without_one_only_on_a_device_that_is_named(self):
        none = environment(CUDA_VISIBLE_DEVICES="")
        self.succeed("attack", *self.inputs(), "--steps", 2, *GPU, "--out", self.project)
        self.sql("DELETE FROM events WHERE json_extract(json, '$.event') IN ('result', 'ended')")
        before = self.project.read_bytes()
        commands = ("replay", self.project, "--verify"), ("resume", self.project)
        for words in commands:
            self.assertIn("cuda:0 cannot be used", self.refusal(2, *words, env=none))
        self.assertEqual(self.project.read_bytes(), before)
        verified, resumed = (self.succeed(*words, "--device", "cpu", env=none) for words in commands)
        self.assertEqual((verified["verified"], resumed["outcome"], resumed["device"]), (True, "finished", "cpu"))

    def test_the_real_module_loads_or_its_absence_is_explained(self):
        real = environment(LD_LIBRARY_PATH="", CUDA_VISIBLE_DEVICES="")
        (note,) = self.succeed("devices", env=real)["notes"]
        self.assertRegex(note, "NVIDIA driver|leaves no GPU" if MODULE.exists() else "built without its CUDA module")
        self.assertIn(note.removeprefix("No GPU can be used: "), self.refusal(2, "plan", *GPU, env=real))

    def test_attacks_and_losses_agree_with_the_cpu(self):
        for words in (
            ("--region", "CAM_BACK:3,4,20,11"),
            ("--attack", "apgd", "--loss", "dlr", "--restarts", 2),
            ("--attack", "mifgsm", "--norm", "l2", "--eps", 1, "--loss", "lovasz"),
            ("--patch", "--region", "CAM_FRONT:0,0,9,9", "--target", 1, "--loss", "cospgd", "--early-stop"),
            ("--loss", "feature"),
            ("--loss", "topk", "--aim", "0:0,0,1,1"),
        ):
            with self.subTest(words):
                expected, expected_delta = self.attack(*self.inputs(), "--steps", 3, *words)
                result, delta = self.attack(*self.inputs(), "--steps", 3, *words, *GPU)
                self.assertEqual((result["device"], codes(result)), ("cuda:0", codes(expected)))
                np.testing.assert_allclose(result["losses"], expected["losses"], rtol=1e-3, atol=1e-6)
                self.assertLess(np.mean(np.abs(delta - expected_delta) > 1e-5), 0.01)

    def test_the_demo_with_its_labels_and_every_command_agrees_with_the_cpu(self):
        for words in (
            ("attack", "--views", "CAM_FRONT", "--against", "truth", "--steps", 1, "--out", self.project),
            ("check", *self.inputs()),
            ("universal", *self.sweep_words()[1:5], "--steps", 2, "--out", self.project),
            ("mean-gradient", *self.sweep_words()[1:5], "--out", self.folder / "g.npz"),
            ("mean-gradient", *self.sweep_words()[1:5], "--hvp", self.folder / "g.npz", "--out", self.folder / "h.npz"),
            ("mean-gradient", *self.sweep_words()[1:5], "--of", "weights", "--out", self.folder / "w.npz"),
        ):
            with self.subTest(words):
                expected, result = self.succeed(*words), self.succeed(*words, *GPU)
                self.assertEqual(codes(result), codes(expected))
                for key in {"clean_loss", "final_loss", "clean_miou", "final_miou"} & set(expected):
                    self.assertAlmostEqual(result[key], expected[key], delta=2e-3 * expected[key])
        self.assertIn("CUDA context and libraries", self.call("plan", *self.inputs(), *GPU).stdout)

    def test_where_our_kernels_do_not_run_aten_gives_the_same_gradient(self):
        _, expected = self.gradient(*self.inputs(), *GPU)
        result, gradient = self.gradient(*self.inputs(), *GPU, env=environment(STAND_IN_NO_KERNELS=1))
        self.assertEqual(codes(result), ["aten-only"])
        np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-12)

    def test_inexact_precisions_are_asked_for_and_reported(self):
        self.assertNotIn("sign_agreement", self.gradient(*self.inputs(), *GPU)[0])
        for precision in ("tf32", "bfloat16"):
            result, _ = self.gradient(*self.inputs(), *GPU, "--precision", precision)
            self.assertGreater(result["sign_agreement"], 0.8)
            self.assertEqual(codes(result), [])
        self.assertEqual(codes(self.gradient(*self.inputs(), "--precision", "tf32")[0]), ["tf32-unused"])

    def test_a_step_waits_for_the_gpu_only_to_read_its_figures(self):
        def one_step(*words):
            """From the first kernel of the second step to that of the third."""
            log = self.logged("attack", *self.inputs("deep-relu.pt2", height=180, width=320), "--steps", 3, *words)
            text = "\n".join(line for line in log if not line.startswith("operator"))
            passes = re.split(r"(?<=\d)\n(?=launch relu)", text)
            return [part for part in passes if "launch mask" in part][-2].splitlines()

        usual = one_step("--views", "CAM_FRONT")
        reads = [line for line in usual if not line.startswith("launch")]
        self.assertRegex(
            "".join(line.split()[1][0] if "launch" in line else "." for line in usual), r"^r+\.+m+s\.+s\.+$"
        )
        self.assertTrue(all(line.startswith("read") for line in reads), reads)
        self.assertLess(
            sum(int(line.split()[1]) for line in reads), 6 * 180 * 320 * 7
        )  # Two heatmaps and a map of classes.
        for words in (("--attack", "mifgsm"), ("--attack", "apgd"), ("--loss", "lovasz")):
            more = one_step("--views", "CAM_FRONT,CAM_BACK", *words)
            self.assertEqual(sum(not line.startswith("launch") for line in more), len(reads), words)
        in_l2 = one_step("--views", "CAM_FRONT,CAM_BACK", "--norm", "l2", "--eps", 1)
        self.assertEqual(sum(not line.startswith("launch") for line in in_l2), len(reads) + 1)  # Its heatmap's scale.

    @unittest.skipUnless(torch.version.cuda, "this PyTorch has no CUDA kernels to look for")
    def test_the_operators_that_an_attack_needs_have_real_cuda_kernels(self):
        log = self.logged("attack", "--views", "CAM_FRONT", "--steps", 1, "--loss", "lovasz", "--against", "truth")
        log += self.logged("attack", *self.inputs(), "--steps", 2, "--attack", "apgd", "--norm", "l2", "--eps", 1)
        names = {line.split()[1] for line in log if line.startswith("operator") and "convolution" not in line}
        self.assertGreater(len(names), 30)
        self.assertEqual(
            [name for name in names if not torch._C._dispatch_has_kernel_for_dispatch_key(name, "CUDA")], []
        )

    def samples(self):
        keys = ", ".join(
            f"json_extract(json, '$.{key}_bytes')" for key in ("tensor", "reserved", "context", "total", "device")
        )
        return self.sql(
            f"SELECT {keys} FROM events WHERE json_extract(json, '$.event') = 'memory'"
            " AND run_id = (SELECT max(id) FROM runs)"
        )

    def test_the_context_and_other_programs_are_metered_apart(self):
        for nvml in ("", "container", "silent"):
            with self.subTest(nvml):
                words = "attack", *self.inputs(), "--steps", 5, *GPU, "--out", self.project
                result = self.succeed(*words, env=environment(STAND_IN_NVML=nvml, STAND_IN_OTHERS_MIB=1000))
                self.assertEqual(result["context_bytes"], CONTEXT)
                self.assertTrue(self.samples())
                for tensors, reserved, context, total, device in self.samples():
                    self.assertLessEqual(tensors, reserved)
                    self.assertEqual((context, total, device), (CONTEXT, reserved + CONTEXT, total + 1000 * MIB))
                    self.assertLessEqual(total, result["peak_bytes"])
                self.assertLessEqual(result["peak_bytes"], result["planned_peak_bytes"])

    def test_without_nvml_the_context_is_allowed_for_and_not_reported(self):
        seen = self.succeed("plan", *self.inputs(), *GPU)
        result = self.succeed(
            "attack", *self.inputs(), *GPU, "--steps", 1, "--out", self.project, env=environment(STAND_IN_NVML="absent")
        )
        self.assertIn("context-unmetered", codes(result))
        self.assertNotIn("context_bytes", result)
        self.assertEqual({sample[2::2] for sample in self.samples()}, {(0, 0)})
        self.assertGreater(result["planned_peak_bytes"], seen["planned_peak_bytes"])

    def test_the_budget_covers_the_context_and_holds(self):
        free, expected = self.gradient(*self.deep(), *GPU)
        smallest = self.smallest_mebibytes("plan", *self.deep(), *GPU) * MIB
        self.assertGreater(smallest, CONTEXT)
        lean, gradient = self.gradient(*self.deep(), *GPU, "--budget", smallest)
        self.assertEqual((codes(lean), free["recomputed_share"]), ([], 0))
        self.assertGreater(lean["recomputed_share"], 0)
        self.assertLessEqual(lean["peak_bytes"], lean["planned_peak_bytes"])
        self.assertLess(lean["peak_bytes"], free["peak_bytes"])
        np.testing.assert_array_equal(gradient, expected)

        crowded = environment(STAND_IN_OTHERS_MIB=24 * 1024 - smallest // MIB - 80)
        result, gradient = self.gradient(*self.deep(), *GPU, "--budget", "20GiB", env=crowded)
        self.assertEqual(codes(result), ["budget-lowered"])
        self.assertLess(result["budget_bytes"], smallest + 80 * MIB)
        np.testing.assert_array_equal(gradient, expected)

    def test_memory_that_runs_out_in_a_step_replans(self):
        words = *self.deep(), *GPU, "--repeat", 2
        free, expected = self.gradient(*words)
        squeezed = {"STAND_IN_SQUEEZE": f"1 {(free['peak_bytes'] - CONTEXT) // MIB // 2}"}
        for said in (
            "",
            "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate",
            "GET was unable to find an engine to execute this computation",
        ):
            result, gradient = self.gradient(*words, env=environment(**squeezed, STAND_IN_OOM_WORDS=said))
            self.assertEqual(set(codes(result)), {"replanned"})
            np.testing.assert_array_equal(gradient, expected)
        hopeless = environment(STAND_IN_SQUEEZE="1 1")
        self.assertIn(
            "even with the leanest plan", self.refusal(3, "gradient", *words, "--out", self.folder / "g", env=hopeless)
        )

    def test_a_sweep_plans_each_frame_for_its_share_of_a_device(self):
        frames = self.folder / "frames"
        for frame in "abc":
            shutil.copytree(self.deep()[3], frames / frame)
        words = "sweep", *self.deep()[:2], "--scene", frames, "--steps", 1, "--out", self.project
        free = self.succeed(*words, *GPU)
        room = free["planned_peak_bytes"] * 19 // 10 // MIB  # Two such plans do not quite fit.
        shared = self.succeed(
            *words, "--device", "cuda:0,cuda:0", env=environment(STAND_IN_OTHERS_MIB=24 * 1024 - room)
        )
        self.assertLess(shared["peak_bytes"], free["peak_bytes"])
        self.assertEqual(shared["frames"], free["frames"])

    def faults(self, count, at):
        (folder := self.folder / "faults").mkdir(exist_ok=True)
        for token in range(count):
            (folder / str(token)).touch()
        return environment(STAND_IN_FAULTS=f"{at} {folder}")

    def test_a_sticky_error_restarts_the_worker_once_and_loses_no_step(self):
        words = "attack", *self.inputs(), *GPU, "--views", "CAM_FRONT", "--attack", "apgd", "--steps", 150
        expected, delta = self.attack(*words[1:])
        self.project.unlink()
        log = self.folder / "log"
        result = self.succeed(*words, "--out", self.project, env=self.faults(1, at=140) | {"STAND_IN_LOG": str(log)})
        self.assertEqual(codes(result)[0], "worker-restarted")
        self.assertIn("illegal memory access", result["warnings"][0]["message"])
        self.assertEqual(figures(result, "warnings"), figures(expected, "warnings"))
        self.assertEqual([step[0] for step in self.stored_steps()], list(range(150)))
        self.assertLess(log.read_text().count("launch screen"), 140 + 150)  # It went on from a checkpoint.

        self.project.unlink()
        self.assertIn("The GPU failed", self.refusal(1, *words, "--out", self.project, env=self.faults(3, at=4)))
        self.assertEqual(len(list((self.folder / "faults").iterdir())), 1)
        self.succeed("resume", self.project)
        self.delta()
        np.testing.assert_array_equal(np.load(self.folder / "images/delta.npy"), delta)

    def test_a_sweep_over_two_gpus_survives_a_fault_in_one(self):
        expected = self.alone(*self.sweep_words(), *GPU)
        result = self.succeed(
            *self.sweep_words(), "--device", "cuda:0,cuda:2", "--out", self.project, env=self.faults(1, at=27)
        )
        self.assertEqual(result["device"], "cuda:0,cuda:2")
        self.assertIn("worker-restarted", codes(result))
        self.assertEqual(figures(result, "warnings"), figures(expected, "warnings"))

    def test_images_take_the_layout_that_the_gpu_convolves_sooner(self):
        log = self.folder / "log"
        _, expected = self.gradient(*self.inputs())
        for settings, layout in (({}, "first"), ({"BLINDSPOT_LAYOUT": "channels-last"}, "last")):
            slow = environment(STAND_IN_SLOW_NHWC=1, STAND_IN_LOG=log, **settings)
            _, gradient = self.gradient(*self.inputs(), *GPU, "--repeat", 3, env=slow)
            np.testing.assert_allclose(gradient, expected, atol=1e-4 * np.abs(expected).max())
            last_calls = [line for line in log.read_text().splitlines() if line.startswith("convolve")][-12:]
            self.assertEqual(max(set(last_calls), key=last_calls.count), f"convolve channels-{layout}")
        self.assertIn("BLINDSPOT_LAYOUT", self.refusal(2, "plan", *GPU, env=environment(BLINDSPOT_LAYOUT="nchw")))

    def test_gpu_checks_own_program_fails_without_kernels_and_a_meter(self):
        broken = subprocess.run(
            [Path(PROGRAM).with_name("blindspot-gpu-check"), "cuda:0"],
            capture_output=True,
            text=True,
            env=environment(STAND_IN_NO_KERNELS=1, STAND_IN_NVML="absent"),
        )
        self.assertEqual((broken.returncode, broken.stdout.count("FAILED")), (1, 3), broken.stdout)
