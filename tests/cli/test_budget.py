import numpy as np

from tests.cli.support import CommandTest


class BudgetTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.deep = self.inputs("deep-silu.pt2", height=180, width=320)

    def test_the_smallest_budget_that_it_names_is_enough_and_changes_no_bit(self):
        mebibytes = self.smallest_mebibytes("gradient", *self.deep, "--out", self.folder / "g")
        tight, gradient = self.gradient(*self.deep, "--budget", f"{mebibytes}MiB")
        roomy, expected = self.gradient(*self.deep)
        self.assertLessEqual(tight["peak_bytes"], mebibytes << 20)
        self.assertLess(tight["peak_bytes"], 0.7 * roomy["peak_bytes"])
        self.assertEqual((roomy["recomputed_share"], tight["warnings"]), (0, []))
        self.assertGreater(tight["recomputed_share"], 0.3)
        np.testing.assert_array_equal(gradient, expected)

    def test_loading_keeps_to_the_smallest_budget_too(self):
        for precision in ("float32", "bfloat16"):
            words = *self.inputs("heavy-weights.pt2"), "--precision", precision
            mebibytes = self.smallest_mebibytes("plan", *words)
            result, _ = self.gradient(*words, "--budget", f"{mebibytes}MiB")
            self.assertLessEqual(result["peak_bytes"], mebibytes << 20)

    def test_a_budget_that_the_weights_do_not_fit_stops_the_loading(self):
        words = "plan", *self.inputs("heavy-weights.pt2")
        plan = self.succeed(*words)
        budget = plan["overhead_bytes"] + plan["weight_bytes"] // 8
        self.assertIn("Loading the model takes more than the budget", self.refusal(3, *words, "--budget", budget))

    def test_plan_accounts_for_its_peak(self):
        mebibytes = self.smallest_mebibytes("plan", *self.deep)
        plan = self.succeed("plan", *self.deep, "--budget", f"{mebibytes}MiB")
        parts = [plan[f"{part}_bytes"] for part in ("step", "cached", "weight", "pixel", "overhead")]
        self.assertEqual(sum(parts), plan["planned_peak_bytes"])
        self.assertLessEqual(plan["planned_peak_bytes"], mebibytes << 20)
        self.assertLessEqual(plan["peak_bytes"], mebibytes << 20)  # Measuring the device's speed takes memory too.
        self.assertGreater(plan["planned_step_seconds"], 0)

        # Each convolution's output is kept by the SiLU after it, and each SiLU's by the next convolution.
        modules = {module["name"]: module for module in plan["modules"]}
        self.assertEqual([modules[name]["plain_bytes"] for name in ("1", "2")], [6 * 16 * 178 * 318 * 4] * 2)
        self.assertLess(sum(module["kept_bytes"] for module in modules.values()), plan["step_bytes"])
        self.assertGreater(modules["1"]["recomputed_share"], 0)
        self.assertRegex(self.call("plan", *self.deep).stdout, r"(?s)Plain autograd.*Weights.*should take about")
