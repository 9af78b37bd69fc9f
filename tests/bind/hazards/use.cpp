#include "hazards.hpp"

#include <cassert>

using namespace hazards;
using reals = linklens::view<const double>;

#define THROWS(error, ...) \
    try { \
        __VA_ARGS__; \
        assert(!#__VA_ARGS__); \
    } catch (const error &) { \
    }

static void views_and_parts()
{
    const auto kept = lives::solved(1000).values();
    auto part = lives::solved(5).corner();
    assert(kept[500] == 2 && part.number() == 5);

    auto grid = lives::solved(3);
    auto view = grid.values();
    auto corner = grid.corner();
    auto cells = grid.cells();
    values::single(1);
    assert(view[0] == 2 && corner.number() == 3 && cells[1].number() == 0);
    grid.resize(0, 0);
    THROWS(std::logic_error, view[0] = 1);
    THROWS(std::logic_error, corner.number());
    THROWS(std::logic_error, cells[1].number());

    lives::set_field(std::vector<double>(2));
    auto field = lives::field();
    lives::set_field(std::vector<double>(3));
    THROWS(std::logic_error, field[0] = 1);

    std::vector<double> target(3);
    lives::lend(target);
    auto lent = lives::lent();
    lives::lend({1, 2});
    THROWS(std::logic_error, lent[0] = 1);

    lives::buffer buffer(nullptr);
    lives::increase(buffer), lives::increase(buffer);
    assert(lives::peek(buffer) == 2 && lives::peek(buffer) == 2);

    std::vector<lives::channel> channels;
    lives::stretch(channels, 2), lives::stretch(channels, 3);
    assert(lives::queued(channels) == 6 && lives::queued(channels) == 6);

    linklens::array<double> a;
    int lower = 9;
    lives::shifted(a, lower);
    auto twin = a;
    lives::shifted(twin, lower);
    assert(lower == 0);
}

static void callbacks()
{
    auto series = std::make_optional<lives::series>();
    lives::choose([](reals) { return 7; });
    for (int k = 0; k < 100; k++) {
        series->add([k](reals) { return k; });
        lives::iterate([](reals) { return -9; });
    }
    const lives::series twin = *series;
    series.reset();
    assert(twin.total() == 4950 && lives::use_chosen() == 7);

    const auto token = std::make_shared<int>();
    lives::series().add([token](reals) { return 1; });
    assert(token.use_count() == 1);

    const auto make = [](int n, lives::model *made, std::string &label, lives::complaint &error) {
        if (made)
            *made = lives::model(), made->set_scale(n), label = "two";
        else
            error = lives::complaint(), error.set_text("no");
    };
    assert(lives::outcome(make, 2) == "two****" && lives::outcome(make, 0) == "-no");

    THROWS(std::domain_error, exits::bracket([](double) -> double { throw std::domain_error("typo"); }));
    assert(exits::bracket([](double x) { return x - 2.5; }) == 3);
}

static void sizes_strings_and_numbers()
{
    std::vector<double> small(3), enough(100);
    THROWS(std::length_error, values::by_variable(small));
    THROWS(std::length_error, values::by_component(values::mesh(), small));
    THROWS(std::length_error, values::by_element({100, 1}, small));
    THROWS(std::length_error, values::set_pair(small));
    values::by_variable(enough);

    std::string text = "run";
    values::add_suffix(text);
    assert(text == "run.dat");
    THROWS(std::length_error, values::report(3000, text));
    text.resize(4000);
    values::report(3000, text);
    std::vector<std::string> names(2);
    values::name_all(names);
    assert(text.size() == 3000 && names[1] == "pressure");
    THROWS(std::length_error, values::short_("abcd"));
    THROWS(std::length_error, values::set_label("abcde"));
    THROWS(std::length_error, values::set_codes({"a", "abc"}));

    assert(values::sample([](double x) { return x; }) == 0.1);
    float single = 1;
    int whole = 3;
    values::halve(single);
    assert(single == 0.5f);
    THROWS(std::range_error, values::halve(whole));
    whole = 5;
    values::halved(whole), values::halved(2.0);
    assert(whole == 2);
    assert(values::any_sum(std::vector<int>{1, 2}) == 3 && values::any_sum(enough) == 100.5);
}

int main()
{
    views_and_parts();
    callbacks();
    sizes_strings_and_numbers();
    linklens_hazards_on_stop([](const char *message, int) { throw std::runtime_error(message); });
    THROWS(std::runtime_error, exits::quit(1));
    assert(exits::quit(0) == 0);
}
