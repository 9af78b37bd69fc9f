import copy
import gc
import unittest

import numpy as np
import zoo
from zoo import arrays, callbacks, corners, like_callbacks, objects, scalars, strings


class Arrays(unittest.TestCase):
    def test_no_layout_is_copied(self):
        whole = np.zeros((40, 60))
        for array in whole, whole.T, whole[3::2, ::-3]:
            self.assertEqual(arrays.address_of(array), array.ctypes.data)
        self.assertEqual(arrays.start_of(60, whole[1]), whole[1].ctypes.data)

    def test_either_order_has_the_same_indices(self):
        for order in "CF":
            a = np.zeros((2, 3), np.int32, order=order)
            self.assertIs(arrays.number(a), a)
            self.assertEqual(a.tolist(), [[11, 12, 13], [21, 22, 23]])
            self.assertEqual(arrays.corner(2, np.array([[1.0, 2], [3, 4]], order=order)), 3)
        self.assertEqual(arrays.corner(2, np.array([1.0, 2])), 2)

    def test_a_strided_array_reaches_a_contiguous_dummy(self):
        x = np.ones(4, np.float32)
        arrays.twice(x[::2])
        self.assertEqual(x.tolist(), [2, 1, 2, 1])
        arrays.twice(x[:2], np.array([1, 2, 3], np.float32)[::-2])
        self.assertEqual(x.tolist(), [7, 3, 2, 1])

    def test_results(self):
        self.assertEqual(arrays.squares(3).tolist(), [1, 4, 9])
        self.assertEqual(arrays.squares(0).tolist(), [])
        self.assertEqual(arrays.outer([1, 2], [3, 4, 5]).tolist(), [[3, 4, 5], [6, 8, 10]])
        self.assertEqual(arrays.evens(2).tolist(), [2, 4])
        self.assertIsNone(arrays.evens(0))
        self.assertEqual(arrays.append(arrays.append(None, 1), 2).tolist(), [1, 2])
        self.assertEqual(arrays.inner([1j, 2], [1j, 1j]), 1 + 2j)
        self.assertEqual([it.tolist() for it in arrays.sums([1, 2])], [[1, 3], [2, 4]])

    def test_a_pointer_result_is_a_view(self):
        arrays.stored()[1] = 30
        self.assertEqual(arrays.store.tolist(), [1, 2, 30])

    def test_logicals(self):
        mask = np.array([True, False, False])
        self.assertEqual(arrays.invert(mask), 2)
        self.assertEqual(mask.tolist(), [False, True, True])

    def test_bad_arrays_are_refused(self):
        frozen = np.ones(2, np.float32)
        frozen.flags.writeable = False
        self.assertRaisesRegex(ValueError, "read-only", arrays.twice, frozen)
        self.assertRaisesRegex(TypeError, "float32", arrays.twice, np.ones(2))
        self.assertRaisesRegex(TypeError, "rank 1", arrays.twice, np.ones((2, 2), np.float32))
        self.assertRaisesRegex(TypeError, "NumPy array", arrays.twice, [1.0])
        self.assertRaisesRegex(ValueError, "shape", arrays.start_of, 3, np.ones(2))


