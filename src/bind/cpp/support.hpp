#ifndef LINKLENS_SUPPORT_1
#define LINKLENS_SUPPORT_1

#include <algorithm>
#include <array>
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

template <class From, class To>
using if_elements = std::enable_if_t<std::is_convertible_v<From (*)[], To (*)[]>, int>;
template <class Container>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;
/// Whether `{1, 2}` can stand for an array of these, and `{data, count}` cannot be taken for such a list.
template <class T> inline constexpr bool is_listed = std::is_const_v<T> && !std::is_constructible_v<T, void *>;

// ---- Arrays ----

/// Somebody else's elements, at any strides. Indices start at 0, and a(i, j) here is a(i + 1, j + 1) in Fortran.
template <class T, std::size_t Rank = 1> class view {
public:
    using indices = std::array<index, Rank>;

    view() = default;
    /// The first index runs fastest, as in Fortran.
    view(T *data, const indices &extents) : data_(data), extents_(extents)
    {
        index step = 1;
        for (std::size_t at = 0; at != Rank; step *= extents[at++])
            strides_[at] = step;
    }
    /// Strides count elements.
    view(T *data, const indices &extents, const indices &strides) : data_(data), extents_(extents), strides_(strides) {}
    template <class Count, std::enable_if_t<Rank == 1 && std::is_integral_v<Count>, int> = 0>
    view(T *data, Count count) : view(data, indices{static_cast<index>(count)}) {}
    template <class U, if_elements<U, T> = 0>
    view(const view<U, Rank> &other) : view(other.data(), other.extents(), other.strides()) {}
    /// Any contiguous container, such as a std::vector or a C array.
    template <class C, if_elements<element_of<C>, T> = 0, class = decltype(std::begin(std::declval<C &>()) + 1),
              std::enable_if_t<Rank == 1 && sizeof(C), int> = 0>
    view(C &&elements) : view(std::data(elements), std::size(elements)) {}
    /// A list in braces, which lasts to the end of the statement.
    template <class U = T, std::enable_if_t<Rank == 1 && is_listed<U>, int> = 0>
    view(std::initializer_list<std::remove_const_t<T>> elements) : view(elements.begin(), elements.size()) {}

    /// The last index runs fastest, as in C.
    static view row_major(T *data, const indices &extents)
    {
        indices strides{};
        index step = 1;
        for (std::size_t at = Rank; at-- != 0; step *= extents[at])
            strides[at] = step;
        return view(data, extents, strides);
    }

    T *data() const { return data_; }
    const indices &extents() const { return extents_; }
    const indices &strides() const { return strides_; }
    index extent(std::size_t dimension) const { return extents_[dimension]; }
    std::size_t size() const
    {
        index count = data_ != nullptr;
        for (index extent : extents_)
            count *= extent;
        return static_cast<std::size_t>(count);
    }
    /// False for what is not allocated or not associated.
    explicit operator bool() const { return data_ != nullptr; }
    bool is_contiguous() const
    {
        const indices plain = view(data_, extents_).strides_;
        for (std::size_t at = 0; at != Rank; at++)
            if (extents_[at] > 1 && strides_[at] != plain[at])
                return size() == 0;
        return true;
    }

    template <class... Index> T &operator()(Index... where) const
    {
        static_assert(sizeof...(where) == Rank, "give one index for each dimension");
        const indices all{static_cast<index>(where)...};
        index offset = 0;
        for (std::size_t at = 0; at != Rank; at++)
            offset += all[at] * strides_[at];
        return data_[offset];
    }
    /// An element by its place in Fortran's order.
    T &operator[](std::size_t place) const
    {
        index offset = 0, rest = static_cast<index>(place);
        for (std::size_t at = 0; at != Rank; rest /= extents_[at++])
            offset += (at + 1 == Rank ? rest : rest % extents_[at]) * strides_[at];
        return data_[offset];
    }

    struct iterator {
        using iterator_category = std::forward_iterator_tag;
        using value_type = std::remove_const_t<T>;
        using difference_type = index;
        using pointer = T *;
        using reference = T &;
        const view *whole;
        std::size_t place;
        T &operator*() const { return (*whole)[place]; }
        iterator &operator++() { return ++place, *this; }
        iterator operator++(int) { return {whole, place++}; }
        bool operator==(const iterator &other) const { return place == other.place; }
        bool operator!=(const iterator &other) const { return place != other.place; }
    };
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, size()}; }

private:
    T *data_ = nullptr;
    indices extents_{}, strides_{};
};

