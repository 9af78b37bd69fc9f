#ifndef LINKLENS_DESCRIBED_1
#define LINKLENS_DESCRIBED_1

namespace linklens {

// gfortran's CFI_type_Bool names this type of C, which Clang's C++ lacks.
#ifndef _Bool
using _Bool = bool;
#endif

template <class T> constexpr int type_code()
{
    using U = std::remove_const_t<T>;
    if constexpr (std::is_same_v<U, bool>)
        return CFI_type_Bool;
    else if constexpr (std::is_pointer_v<U>)
        return CFI_type_cptr;
    else if constexpr (std::is_integral_v<U> && sizeof(U) <= 8)
        return sizeof(U) == 1   ? CFI_type_int8_t
               : sizeof(U) == 2 ? CFI_type_int16_t
               : sizeof(U) == 4 ? CFI_type_int32_t
                                : CFI_type_int64_t;
    else if constexpr (std::is_same_v<U, float> || std::is_same_v<U, double>)
        return sizeof(U) == 4 ? CFI_type_float : CFI_type_double;
    else if constexpr (std::is_same_v<U, long double> || std::is_same_v<U, std::complex<long double>>)
        return std::is_class_v<U> ? CFI_type_long_double_Complex : CFI_type_long_double;
    else if constexpr (std::is_same_v<U, std::complex<float>> || std::is_same_v<U, std::complex<double>>)
        return sizeof(U) == 8 ? CFI_type_float_Complex : CFI_type_double_Complex;
    else if constexpr (std::is_same_v<U, linklens_int128>)
        return CFI_type_int128_t;
    else
        return std::is_class_v<U> ? CFI_type_float128_Complex : CFI_type_float128;
}

/// What a descriptor describes.
template <class T, std::size_t Rank> view<T, Rank> view_of(const CFI_cdesc_t *from)
{
    if (!from || !from->base_addr)
        return {};
    const CFI_dim_t *dimensions = from->dim;
    std::array<index, Rank> extents{}, strides{};
    for (std::size_t at = 0; at != Rank; at++) {
        extents[at] = std::max<index>(dimensions[at].extent, 0);
        strides[at] = dimensions[at].sm / static_cast<index>(sizeof(T));
    }
    view<T, Rank> all(static_cast<T *>(from->base_addr), extents, strides);
    for (std::size_t at = 0; at != Rank && from->attribute != CFI_attribute_other; at++)
        all.shifts[at] = dimensions[at].lower_bound - 1;
    return all;
}

/// Makes a descriptor an allocatable or a pointer.
inline void set_attribute(CFI_cdesc_t *of, int attribute, const void *data, const index *shifts = nullptr)
{
    CFI_dim_t *dimensions = of->dim;
    for (int at = 0; at != of->rank; at++)
        dimensions[at].lower_bound = 1 + (shifts ? shifts[at] : 0);
    of->attribute = static_cast<CFI_attribute_t>(attribute);
    of->base_addr = const_cast<void *>(data);
}

/// The descriptor of a view. It is also the type of an argument of assumed rank.
template <class T> class described {
public:
    described(std::nullopt_t = std::nullopt) {}
    template <class U, std::size_t Rank, if_elements<U, T> = 0>
    described(const view<U, Rank> &from, int attribute = CFI_attribute_other) : is_present_(true)
    {
        linklens_describe(&room_, from.data(), type_code<T>(), sizeof(T), Rank, from.extents().data(),
                          from.strides().data());
        if (attribute != CFI_attribute_other)
            set_attribute(get(), attribute, from.data(), from.shifts.data());
    }
    template <std::size_t Rank> described(const std::optional<view<T, Rank>> &from, int attribute = CFI_attribute_other)
    {
        if (from)
            new (this) described(*from, attribute);
    }
    template <class C, if_elements<element_of<C>, T> = 0, class = decltype(std::begin(std::declval<C &>()) + 1)>
    described(C &&elements) : described(view<T, 1>(elements))
    {}
    described(T &scalar) : described(view<T, 0>(&scalar, {})) {}
    CFI_cdesc_t *get() { return is_present_ ? reinterpret_cast<CFI_cdesc_t *>(&room_) : nullptr; }

private:
    linklens_array room_;
    bool is_present_ = false;
};

/// Lends an allocatable or a pointer to a procedure that may replace it.
template <class T, std::size_t Rank> class redescribed : public described<T> {
public:
    redescribed(view<T, Rank> *what, int attribute)
        : described<T>(what ? std::optional(*what) : std::nullopt, attribute), variable_(what)
    {}
    ~redescribed()
    {
        if (variable_)
            *variable_ = view_of<T, Rank>(this->get());
    }

private:
    view<T, Rank> *variable_;
};
template <class T, std::size_t Rank> redescribed<T, Rank> allocatable(array<T, Rank> *what, bool is_out)
{
    if (what && is_out)
        *what = {};
    return {what, CFI_attribute_allocatable};
}
template <class T, std::size_t Rank> redescribed<T, Rank> pointer(view<T, Rank> *what)
{
    return {what, CFI_attribute_pointer};
}

/// Stores the array that a callback gives.
template <class T, std::size_t Rank> void give(array<T, Rank> value, CFI_cdesc_t *to)
{
    const view<T, Rank> all = value.release();
    linklens_describe(reinterpret_cast<linklens_array *>(to), all.data(), type_code<T>(), sizeof(T), Rank,
                      all.extents().data(), nullptr);
    set_attribute(to, CFI_attribute_allocatable, all.data());
}

/// A list of strings as an array of any rank, all of it in the first dimension.
class described_texts : public texts {
public:
    template <class Vector> described_texts(Vector *from, index length, int rank) : texts(from, length)
    {
        std::array<index, CFI_MAX_RANK> extents;
        extents.fill(1);
        extents[0] = static_cast<index>(count());
        descriptor_ =
            from ? linklens_describe(&room_, data(), CFI_type_char, size(), rank, extents.data(), nullptr) : nullptr;
    }
    CFI_cdesc_t *get() { return descriptor_; }

private:
    linklens_array room_;
    CFI_cdesc_t *descriptor_;
};

/// A list of strings as an allocatable array, which comes back flat. An empty list goes in as not allocated.
class allocatable_texts {
public:
    allocatable_texts(const std::vector<std::string> *from, index length, int rank) : given_(from, length, rank)
    {
        const std::size_t bytes = given_.size() * given_.count();
        void *copy = given_.count() ? ::malloc(bytes + 1) : nullptr;
        if (copy)
            ::memcpy(copy, given_.data(), bytes);
        if (from)
            set_attribute(get(), CFI_attribute_allocatable, copy);
    }
    allocatable_texts(std::vector<std::string> *to, index length, int rank)
        : allocatable_texts(static_cast<const std::vector<std::string> *>(to), length, rank)
    {
        variable_ = to;
    }
    ~allocatable_texts()
    {
        CFI_cdesc_t *all = get();
        if (!all)
            return;
        const CFI_dim_t *dimensions = all->dim;
        std::size_t count = all->base_addr != nullptr;
        for (int at = 0; at != all->rank; at++)
            count *= static_cast<std::size_t>(std::max<index>(dimensions[at].extent, 0));
        if (variable_)
            *variable_ = texts::split(static_cast<const char *>(all->base_addr), all->elem_len, count);
        linklens_deallocate(all);
    }
    CFI_cdesc_t *get() { return given_.get(); }

private:
    described_texts given_;
    std::vector<std::string> *variable_ = nullptr;
};

} // namespace linklens

#endif
