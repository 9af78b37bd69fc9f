import copy
import gc
import inspect
import pickle
import signal
import subprocess
import sys
import unittest
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from hazards import FortranError, exits, lives, values


class Exits(unittest.TestCase):
    def test_a_stop_is_an_exception_and_the_library_goes_on(self):
        for how, words in enumerate(["bad input", "worse input", "3", "No such file", "", "6", "STOP", "4"], 1):
            with self.subTest(how):
                self.assertRaisesRegex(FortranError, words, exits.quit, how)
                self.assertEqual(exits.quit(0), 0)
        with self.assertRaises(FortranError) as caught:
            exits.quit(3)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).code, 3)

    def test_an_exception_ends_a_loop_and_a_write(self):
        self.assertRaises(KeyError, exits.bracket, lambda x: {}["typo"])
        self.assertRaises(KeyError, exits.show, lambda x: {}["typo"])
        self.assertRaisesRegex(FortranError, "bad input", exits.bracket, lambda x: exits.quit(1))
        self.assertRaises(TypeError, exits.bracket, lambda x: None)

        def endless(x):
            return exits.bracket(endless)

        self.assertRaises(RuntimeError, endless, 0)
        self.assertEqual((exits.bracket(lambda x: x - 2.5), exits.quit(9)), (3, 9))

    def test_a_harmless_trap_is_an_exception(self):
        for _ in range(2):
            self.assertRaisesRegex(FortranError, "division by zero", exits.trapped, 0)
            self.assertRaisesRegex(FortranError, "not allocated", exits.trapped, -1)
        code = "import ctypes, faulthandler, hazards; hazards.exits.quit(0); faulthandler.enable(); hazards.exits.trapped(1); ctypes.string_at(8)"
        crashed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False, timeout=60)
        self.assertEqual((crashed.returncode, b"Fatal Python error" in crashed.stderr), (-signal.SIGSEGV, True))

    def test_a_file_is_read_anew_after_a_stop(self):
        Path("numbers.txt").write_text("-1\n2\n")
        for _ in range(2):
            self.assertRaisesRegex(FortranError, "negative", exits.first_number, "numbers.txt")

    def test_an_interrupt_ends_a_computation(self):
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(2):
            with self.assertRaises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                exits.spin()

    def test_threads_take_turns(self):
        self.assertEqual(list(ThreadPoolExecutor(4).map(exits.smooth, range(8))), list(range(8)))
        roots = ThreadPoolExecutor(4).map(lambda k: exits.bracket(lambda x: x - 100 * k), range(8))
        self.assertEqual(list(roots), [100 * k + 1 for k in range(8)])

    def test_lines_keep_their_order(self):
        code = "from hazards import exits; print('a'); exits.say('b'); print('c'); exits.say('d')"
        with open("lines.txt", "w+") as file:
            subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
            file.seek(0)
            self.assertEqual(file.read().split(), list("abcd"))


