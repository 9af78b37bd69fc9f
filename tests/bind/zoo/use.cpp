#include "zoo.hpp"

#include <cassert>

using namespace zoo;
using linklens::view;

template <class Error, class Action> static bool throws(Action action)
{
    try {
        action();
    } catch (const Error &) {
        return true;
    }
    return false;
}

template <class T> static bool holds(const view<T> &array, const std::vector<T> &elements)
{
    return std::equal(array.begin(), array.end(), elements.begin(), elements.end());
}

static void use_arrays()
{
    std::vector<double> big(600), x{1, 2}, running(2);
    assert(arrays::address_of(view<double, 2>::row_major(big.data(), {20, 30})) == intptr_t(big.data()));
    assert(arrays::start_of(600, big) == intptr_t(big.data()));
    assert(throws<std::length_error>([&] { arrays::start_of(601, big); }));
    int rows[2][3];
    arrays::number(view<int, 2>::row_major(rows[0], {2, 3}));
    assert(rows[0][2] == 13 && rows[1][0] == 21);
    assert(holds(arrays::squares(3), {1, 4, 9}));
    assert(arrays::outer(x, x)(1, 1) == 4);
    assert(corners::length({0, 5}) == 2 && arrays::corner(2, {0, 5}) == 5);
    linklens::array<int> found;
    arrays::evens(2, found);
    assert(holds(found, {2, 4}));
    arrays::evens(0, found);
    assert(!found);
    linklens::array<double> list;
    arrays::append(list, 1), arrays::append(list, 2);
    assert(holds(list, {1, 2}) && holds(arrays::stored(), {1, 3}));
    arrays::sums(x, running);
    assert(running[1] == 3);
}

static void use_scalars_and_strings()
{
    assert(scalars::given() == 0 && scalars::given(1, 2, "abc", true) == 1321 && scalars::given({}, 3) == 30);
    int64_t quotient, remainder;
    bool is_exact;
    scalars::divide(6, 3, quotient, remainder, is_exact);
    assert(quotient == 2 && is_exact);
    assert(scalars::kind_of(1) == 1 && scalars::kind_of(1.0) == 2 && scalars::kind_of("a") == 4);
    assert(scalars::kind_of(std::vector<double>(2)) == 3 && scalars::described("abc") == -3);
    assert(scalars::kind_of(true) == 5);
    assert(scalars::turned({1, 2}) == std::complex<float>(-2, 1));
    static_assert(scalars::answer == 42 && scalars::motto.size() == 14);
    scalars::set_title("new");
    assert(scalars::title() == "new" && !scalars::table());

    assert(strings::greet("you") == "hello you" && strings::fixed() == "abc" && strings::reversed("abc") == "cba");
    std::string text;
    strings::extend(text), strings::extend(text), strings::shout(text);
    assert(text == "!ew++");
    strings::message(7, text);
    assert(text == "code 7");
    std::vector<std::string> parts;
    strings::halves("abcd", parts);
    assert(strings::joined(parts) == "ab;cd;");
}

static void use_objects()
{
    {
        objects::dog pet;
        pet.set_meals(std::vector<int>{1, 2});
        pet.place().parts()(1) = 5;
        const objects::animal twin = pet;
        pet.meals()(0) = 9;
        assert(twin.sound() == "woof" && twin.meals()(0) == 1 && twin.place().parts()(1) == 5);
        objects::set_buried(0);
    }
    assert(objects::buried() == 2);
    objects::animal pet;
    objects::adopt(true, pet);
    assert(linklens::cast<objects::dog>(pet) && objects::breed().sound() == "woof");
    objects::adopt(false, pet);
    assert(throws<std::invalid_argument>([&] { pet.sound(); }));
    assert(((objects::vector(1) + objects::vector(2)) * 2).parts()(0) == 6);
    assert(objects::lengths(objects::fan(3)) == 6);
}

static void use_callbacks()
{
    const double factor = 3;
    assert(callbacks::midpoint([&](double x) { return factor * x; }, 0, 2) == 6);
    assert(throws<int>([] { callbacks::midpoint([](double) -> double { throw 1; }, 0, 2); }));
    std::vector<double> x{2};
    assert(callbacks::measured([](view<const double> all) { return all(0); }, x) == 2);
    callbacks::solver solver;
    solver.start([=](view<const double> at, view<double> rate) { rate(0) = factor * at(0); });
    std::string seen;
    solver.advance(x, [&](callbacks::solver &who, std::string_view text) { who.set_step(1), seen = text; });
    assert(callbacks::labelled([](view<char> title, char *) { title(0) = 'a'; }) == "a  oldold");
    assert(x[0] == 5 && seen == "stepped" && solver.step() == 1);
}

static void use_corners()
{
    corners::journal::note("text");
    assert(corners::journal::lines() == corners::status::failure() && corners::configured(1, 2) == 12);
    corners::tree root(nullptr), leaf(nullptr), found(nullptr);
    corners::plant(root, "root"), corners::plant(leaf, "leaf"), corners::graft(root, leaf);
    corners::descend(root, found);
    std::string seen;
    corners::walk(root, [&](const corners::tree *at, bool &finished) { seen += at->name(), finished = false; });
    corners::fell(root);
    assert(seen == "rootleaf" && found && !root);
    assert(corners::is_given(0, std::vector<double>()) && !corners::is_given(0));
    corners::shared one;
    one.open();
    assert(corners::shared(one).owners() == 2);
    assert(one.owners() == 1 && corners::length(std::vector<double>()) == 0);
}

static void use_lookalikes()
{
    using namespace like_callbacks;
    std::vector<double> four(4);
    assert(which(std::vector<int>{1}) == 2 && which(cat()) == 5 && which(chain()) == 6);
    assert(which(view<double, 2>(four.data(), {2, 2})) == 3 && which(four) == 4 && which(four.data()) == 4);
    static_assert(std::is_assignable_v<chain &, chain> && !std::is_assignable_v<decltype(chain().next()), chain>);
    std::string first, second;
    strings::both(first, second);
    std::vector<std::string> turned;
    strings::backwards(turned, {"a", "bcd"});
    assert(second == "b" && turned == (std::vector<std::string>{"bcd", "a"}));
}

int main()
{
    use_lookalikes();
    use_corners();
    use_arrays();
    use_scalars_and_strings();
    use_objects();
    use_callbacks();
    assert(class_::int__(1, 2, 3) == 123 && class_::int_() == -1 && class_::new_().delete_() == 1);
    assert(boost(2) == 15 && tune.kount == 3 && signum(-1) == 1 && stars(2) == "**");
}
