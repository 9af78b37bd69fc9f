#ifndef LINKLENS_RANKED_1
#define LINKLENS_RANKED_1

namespace linklens {

/// A span that takes only a view of its own rank. Pointers, containers and lists in braces have rank 1.
template <class T, std::size_t Rank> struct ranked : span<T> {
    ranked() = default;
    template <class U, if_elements<U, T> = 0> ranked(const view<U, Rank> &elements) : span<T>(elements) {}
    template <class C, std::enable_if_t<Rank == 1 && std::is_convertible_v<C, span<T>>, int> = 0,
              class = decltype(std::begin(std::declval<C &>()) + 1)>
    ranked(C &&elements) : span<T>(elements)
    {}
    template <class U, std::enable_if_t<Rank == 1 && std::is_convertible_v<U *, T *>, int> = 0> ranked(U *const &data)
        : span<T>(data)
    {}
    template <class U = T, std::enable_if_t<Rank == 1 && is_listed<U>, int> = 0>
    ranked(std::initializer_list<std::remove_const_t<T>> elements) : span<T>(elements)
    {}
};

} // namespace linklens

#endif