class Lives(unittest.TestCase):
    def test_a_view_outlasts_a_reallocation(self):
        for count in 300, 100_000:
            grid = lives.solved(count)
            before, part = grid.values, grid.values[:2]
            grid.resize(10, 5.0)
            lives.field = np.ones(count)
            old, lives.field = lives.field, [3]
            self.assertEqual((before.sum(), part.sum(), old.sum(), grid.values.sum()), (2 * count, 4, count, 50))
            self.assertRaisesRegex(ValueError, "read-only", before.fill, 0)

    def test_a_part_knows_that_it_is_gone(self):
        grid = lives.solved(3)
        parts = grid.corner, grid.cells[1]
        grid.resize(0, 0)
        for part in parts:
            self.assertRaisesRegex(ValueError, "freed", getattr, part, "number")

    def test_a_view_outlasts_its_object(self):
        with lives.solved(3) as grid:
            view = grid.values
        self.assertEqual(view.tolist(), [2, 2, 2])
        grid, kept = lives.solved(100_000), []
        view = grid.values
        lives.steal(grid)
        lives.show_local(lambda it: kept.append(it.sides))
        exits.quit(0)
        self.assertEqual((view.sum(), kept[0].tolist()), (200_000, [1, 2]))

    def test_a_target_lives_while_fortran_points_to_it(self):
        for given in np.arange(1000.0), list(range(1000)), np.arange(1000.0).tolist():
            lives.lend(given)
            del given
            gc.collect()
            self.assertEqual((np.full(1000, -1.0).size, lives.lent[999]), (1000, 999))

    def test_a_target_follows_wrappers_stops_and_copies(self):
        given = lives.pointers()
        lives.point_through(given, np.ones(1000))
        self.assertRaises(FortranError, lives.point_through, given, -np.ones(1000))
        lives.install(given)
        lives.lend(np.ones(1000))
        lent, tail = lives.lent, lives.tail([1.0] * 1000)
        for _ in range(2):
            lives.lend(np.zeros(1))
        del given
        gc.collect()
        self.assertEqual([it.sum() for it in (*(it.at for it in lives.installed.all), lent, tail)], [1000, -1000, 1000, 999])

    def test_an_allocatable_argument_is_the_object_itself(self):
        buffer, grid = lives.increase(lives.increase(None)), lives.solved(3)
        lives.renumber(grid.corner)
        self.assertEqual((lives.peek(buffer), lives.peek(buffer), grid.corner.number), (2, 2, -3))
        self.assertRaisesRegex(FortranError, "part of another", lives.renumber, grid.corner)
        self.assertEqual([lives.renumber(it) for it in (lives.cell(-1), lives.renumber(None))], [None, None])

    def test_what_has_a_finaliser_is_never_copied(self):
        first = lives.stretch(None, 2)
        second = lives.stretch(first, 3)
        self.assertEqual((lives.queued(second), lives.queued(second), second[:2]), (6, 6, first))
        self.assertEqual(lives.queued(lives.stretch(second, 1)), 1)
        self.assertRaisesRegex(ValueError, "freed", lives.queued, first)
        self.assertRaisesRegex(ValueError, "twice", lives.stretch, first[:1] * 2, 2)
        self.assertRaisesRegex(ValueError, "part of another", lives.stretch, lives.rack().slots, 2)
        hammer = lives.sharpen(lives.sharpen(lives.hammer()))
        self.assertEqual((lives.stored(hammer), lives.stored(hammer)), (2, 2))
        cells = [lives.cell(3)]
        self.assertEqual([it.number for it in lives.add_cell(cells) + cells], [3, 7, 3])

    def test_what_a_stop_has_left_in_fortran_counts_as_freed(self):
        channels = lives.stretch(None, 1)
        self.assertRaises(FortranError, lives.stretch, channels, -1)
        self.assertRaisesRegex(ValueError, "freed", lives.queued, channels)

    def test_no_slice_of_the_stack_is_kept(self):
        kept = []
        self.assertRaisesRegex(ValueError, "kept a slice", lives.show_local, lambda it: kept.append(it.sides[:1]))
        lives.show_local(lambda it: kept.append(it.sides[:1].copy()))
        lives.show_local(lambda it: it.sides[1:].fill(5) or kept.append(it.sides))
        lives.show_local(lambda it: it.sides[1:])
        self.assertEqual([it.tolist() for it in kept[1:]], [[1], [1, 5]])

    def test_lower_bounds_come_back(self):
        lives.shift_field()
        self.assertEqual(lives.shifted(lives.field).lower, -1)
        self.assertEqual(lives.shifted(lives.shifted(None).a).lower, 0)

    def test_a_callback_may_keep_its_array(self):
        history = []
        lives.iterate(lambda x: history.append(x) or 0)
        self.assertEqual(np.array(history).tolist(), [[1, 1], [2, 2], [3, 3]])

    def test_stored_callbacks_stay_their_own(self):
        series = lives.series()
        lives.choose(lambda x: 7)
        for k in range(100):
            series.add(lambda x, k=k: k)
            lives.iterate(lambda x: -9)
        twin = copy.copy(series)
        del series
        gc.collect()
        self.assertEqual((twin.total(), lives.use_chosen()), (4950, 7))

    def test_an_object_that_lends_its_method_is_collected(self):
        class Owner:
            def __init__(self):
                self.series = lives.series()
                self.series.add(self.term)

            def term(self, x):
                return 1

        owner = weakref.ref(Owner())
        gc.collect()
        self.assertIsNone(owner())

    def test_a_callback_gives_allocatables(self):
        class Flat(lives.model):
            def rate(self, x):
                return 3

        self.assertEqual(lives.outcome(lambda n: (lives.model(n), "é", None), 2), "é****")
        self.assertEqual(lives.outcome(lambda n: (Flat(), None, lives.complaint("!")), 1), "-***!")
        self.assertEqual(lives.outcome(lambda n: (Flat(), "absent", None), 0), "absent")
        self.assertEqual(lives.outcome(lambda n: {"error": lives.complaint("no")}, 1), "-no")
        self.assertRaisesRegex(TypeError, "must be a .*model", lives.outcome, lambda n: (1, None, None), 1)

    def test_a_subclass_overrides(self):
        class Faster(lives.model):
            def rate(self, x):
                return 100 * super().rate(x)

        class Decay(lives.equation):
            def __init__(self, k):
                super().__init__()
                self.k = k

            def derive(self, y):
                return -self.k * y

        self.assertEqual((lives.model().run(), Faster(scale=3).run(), copy.copy(Faster()).run()), (2, 600, 200))
        y = np.array([4.0, 8])
        lives.euler(Decay(0.25), y)
        self.assertEqual(y.tolist(), [3, 6])
        self.assertRaisesRegex(TypeError, "abstract", lives.equation)