class Scalars(unittest.TestCase):
    def test_optionals_and_keywords(self):
        self.assertEqual(scalars.given(), 0)
        self.assertEqual(scalars.given(1, 2, "abc", True), 1321)
        self.assertEqual(scalars.given(d=False, b=3), 2030)

    def test_outputs_are_returned(self):
        self.assertEqual(scalars.divide(2**40 + 1, 2), (2**39, 1, False))
        self.assertEqual(scalars.step(1), 1 + scalars.counter)
        self.assertEqual(scalars.turned(1 + 2j), -2 + 1j)

    def test_bad_scalars_are_refused(self):
        self.assertRaises(TypeError, scalars.step, 1.5)
        self.assertRaises(TypeError, scalars.cube, "1")
        self.assertRaises(OverflowError, scalars.step, 2**31)

    def test_generics(self):
        self.assertEqual([scalars.kind_of(x) for x in (1, 1.0, np.ones(2), "a")], [1, 2, 3, 4])
        self.assertEqual(scalars.kind_of_real(1), 2)
        self.assertRaisesRegex(TypeError, "no specific", scalars.kind_of, 1j)
        self.assertEqual((scalars.described(5), scalars.described("abc")), (5, -3))
        self.assertEqual(scalars.cube(np.array([[1.0, 2], [3, 4]])).tolist(), [[1, 8], [27, 64]])

    def test_elementals_take_arrays(self):
        grid = np.arange(6.0).reshape(2, 3)
        for x in grid, grid.T, grid[:, ::2], grid[:0]:
            self.assertEqual(scalars.cube(x).tolist(), (x**3).tolist())
        digits = np.array([[3, 12]], np.int16)
        same, over = scalars.carry(digits, 10)
        self.assertEqual((same is digits, digits.tolist(), over.tolist()), (True, [[3, 2]], [[False, True]]))
        self.assertRaises(TypeError, scalars.carry, digits, 1.5)
        self.assertRaises(ValueError, scalars.carry, digits, [[2], [3]])
        x = np.ones(2, np.float32)
        self.assertIs(scalars.bump(scalars.bump(x), by=[1, 2]), x)
        self.assertEqual((x.tolist(), scalars.bump(x[:0]).dtype), ([3, 6], np.float32))

    def test_a_long_double_keeps_its_digits(self):
        x = np.longdouble(1) / 7
        self.assertEqual(scalars.third(x), x / 3)

    def test_module_data(self):
        self.assertEqual((scalars.answer, scalars.green, scalars.primes.tolist()), (42, 2, [2, 3, 5]))
        self.assertEqual(scalars.motto, 'say "*/" \\ ??/')
        self.assertIsNone(scalars.table)
        scalars.table, scalars.title, scalars.verbose = [[1, 2], [3, 4]], "café", True
        scalars.table[0, 1] = 20
        self.assertEqual((scalars.total(), scalars.title, scalars.verbose), (28, "café", True))
        self.assertRaises(AttributeError, setattr, scalars, "answer", 1)


class Strings(unittest.TestCase):
    def test_comments_arrive_as_they_were_written(self):
        self.assertIn('Says """hello""" */ /* to Zoë \\N ??/\n', strings.greet.__doc__)
        self.assertIn("name  ! As in C:\\\n", strings.greet.__doc__)

    def test_in_and_out(self):
        self.assertEqual((strings.greet("wörld"), strings.greet("")), ("hello wörld", "hello "))
        self.assertEqual((strings.fixed(), strings.reversed("abc")), ("abc", "cba"))
        self.assertEqual((strings.message(7), strings.shout("abc")), ("code 7", "!bc"))
        self.assertEqual(strings.extend(strings.extend(None)), "new++")

    def test_arrays(self):
        self.assertEqual(strings.joined(["a", "bcd"]), "a;bcd;")
        self.assertEqual(strings.halves("abcd").tolist(), ["ab", "cd"])


