#ifndef LINKLENS_SUPPORT_1
#define LINKLENS_SUPPORT_1

#include <algorithm>
#include <array>
#include <atomic>
#include <complex>
#include <cstddef>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace linklens {

using index = std::ptrdiff_t;

template <class From, class To> using if_elements = std::enable_if_t<std::is_convertible_v<From (*)[], To (*)[]>, int>;
template <class Container> using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;
/// Whether `{1, 2}` can stand for an array of these, and `{data, count}` cannot be taken for such a list.
template <class T> inline constexpr bool is_listed = std::is_const_v<T> && !std::is_constructible_v<T, void *>;