/// An allocatable array. It owns its elements, which Fortran can free and allocate too.
template <class T, std::size_t Rank = 1> class array : public view<T, Rank> {
    using base = view<T, Rank>;

public:
    array() = default;
    /// Filled with zeros.
    explicit array(const typename base::indices &extents)
    {
        std::size_t count = 1;
        for (index extent : extents)
            count *= static_cast<std::size_t>(std::max<index>(extent, 0));
        T *memory = static_cast<T *>(::calloc(std::max<std::size_t>(count, 1), sizeof(T)));
        if (!memory)
            throw std::bad_alloc();
        base::operator=(base(memory, extents));
    }
    array(const view<const T, Rank> &other)
    {
        if (other) {
            array copy(other.extents());
            std::copy(other.begin(), other.end(), copy.data());
            swap(copy);
        }
    }
    template <std::size_t R = Rank, std::enable_if_t<R == 1, int> = 0>
    array(const std::vector<T> &elements) : array(typename base::indices{static_cast<index>(elements.size())})
    {
        std::copy(elements.begin(), elements.end(), this->data());
    }
    array(const array &other) : array(view<const T, Rank>(other)) {}
    array(array &&other) noexcept { swap(other); }
    array &operator=(array other) noexcept { return swap(other), *this; }
    ~array() { ::free(this->data()); }

    void swap(array &other) noexcept { std::swap<base>(*this, other); }
    /// Hands the elements to whoever will free them.
    base release() { return std::exchange<base>(*this, base()); }
};

/// Contiguous elements, for an array of explicit shape or assumed size.
template <class T> class span {
public:
    span(std::nullptr_t = nullptr) {}
    span(T *data, std::size_t size) : data_(data), size_(size) {}
    template <class U, if_elements<U, T> = 0> span(U *const &data) : data_(data) {}
    template <class U, std::size_t Rank, if_elements<U, T> = 0>
    span(const view<U, Rank> &elements) : span(elements.data(), elements.size())
    {
        if (!elements.is_contiguous())
            throw std::invalid_argument("this procedure needs an array that is contiguous in Fortran's order");
    }
    template <class C, if_elements<element_of<C>, T> = 0, class = decltype(std::begin(std::declval<C &>()) + 1)>
    span(C &&elements) : span(std::data(elements), std::size(elements)) {}
    template <class U = T, std::enable_if_t<is_listed<U>, int> = 0>
    span(std::initializer_list<std::remove_const_t<T>> elements) : span(elements.begin(), elements.size()) {}

    /// An empty container may have no address, and would then count as absent.
    T *data() const
    {
        static std::remove_const_t<T> nothing;
        return data_ || size_ ? data_ : &nothing;
    }
    /// The address, after a check of the size where that is known.
    T *at_least(std::initializer_list<index> extents, const char *name) const
    {
        std::size_t count = 1;
        for (index extent : extents)
            count *= static_cast<std::size_t>(std::max<index>(extent, 0));
        if (size_ < count)
            throw std::length_error(std::string(name) + " needs " + std::to_string(count) + " elements");
        return data();
    }

private:
    T *data_ = nullptr;
    std::size_t size_ = static_cast<std::size_t>(-1);
};

// ---- Scalars ----

/// An argument with no stated intent. A variable of this very type sees what Fortran stores; all else is copied.
template <class T> class ref {
public:
    ref(T &variable) : variable_(&variable) {}
    ref(const T &value) : value_(value) {}
    T *get() { return variable_ ? variable_ : &value_; }

private:
    T *variable_ = nullptr, value_{};
};

template <class T> const T *address(const std::optional<T> &value) { return value ? &*value : nullptr; }
template <class T> T *address(std::optional<ref<T>> &value) { return value ? value->get() : nullptr; }

/// Lends a value as another type, and stores any change when it goes.
template <class As, class T> class converted {
public:
    explicit converted(T *from) : from_(from), value_(from && *from) {}
    ~converted()
    {
        if constexpr (!std::is_const_v<T>)
            if (from_ && (*from_ != 0) != (value_ != 0))
                *from_ = value_ != 0;
    }
    As *get() { return from_ ? &value_ : nullptr; }

private:
    T *from_;
    As value_;
};
/// For what is only written, and so may never have been set.
template <class T> T *cleared(T *variable) { return variable ? &(*variable = T()) : nullptr; }
/// Between bool and the integer that stands for a logical.
template <class As, class T> converted<As, T> logical(T *from) { return converted<As, T>(from); }

inline index power(index base, index exponent) { return exponent > 0 ? base * power(base, exponent - 1) : exponent == 0; }

// ---- Strings ----