class Objects(unittest.TestCase):
    def test_calls_dispatch(self):
        self.assertEqual([objects.animal().sound(), objects.animal.sound(objects.dog())], ["...", "woof"])
        self.assertIsInstance(objects.adopt(True), objects.dog)
        self.assertIsNone(objects.adopt(False))
        self.assertEqual(objects.breed().sound(), "woof")

    def test_an_object_is_finalised_once(self):
        gc.collect()
        pet, before = objects.dog(), objects.buried
        del pet
        self.assertEqual(objects.buried, before + 1)

    def test_components_and_copies(self):
        pet = objects.dog(legs=3, meals=[1, 2])
        pet.place.parts[1] = 5
        twin = copy.copy(pet)
        pet.meals[0] = 9
        self.assertEqual((twin.legs, twin.meals.tolist(), twin.place.parts.tolist()), (3, [1, 2], [0, 5]))
        self.assertFalse(hasattr(pet, "secret"))

    def test_a_part_keeps_its_object_alive(self):
        gc.collect()
        before = objects.buried
        meals = objects.dog(meals=[1, 2]).meals
        self.assertEqual((objects.buried, meals.tolist()), (before, [1, 2]))

    def test_operators_constructors_and_lists(self):
        self.assertEqual(((objects.vector(1.0) + objects.vector(2.0)) * 2).parts.tolist(), [6, 6])
        self.assertEqual(objects.vector().dimensions(), 2)
        self.assertEqual(objects.lengths(objects.fan(3)), 6)
        self.assertEqual(objects.mirrored(objects.point(1, 2)).x, 2)

    def test_pointer_components(self):
        head = objects.node(value=1)
        self.assertIsNone(head.next)
        objects.grow(head)
        self.assertEqual(head.next.value, 2)
        objects.prune(head)

    def test_wrong_and_freed_objects_are_refused(self):
        self.assertRaises(TypeError, objects.grow, objects.dog())
        with objects.dog() as pet:
            pass
        self.assertRaisesRegex(ValueError, "freed", pet.sound)


class Callbacks(unittest.TestCase):
    def test_functions(self):
        self.assertEqual(callbacks.midpoint(lambda x: x * x, 0, 2), 2)
        self.assertEqual(callbacks.midpoint(lambda x: callbacks.midpoint(lambda y: y, 0, x), 0, 4), 8)
        self.assertEqual(callbacks.measured(lambda x: x.max(), [1, 7, 2]), 7)

    def test_functions_that_give_arrays(self):
        self.assertEqual(callbacks.summed(lambda n, x: [x[1]] * n, 3), 6)
        self.assertEqual(callbacks.stepped(lambda t, y: t * y, [1, 2]).tolist(), [3, 6])

    def test_a_stored_callback_stays_its_own(self):
        solvers = [callbacks.solver() for _ in range(3)]
        for factor, solver in enumerate(solvers):
            solver.start(lambda x, factor=factor: factor * x)
        gc.collect()
        x, seen = np.array([2.0]), []
        solvers[2].advance(x)
        solvers[1].advance(x, watch=lambda who, text: seen.append((who.step, text)))
        self.assertEqual((x[0], seen), (6, [(0.5, "stepped")]))

    def test_an_exception_reaches_the_caller(self):
        self.assertRaises(ZeroDivisionError, callbacks.midpoint, lambda x: 1 / 0, 0, 1)
        self.assertRaises(TypeError, callbacks.midpoint, 1, 0, 1)


class Corners(unittest.TestCase):
    def test_objects_of_private_types(self):
        corners.journal.note(2.5)
        corners.journal.note("text")
        corners.journal.lines += 1
        self.assertEqual((corners.journal.lines, corners.journal.last.tolist()), (2, [0, 2.5]))
        self.assertEqual(corners.status.failure, 1)
        self.assertRaises(AttributeError, setattr, corners.status, "failure", 2)

    def test_an_optional_that_cannot_cross_is_left_out(self):
        self.assertEqual(corners.configured(1, 2), 12)

    def test_a_copy_is_made_by_the_defined_assignment(self):
        one = corners.shared()
        one.open()
        other = copy.copy(one)
        self.assertEqual(one.owners(), 2)
        del other
        self.assertEqual(one.owners(), 1)

    def test_a_tree_that_fortran_owns(self):
        root, seen = corners.plant(None, "root"), []
        corners.graft(root, corners.plant(None, "leaf"))
        leaf, found = corners.descend(root)
        self.assertEqual((leaf.name, found, corners.descend(leaf)), ("leaf", True, (None, False)))
        corners.walk(root, lambda p: bool(seen.append(p.name)))
        self.assertEqual(seen, ["root", "leaf"])
        self.assertIsNone(corners.fell(root))
        self.assertRaisesRegex(ValueError, "freed", corners.descend, root)

    def test_odd_outputs(self):
        self.assertEqual((corners.find_flag(), corners.list_words().tolist()), (True, ["ab", "c"]))

    def test_odd_arrays(self):
        a = np.zeros((30, 20), order="F")
        for packed in a, a[:, :1], np.zeros((5, 1)):
            self.assertEqual(corners.packed_address(packed), packed.ctypes.data)
        self.assertEqual(corners.shifted(np.arange(12.0).reshape(2, 2, 3)), 4 + 12)
        self.assertEqual([corners.length(x) for x in ([], np.ones(0), np.broadcast_to(1.0, 5))], [0, 0, 5])

    def test_odd_homes(self):
        x = np.zeros(2)
        corners.described(x)
        zoo.outside(x, corners.tree("abc"), by=2)
        self.assertEqual((x.tolist(), corners.elsewhere([2, 3])), ([10, 10], 6))