class Values(unittest.TestCase):
    def test_every_declared_size_is_checked(self):
        for call in (
            values.by_variable,
            lambda y: values.by_component(values.mesh(), y),
            lambda y: values.by_element([100, 1], y),
            lambda y: values.by_function(10, y),
        ):
            room = np.zeros(100)
            self.assertRaises(ValueError, call, room[:3])
            self.assertFalse(room[3:].any())
            call(room)
            self.assertTrue(room.all())
        self.assertRaises(ValueError, setattr, values, "pair", [1, 2, 3])

    def test_a_size_may_be_left_out(self):
        self.assertEqual((values.dot([1, 2], [3, 4]), values.dot(1, [1, 2], [3, 4]), values.dot([1, 2], [3, 4], n=1)), (11, 3, 3))
        self.assertRaises(ValueError, values.dot, [1, 2], [3, 4, 5])

    def test_outputs_have_names(self):
        found = values.extremes(np.array([3, 1, 2], np.int32))
        self.assertEqual((found.least, found.most, pickle.loads(pickle.dumps(found))), (1, 3, (1, 3)))
        self.assertEqual(str(inspect.signature(values.extremes)), "(x)")
        self.assertIs(pickle.loads(pickle.dumps(values.extremes)), values.extremes)

    def test_no_number_changes(self):
        self.assertEqual(values.added(np.array([1.0, 2])), 3)
        self.assertRaises(TypeError, values.added, np.array([1.5]))
        self.assertRaises(OverflowError, values.added, np.array([2**31]))
        self.assertRaises(OverflowError, values.single, 1e300)
        self.assertRaisesRegex(ValueError, "masked", values.extremes, np.ma.array([1.0, 2], mask=[0, 1]))
        self.assertEqual([values.width(x) for x in (1, 2**31 + 1, 0.1, np.float32(1))], [0, 8, 8, 4])

    def test_no_write_is_lost(self):
        self.assertRaises(TypeError, values.double, np.ones(2, np.float32))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            self.assertRaisesRegex(RuntimeWarning, "changed x", values.halve, 1.0)
            self.assertRaisesRegex(RuntimeWarning, "changed x", values.bump, 1)
            self.assertRaisesRegex(RuntimeWarning, "cut", values.add_if_any, "run")
        self.assertEqual(values.left_alone(lambda y: y.__setitem__(0, 1)), 4)
        grid = lives.solved(1)
        self.assertRaisesRegex(TypeError, "whole new list", grid.cells.append, lives.cell())
        grid.cells += [lives.cell(7)]
        self.assertEqual([it.number for it in grid.cells], [0, 0, 7])
        self.assertRaisesRegex(ValueError, "read-only", values.codes.fill, "a")
        x = np.ones(1)
        values.halve(x)
        self.assertEqual(x[0], 0.5)

    def test_no_string_is_cut(self):
        self.assertRaisesRegex(ValueError, "cut", values.report, 3000)
        self.assertEqual((values.report(3000, s=4000), values.add_suffix("run")), ("x" * 3000, "run.dat"))
        self.assertEqual(values.name_all(["", ""]), ["pressure"] * 2)
        names = ["a", "b"]
        values.old_names(names)
        self.assertEqual((names, values.is_number("123"), values.add_if_any("run     ")), (["pressure"] * 2, (True, "123"), "run.dat"))
        self.assertRaisesRegex(ValueError, "room for 3", values.short, "abcd")
        self.assertRaisesRegex(ValueError, "room for 4", setattr, values, "label", "abcde")
        self.assertRaisesRegex(ValueError, "room for 2", setattr, values, "codes", ["a", "abc"])

    def test_a_generic_is_chosen_by_what_it_gives(self):
        self.assertEqual([values.get("ab", value=it) for it in (int, float, str)], [2, 2.5, "ab!"])
        self.assertEqual(values.get("ab", value=list[float]).tolist(), [1, 2])
        self.assertRaisesRegex(TypeError, "value=float", values.get, "ab")
        self.assertEqual(values.sample(lambda x: x), 0.1)

    def test_what_a_callback_returns_is_stored(self):
        for f in lambda x: (1, 2 * x), lambda x: [1, 2 * x], lambda x, dy: (1, 2 * x), lambda x: {"y": 1, "dy": 2 * x}:
            self.assertEqual(values.both(f), 7)
        self.assertRaises(ValueError, values.both, lambda x: (1, [1, 2, 3]))

    def test_an_assignment_to_a_parameter_is_not_lost(self):
        def unread(y):
            y = np.ones(2)  # noqa: F841

        def unreturned(y):
            y = np.zeros(2)
            y[0] = 1

        def computed(y):
            y = y * 2

        def returned(y):
            y = np.zeros(2)
            y[0] = 1
            return y

        def in_place(y):
            y *= 2

        def filled(y):
            y = np.add(y, 1, out=y)

        def reshaped(y):
            y = y.reshape(1, 2)
            y[0] = 5

        def scratch(y):
            for _ in range(2):
                y[0] = 1
                y = y * 2

        for lost in unread, unreturned, computed:
            self.assertRaisesRegex(TypeError, "assigns to its parameter for y", values.left_alone, lost)
        self.assertEqual([values.left_alone(it) for it in (returned, in_place, filled, reshaped, scratch)], [1, 12, 8, 10, 4])

        def increase(count):
            count += 1

        self.assertRaisesRegex(TypeError, "by its name", values.counted, increase)
        self.assertEqual(values.counted(lambda count: {"count": count + 1}), 2)

        class Lost(lives.equation):
            def derive(self, y, dy):
                dy = -y  # noqa: F841

        self.assertRaisesRegex(TypeError, "derive assigns to its parameter for dy", Lost)

    def test_arrays_of_any_type(self):
        self.assertEqual([values.any_sum(x) for x in ([1, 2], np.ones(4)[::2], ["abc", "d"])], [3, 2.5, 6])


unittest.main()
