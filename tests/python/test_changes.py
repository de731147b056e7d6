"""A changed model against eager PyTorch, in this process. It needs no program, and runs from PyTorch 1.9 on."""

import collections
import copy
import itertools
import random
import types
import unittest
from functools import partial
from unittest import mock

import numpy as np
import torch
from torch import nn

from blindspot.live.comparing import random_like, relative_error
from blindspot.live.inputs import Inputs
from blindspot.live.planning import Kind
from blindspot.live.precision import allowing_tf32
from blindspot.live.runner import Runner
from blindspot.live.state import borrowed
from tests.python import live_models as models

CPU, ALL = torch.device("cpu"), tuple(range(6))


def inputs_of(images, selected, seed=0):
    return Inputs([(["0"], images)], images, 6, selected, seed)


def noise(seed=0):
    return torch.rand(1, 6, 3, 16, 16, generator=torch.Generator().manual_seed(seed))


def eager(model, images, seed=0):
    torch.manual_seed(seed)
    np.random.seed(seed)
    leaf = images.clone().requires_grad_()
    logits = model.eval()(leaf * 1)
    logits.backward(random_like([logits])[0])
    return logits.detach(), leaf.grad


class ChangesTest(unittest.TestCase):
    def compare(self, model, selected=ALL, room=0, other=None, seed=0, is_new_frame=False):
        """With no room, every change is made, and the proof has no untouched gradient to compare with.

        `other` pixels come last, with that seed.
        """
        untouched, clean = copy.deepcopy(model), inputs_of(noise(), selected)
        with borrowed(model, CPU):
            runner = Runner(model, clean, False, 1e-4)
            runner.plan(clean, room)
            runner.prove(clean)
            attacked = noise()
            attacked[0, list(selected)] = noise(1)[0, list(selected)]
            for images in (noise(), attacked, *([] if other is None else [other])):
                inputs = inputs_of(images, selected, seed if images is other else 0)
                if images is other and is_new_frame:
                    runner.turn_to(inputs)
                    runner.prove(inputs)
                done = runner.forward(inputs, True)
                gradient = runner.backward(done, random_like(done.outputs))
                logits, expected = eager(copy.deepcopy(untouched), images, inputs.seed)
                self.assertLess(relative_error(done.outputs[0], logits), 1e-5)
                self.assertLess(relative_error(gradient[0, list(selected)], expected[0, list(selected)]), 1e-4)
        plan = runner.plan_in_use(clean)
        names = {module: name for name, module in model.named_modules()}
        return runner, {kind: {names[module] for own, module in plan.changes if own is kind} for kind in Kind}

    def test_the_backbone_takes_a_view_at_a_time_and_blocks_are_checkpointed(self):
        runner, changes = self.compare(models.Unexportable())
        self.assertEqual(changes[Kind.BY_VIEW], {"backbone"})
        self.assertEqual(changes[Kind.RUN_AGAIN], {"backbone"})
        self.assertEqual(runner.remarks, [])
        plain = runner.planner.plan_of((), 6).total_bytes
        self.assertLess(runner.plan_in_use(inputs_of(noise(), ALL)).total_bytes, 0.6 * plain)

    def test_a_model_that_fits_is_left_untouched(self):
        self.assertFalse(any(self.compare(models.Unexportable(), room=2**30)[1].values()))

    def test_unselected_views_are_computed_once(self):
        model, batches = models.Rig(), []
        runner, changes = self.compare(model, selected=(2,), room=2**30)
        self.assertEqual((changes[Kind.BY_VIEW], changes[Kind.RUN_AGAIN]), ({"backbone"}, set()))
        model.backbone[0].register_forward_hook(lambda _, given, __: batches.append(len(given[0])))
        with borrowed(model, CPU):
            done = runner.forward(inputs_of(noise(), (2,)), True)
            runner.backward(done, random_like(done.outputs))
        self.assertEqual(batches, [1])

    def test_a_linear_layer_by_itself_takes_turns_only_to_be_cached(self):
        class Projecting(models.Rig):
            def features(self, views):
                return self.project(self.backbone(views).tanh())

        model = Projecting()
        width = model.backbone(noise()[0]).shape[-1]
        model.project = nn.Linear(width, width)
        self.assertEqual(self.compare(model)[1][Kind.BY_VIEW], {"backbone"})
        self.assertEqual(self.compare(model, (2,))[1][Kind.BY_VIEW], {"backbone", "project"})

    def test_freed_memory_is_returned_between_views_only_if_the_next_would_not_fit(self):
        def trims_when_grown_by(growth):
            sizes = itertools.chain([2**30], itertools.repeat(2**30 + growth))
            with borrowed(model, CPU), mock.patch.multiple(
                "blindspot.live.changes", resident_bytes=lambda: next(sizes), trim_after=mock.DEFAULT
            ) as mocks:
                done = runner.forward(inputs, True)
                runner.backward(done, random_like(done.outputs))
            return mocks["trim_after"].call_count

        model, inputs = models.Rig(), inputs_of(noise(), (1, 2, 3))
        runner = self.compare(model, inputs.selected, room=2**30)[0]
        planned = runner.plan_in_use(inputs).step_bytes
        self.assertEqual(trims_when_grown_by(planned - 1), trims_when_grown_by(0) + len(inputs.selected))

    def test_blocks_in_a_row_are_one_segment_until_a_branch_reads_between_them(self):
        self.assertEqual(self.compare(models.Loose())[1][Kind.LINKED], {"backbone.0", "backbone.1", "backbone.2"})
        changes = self.compare(models.Loose(), other=0.92 + noise() / 20)[1]
        self.assertEqual(changes[Kind.LINKED], {"backbone.0", "backbone.2"})

    def test_a_module_that_mixes_the_views_gets_them_together(self):
        for block in (models.MixingBlock, models.GradientMixingBlock, models.NoisyBlock):
            for selected in (ALL, (1,)):
                with self.subTest(block=block.__name__, selected=selected):
                    changes = self.compare(models.Rig(block), selected)[1]
                    self.assertFalse(changes[Kind.BY_VIEW] & {"backbone", "backbone.1"})
                    self.assertIn("backbone.0", changes[Kind.BY_VIEW])

    def test_views_that_mix_only_on_other_pixels_are_never_taken_apart_there(self):
        bright = noise()
        bright[0, 2] *= 100
        changes = self.compare(models.Rig(models.BranchingBlock), other=bright)[1]
        self.assertIn("backbone.1.first", changes[Kind.BY_VIEW])
        self.assertEqual(self.compare(models.Rig(models.ScalingBlock))[1][Kind.BY_VIEW], {"backbone"})
        runner, changes = self.compare(models.Rig(models.ScalingBlock), other=bright, is_new_frame=True)
        self.assertIn("backbone.0", changes[Kind.BY_VIEW])
        self.assertIn("'backbone' is not run a view at a time", runner.remarks[0])

    def test_a_cached_view_is_known_by_all_its_pixels(self):
        rare = next(seed for seed in range(10**4) if np.random.RandomState(seed).rand() < 0.01)
        runner, changes = self.compare(models.Flipping(0.01), (2,), other=noise(), seed=rare)
        self.assertEqual((runner.is_randomised, changes[Kind.CACHED]), (False, {""}))

    def test_batch_norms_are_folded_unless_their_input_is_read_too(self):
        self.assertEqual(self.compare(models.Rig())[1][Kind.FOLDED], {f"backbone.{n}.norm" for n in (1, 2, 3)})
        for is_detached in (False, True):
            with self.subTest(is_detached), mock.patch.object(
                models.TappingBlock, "is_detached", is_detached, create=True
            ):
                changes = self.compare(models.Rig(models.TappingBlock))[1]
                self.assertEqual((changes[Kind.FOLDED], changes[Kind.BY_VIEW]), (set(), {"backbone"}))

    def test_a_gradient_that_takes_a_hidden_way_is_kept(self):
        for model, hidden in ((models.Leaking, "backbone.2"), (models.Peeking, "backbone.1")):
            with self.subTest(model.__name__):
                changes = self.compare(model(), (0, 3))[1]
                self.assertFalse(set().union(*changes.values()) & {"backbone", hidden})

    def test_a_change_that_alters_the_outputs_is_dropped(self):
        runner, changes = self.compare(models.LeakingValues())
        self.assertNotIn("backbone", changes[Kind.BY_VIEW])
        self.assertIn("'backbone' is not run a view at a time", runner.remarks[0])

    def test_the_search_for_modules_that_can_take_turns_ends_soon(self):
        class Reading(models.Rig):
            def features(self, views):
                return self.backbone(views) * sum(block.kept.detach().mean() for block in self.backbone[1:])

        model = Reading()
        model.backbone = nn.Sequential(model.backbone[0], *(models.LeakingBlock() for _ in range(8)))
        runner, changes = self.compare(model, (1,), room=2**30)
        self.assertEqual((len(runner.remarks), changes[Kind.BY_VIEW]), (4, set()))

    def test_an_attribute_that_only_other_pixels_have_read_is_never_one_views(self):
        class Reading(models.Leaking):
            def features(self, views):
                maps = self.backbone(views)
                return maps * self.backbone[2].kept.detach().mean() if views.mean() > 0.9 else maps

        self.assertEqual(self.compare(Reading())[1][Kind.BY_VIEW], {"backbone"})
        self.assertNotIn("backbone", self.compare(Reading(), other=0.92 + noise() / 20)[1][Kind.BY_VIEW])

    def test_hooks_own_checkpoints_writes_in_place_and_other_orders(self):
        blocks = models.HookedBlock, models.ReentrantBlock, models.OverwritingBlock
        for place, model in enumerate((*map(models.Rig, blocks), models.Reordering())):
            for selected in (ALL, (5,)):
                with self.subTest(place=place, selected=selected):
                    self.assertTrue(self.compare(model, selected)[1][Kind.BY_VIEW])

    def test_a_buffer_that_a_view_has_written_lasts_until_its_backward_pass(self):
        self.assertEqual(self.compare(models.Rig(models.CountingBlock), (5,), 2**30)[1][Kind.BY_VIEW], {"backbone"})

    def test_only_a_model_whose_outputs_vary_is_randomised(self):
        class Drawing(models.Rig):
            def features(self, views):
                np.random.rand()
                return self.backbone(views)

        self.assertFalse(self.compare(Drawing())[0].is_randomised)
        self.assertTrue(self.compare(models.Rig(models.NoisyBlock))[0].is_randomised)
        self.assertTrue(self.compare(models.Flipping(0.3), (2,))[0].is_randomised, "the first seeds fall alike")

    def test_a_models_own_generators_follow_the_seed_and_are_put_back(self):
        class Drawing(nn.Module):
            def forward(self, images):
                one, two, three, four = self.generators
                return images.mean() * torch.tensor(
                    [torch.rand((), generator=one), two.random(), three.rand(), four.random()]
                )

        def generators():
            return torch.Generator(), np.random.default_rng(5), np.random.RandomState(5), random.Random(5)

        model, untouched = Drawing(), Drawing()
        model.generators, untouched.generators = generators(), generators()
        runner = Runner(model, inputs_of(noise(), ALL), False, 1e-4)
        first, other, again = (runner.forward(inputs_of(noise(), ALL, seed), False).outputs[0] for seed in (1, 2, 1))
        self.assertTrue(runner.is_randomised and torch.equal(first, again) and (first != other).all())
        self.assertTrue(torch.equal(model(noise()), untouched(noise())))

    def test_the_model_and_the_generators_are_left_as_they_were(self):
        class Adapting(models.Unexportable):
            def features(self, views):
                self.head.bias.data += 1
                self.tracker.ages += 1
                self.added = views
                self.calls["features"] += 1
                self.slots.seen, self.slots.unset = self.slots.seen + 1, 1
                return super().features(views)

        class Slots:
            __slots__ = ("seen", "unset")

        model = Adapting()
        model.calls, model.slots = collections.Counter(features=1), Slots()
        model.slots.seen = 0
        model.tracker, model.head.weight.grad = types.SimpleNamespace(ages=np.zeros(2)), torch.ones(5, 8, 1, 1)
        model.mix.eval().requires_grad_(False)
        before, clean = copy.deepcopy(model), inputs_of(noise(), (1,))
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
        with borrowed(model, CPU):
            runner = Runner(model, clean, True, 1e-4)
            runner.plan(clean, 0)
            runner.prove(clean)
            runner.forward(clean, True).close()
        self.assertEqual(
            generators, (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate())
        )
        self.assertEqual((model.memory, model.tracker.ages.tolist()), ({"frames": [], "last": None}, [0, 0]))
        self.assertEqual((model.calls, model.slots.seen, hasattr(model.slots, "unset")), ({"features": 1}, 0, False))
        self.assertTrue(torch.equal(model.head.weight.grad, torch.ones(5, 8, 1, 1)))
        for own, earlier in zip(model.modules(), before.modules()):
            self.assertEqual((own.training, vars(own).keys()), (earlier.training, vars(earlier).keys()))
        for own, earlier in zip((*model.parameters(), *model.buffers()), (*before.parameters(), *before.buffers())):
            self.assertTrue(torch.equal(own, earlier) and own.requires_grad == earlier.requires_grad)
        self.assertNotIn("round", vars(torch.Tensor))

    @unittest.skipUnless(hasattr(torch.backends.cudnn, "conv"), "this PyTorch has one set of flags")
    def test_the_flags_for_tf32_are_put_back_whichever_the_user_has_set(self):
        matmul = torch.backends.cuda.matmul
        self.addCleanup(torch.set_float32_matmul_precision, "highest")
        for choose, read, chosen in (
            (partial(setattr, matmul, "fp32_precision"), lambda: matmul.fp32_precision, "tf32"),
            (torch.set_float32_matmul_precision, torch.get_float32_matmul_precision, "medium"),
        ):
            choose(chosen)
            with allowing_tf32(False):
                self.assertFalse(matmul.allow_tf32 or torch.backends.cudnn.allow_tf32)
            self.assertEqual((read(), torch.backends.cudnn.allow_tf32), (chosen, True))

    def test_rounding_is_bridged_only_where_it_hides_the_gradient(self):
        class Rounding(nn.Module):
            def forward(self, images):
                doubled = 2 * images
                return (images * 4).round() / 4, doubled - torch.floor(doubled)

        clean = inputs_of(noise(), ALL)
        runner = Runner(Rounding(), clean, True, 1e-4)
        for place, slope in enumerate((1, 2)):
            done = runner.forward(clean, True)
            self.assertTrue(torch.equal(done.outputs[0], (noise() * 4).round() / 4))
            gradient = runner.backward(done, [torch.ones_like(noise()) if own == place else None for own in range(2)])
            self.assertLess(float((gradient - slope).abs().max()), 1e-5)