class Others(unittest.TestCase):
    def test_a_module_can_be_imported_from(self):
        from zoo.strings import greet

        self.assertIs(greet, strings.greet)

    def test_keywords_gain_an_underscore(self):
        self.assertEqual(zoo.class_.int(for_=1, lambda_=2, self=3), 123)
        self.assertEqual((zoo.class_.new().lambda_, zoo.class_.a_b(), zoo.class_a.b()), (2, 1, 2))

    def test_fortran_77(self):
        self.assertEqual((zoo.boost(2), zoo.damp(6), zoo.signum(5)), (15, 2, 2))
        zoo.tune.kount = 1
        self.assertEqual((zoo.boost(2), zoo.tune.gain.tolist(), zoo.stars(3)), (5, [1.5, 2.5], "***"))
        x = np.ones(2, np.float32)
        zoo.apply(lambda n, x: x.fill(n), 2, x)
        self.assertEqual(x.tolist(), [2, 2])

    def test_a_complex_number_finds_its_place_among_many(self):
        given = 0, 0, 0, 0, 1 + 2j, 3
        self.assertEqual((scalars.crowded(*given, []), scalars.crowded_values(*given)), (123, 123))

    def test_strings_from_a_callback_are_filled_with_blanks(self):
        def label(labels):
            labels[0] = "b"
            return "a"

        self.assertEqual(callbacks.labelled(label), "a  b  old")

    def test_a_last_bound_of_one_means_any_size(self):
        x, work = np.zeros(2, np.float32), np.zeros(4, np.float32)
        zoo.sweep(lambda n, x: x.__setitem__(1, 7), 2, x, work)
        self.assertEqual(work.tolist(), [0, 0, 0, 7])


class Lookalikes(unittest.TestCase):
    def test_the_c_library_takes_no_call(self):
        self.assertEqual(like_callbacks.through_y0(1), 101)

    def test_an_empty_constant_is_an_array(self):
        self.assertEqual(like_callbacks.nothing.tolist(), [])

    def test_left_out_is_absent_and_none_is_empty(self):
        self.assertEqual(like_callbacks.count_present(), (0, None, None, None))
        self.assertEqual(like_callbacks.count_present(None, None, None), (111, None, None, None))

    def test_a_part_can_replace_its_whole(self):
        chain = like_callbacks.chain(1, like_callbacks.chain(2))
        chain.next.next = like_callbacks.chain(3)
        chain.next = chain.next.next
        self.assertEqual((chain.next.link, chain.next.next), (3, None))

    def test_a_length_follows_another(self):
        self.assertEqual(strings.both(), ("a", "b"))
        self.assertEqual(strings.backwards(["", ""], ["a", "bcd"]), ["bcd", "a"])
        self.assertRaisesRegex(ValueError, "too long", strings.backwards, np.zeros(2, "U1"), ["a", "bcd"])


unittest.main()