/// A string argument with no stated intent. A std::string variable sees what Fortran stores.
struct text {
    text(std::string &from) : variable(&from), value(from) {}
    text(const std::string &from) : value(from) {}
    text(std::string_view from) : value(from) {}
    text(const char *from) : value(from) {}
    std::string *variable = nullptr;
    std::string_view value;
};

/// The characters that Fortran is given, filled with blanks up to a length.
class characters {
public:
    characters(std::optional<std::string_view> value, index length = 0) : size_(value ? value->size() : 0)
    {
        if (value && value->data() && length <= static_cast<index>(size_))
            data_ = const_cast<char *>(value->data());
        else if (value)
            fill(*value, length);
    }
    characters(std::string *variable, index length = 0) : variable_(variable)
    {
        if (variable)
            fill(*variable, length);
    }
    characters(const std::optional<text> &value, index length, std::true_type) : variable_(value ? value->variable : nullptr)
    {
        if (value)
            fill(value->value, length);
    }
    characters(const characters &) = delete;
    ~characters()
    {
        if (variable_)
            *variable_ = trimmed();
    }
    char *data() const { return data_; }
    std::size_t size() const { return size_; }
    std::string_view trimmed() const { return {data_, linklens_trimmed(data_, size_)}; }

private:
    void fill(std::string_view value, index length)
    {
        size_ = static_cast<std::size_t>(std::max(static_cast<index>(value.size()), length));
        copy_.assign(value).resize(size_, ' ');
        data_ = copy_.data();
    }
    std::string copy_, *variable_ = nullptr;
    char *data_ = nullptr;
    std::size_t size_ = 0;
};

inline std::string *blanked(std::string *variable) { return variable ? &variable->assign(variable->size(), ' ') : nullptr; }

/// An allocatable string. An empty one goes in as not allocated.
struct new_text {
    explicit new_text(std::string *to = nullptr) : variable(to)
    {
        if (to && !to->empty())
            data = to->data(), size = to->size();
    }
    new_text(const new_text &) = delete;
    ~new_text()
    {
        if (variable && data != variable->data())
            *variable = take(data);
    }
    char **address() { return variable ? &data : nullptr; }
    std::size_t *length() { return variable ? &size : nullptr; }
    std::string take(char *from)
    {
        const std::unique_ptr<char, void (*)(void *)> owner(from, ::free);
        return from ? std::string(from, size) : std::string();
    }
    std::string *variable;
    char *data = nullptr;
    std::size_t size = 0;
};

inline char *give(const std::string &value, std::size_t *length)
{
    char *copy = static_cast<char *>(::malloc(value.size() + 1));
    *length = copy ? value.copy(copy, value.size()) : 0;
    return copy;
}

/// An array of strings, all filled to one length.
class texts {
public:
    texts(const std::vector<std::string> *from, index length, index count = 0) : is_present_(from != nullptr)
    {
        if (!from)
            return;
        size_ = static_cast<std::size_t>(std::max<index>(length, 0));
        for (const std::string &one : *from)
            size_ = length > 0 ? size_ : std::max(size_, one.size());
        count_ = std::max(from->size(), static_cast<std::size_t>(std::max<index>(count, 0)));
        all_.assign(size_ * count_, ' ');
        for (std::size_t at = 0; at != from->size(); at++)
            (*from)[at].copy(all_.data() + at * size_, size_);
    }
    texts(std::vector<std::string> *from, index length, index count = 0)
        : texts(static_cast<const std::vector<std::string> *>(from), length, count)
    {
        variable_ = from;
    }
    texts(const texts &) = delete;
    ~texts()
    {
        if (variable_)
            *variable_ = split(all_.data(), size_, count_);
    }
    char *data() { return is_present_ ? all_.data() : nullptr; }
    std::size_t size() const { return size_; }
    std::size_t count() const { return count_; }
    static std::vector<std::string> split(const char *all, std::size_t size, std::size_t count)
    {
        std::vector<std::string> each;
        for (std::size_t at = 0; at != count; at++)
            each.emplace_back(all + at * size, linklens_trimmed(all + at * size, size));
        return each;
    }

private:
    bool is_present_;
    std::string all_;
    std::size_t size_ = 0, count_ = 0;
    std::vector<std::string> *variable_ = nullptr;
};

// ---- Objects ----

/// Marks the constructor that wraps a handle of the C interface.
inline constexpr struct adopt_t {} adopt{};

struct operations {
    void *(*copy)(const void *);
    void (*destroy)(void *);
};
template <class C, C *(*Copy)(const C *), void (*Destroy)(C *)>
inline constexpr operations operations_of{
    [](const void *from) -> void * { return Copy(static_cast<const C *>(from)); },
    [](void *what) { Destroy(static_cast<C *>(what)); }};

/// Keeps a callback in its slot.
using lease = std::shared_ptr<void>;

/// The base of every class. A copy is a new Fortran object of the same dynamic type.
class object {
public:
    object(const object &other)
        : handle_(other.operations_->copy(other.handle_)), operations_(other.operations_), leases_(other.leases_) {}
    object(object &&other) noexcept : operations_(other.operations_) { exchange(other); }
    object &operator=(const object &other)
    {
        object copy(other);
        return exchange(copy), *this;
    }
    object &operator=(object &&other) noexcept { return exchange(other), *this; }
    ~object() { reset(); }
    /// False for what is not allocated or not associated, and after a move.
    explicit operator bool() const { return handle_ != nullptr; }

protected:
    object(void *handle, bool owns, const operations &how) : handle_(handle), owns_(owns), operations_(&how) {}

private:
    friend struct access;
    void reset()
    {
        if (owns_)
            operations_->destroy(handle_);
        handle_ = nullptr;
    }
    void exchange(object &other) noexcept
    {
        std::swap(handle_, other.handle_), std::swap(owns_, other.owns_), leases_.swap(other.leases_);
    }
    void *handle_ = nullptr;
    bool owns_ = true;
    const operations *operations_;
    std::map<std::string_view, lease> leases_;
};

struct access {
    static void *handle(const object &of) { return of.handle_; }
    static void *copy(const object &of) { return of.operations_->copy(of.handle_); }
    static void reset(object &what) { what.reset(); }
    static void replace(object &what, void *handle, bool owns) { what.handle_ = handle, what.owns_ = owns; }
    static void keep(object &owner, std::string_view key, lease what) { owner.leases_[key] = std::move(what); }
};

/// The handle for the C interface, or null.
template <class C> C *handle(const object *of) { return of ? static_cast<C *>(access::handle(*of)) : nullptr; }
/// The handle for the C interface, which must not be null.
template <class C> C *handle(const object &of)
{
    if (!of)
        throw std::invalid_argument("a Fortran object is not allocated, or has been moved from");
    return handle<C>(&of);
}

/// The same object as one of its extensions, or an empty one if it is not of that type. It must outlive the result.
template <class To> To cast(const object &from) { return To(adopt, To::linklens_cast(access::handle(from)), false); }

/// Lends a handle to a procedure that may replace it.
template <class C> class replaceable {
public:
    replaceable(object *what, bool is_out, bool owns) : object_(what), owns_(owns)
    {
        if (what && is_out)
            access::reset(*what);
        handle_ = handle<C>(what);
    }
    ~replaceable()
    {
        if (object_ && handle_ != access::handle(*object_))
            access::replace(*object_, handle_, owns_);
    }
    C **get() { return object_ ? &handle_ : nullptr; }

private:
    object *object_;
    C *handle_;
    bool owns_;
};

/// The handles of a list of objects. With `replace`, the list then takes those that Fortran hands back.
template <class T, class C> class handles {
public:
    explicit handles(const std::vector<T> *from, index least = 0)
    {
        if (!from)
            return;
        if (static_cast<index>(from->size()) < least)
            throw std::length_error("a list needs " + std::to_string(least) + " objects");
        given_.reserve(from->size() + 1);
        for (const T &one : *from)
            given_.push_back(handle<C>(one));
        data = given_.data(), size = given_.size();
    }
    handles(std::vector<T> *to, bool owns, std::true_type) : handles(to && !to->empty() ? to : nullptr)
    {
        variable_ = to, owns_ = owns;
    }
    handles(const handles &) = delete;
    ~handles()
    {
        if (variable_ && (!data || data != given_.data()))
            *variable_ = take();
    }
    C ***address() { return variable_ ? &data : nullptr; }
    std::size_t *length() { return variable_ ? &size : nullptr; }
    C **data = nullptr;
    std::size_t size = 0;

private:
    std::vector<T> take()
    {
        std::vector<T> all;
        for (std::size_t at = 0; at != size; at++)
            all.emplace_back(adopt, data[at], owns_);
        ::free(data);
        return all;
    }
    std::vector<C *> given_;
    std::vector<T> *variable_ = nullptr;
    bool owns_ = true;
};

/// A value for a class(*) argument. A variable is passed by its address, and all else as a copy.
class any {
    template <class T> static constexpr int tag_of = std::is_same_v<T, int> ? LINKLENS_INT32
        : std::is_same_v<T, int64_t> ? LINKLENS_INT64 : std::is_same_v<T, float> ? LINKLENS_FLOAT
        : std::is_same_v<T, double> ? LINKLENS_DOUBLE : std::is_same_v<T, std::complex<float>> ? LINKLENS_COMPLEX_FLOAT
        : std::is_same_v<T, std::complex<double>> ? LINKLENS_COMPLEX_DOUBLE
        : std::is_same_v<T, void *> ? LINKLENS_POINTER : LINKLENS_OTHER;

public:
    any(const linklens_any &from) : value_(from) {}
    template <class T, std::enable_if_t<tag_of<T> != 0, int> = 0> any(T &variable) : value_{tag_of<T>, &variable, 0} {}
    template <class T, std::enable_if_t<tag_of<T> != 0, int> = 0> any(const T &from) : any(tag_of<T>, std::make_shared<T>(from)) {}
    template <class T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>
    any(T from) : any(LINKLENS_LOGICAL, std::make_shared<int>(from)) {}
    template <class T, std::enable_if_t<std::is_convertible_v<const T &, std::string_view>, long> = 0> any(const T &from)
    {
        const auto copy = std::make_shared<std::string>(std::string_view(from));
        value_ = {LINKLENS_TEXT, copy->data(), copy->size()}, copy_ = copy;
    }
    any(const object &from) : value_{LINKLENS_OBJECT, handle<void>(from), 0} {}

    const linklens_any *get() const { return &value_; }
    /// The value if it is of this type, and else null.
    template <class T> T *get_if() const { return tag_of<T> && value_.tag == tag_of<T> ? static_cast<T *>(value_.data) : nullptr; }

private:
    any(int tag, std::shared_ptr<void> copy) : value_{tag, copy.get(), 0}, copy_(std::move(copy)) {}
    linklens_any value_{};
    std::shared_ptr<void> copy_;
};

// ---- Callbacks ----

/// What a callback threw. It waits here until Fortran has returned, and further callbacks do nothing.
inline thread_local std::exception_ptr pending;

inline void rethrow()
{
    if (pending)
        std::rethrow_exception(std::exchange(pending, nullptr));
}

/// Stores the array that a callback gives.
template <class T, std::size_t Rank> void store(const array<T, Rank> &from, T *to) { std::copy(from.begin(), from.end(), to); }
template <class T, std::size_t Rank> void store(const array<T, Rank> &from, const view<T, Rank> &to)
{
    if (from.size() != to.size())
        throw std::length_error("a callback must give " + std::to_string(to.size()) + " elements");
    store(from, to.data());
}

/// Lends a std::function one of a row of C functions. A slot is used again once nothing holds its lease.
template <auto Adapter> class callback;
template <class F, class R, class... A, R (*Adapter)(const F &, A...)> class callback<Adapter> {
    static constexpr std::size_t count = SLOTS;
    struct slot {
        F function;
        std::weak_ptr<void> holders;
    };
    static inline std::array<slot, count> slots;
    static inline std::map<std::string_view, lease> kept;
    static inline std::size_t next = 0;
    static inline std::mutex mutex;

    static R call(std::size_t at, A... arguments) noexcept
    {
        try {
            if (!pending)
                return Adapter(slots[at].function, arguments...);
        } catch (...) {
            pending = std::current_exception();
        }
        return R();
    }
    template <std::size_t At> static R enter(A... arguments) { return call(At, arguments...); }
    template <std::size_t... At> static auto entry(std::size_t at, std::index_sequence<At...>)
    {
        static constexpr R (*all[])(A...) = {enter<At>...};
        return all[at];
    }

public:
    explicit callback(const F &function)
    {
        if (!function)
            return;
        const std::lock_guard<std::mutex> lock(mutex);
        for (std::size_t tried = 0; !slots[at_ = next++ % count].holders.expired();)
            if (++tried == count)
                throw std::length_error("more than SLOTS callbacks of one interface are in use");
        slots[at_] = {function, lease_ = std::make_shared<char>()};
    }
    R (*get() const)(A...) { return lease_ ? entry(at_, std::make_index_sequence<count>()) : nullptr; }
    /// Fortran may have stored it, in an object or in a variable of its own.
    void keep(object &owner, std::string_view key) const { access::keep(owner, key, lease_); }
    void keep(std::string_view key) const
    {
        const std::lock_guard<std::mutex> lock(mutex);
        kept[key] = lease_;
    }

private:
    std::size_t at_ = 0;
    lease lease_;
};

} // namespace linklens

#endif
