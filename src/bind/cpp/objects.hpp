// ---- Objects ----

/// Marks the constructor that wraps a handle of the C interface.
inline constexpr struct adopt_t {
} adopt{};

struct operations {
    void *(*copy)(const void *);
    void (*destroy)(void *);
};
template <class C, C *(*Copy)(const C *), void (*Destroy)(C *)>
inline constexpr operations operations_of{[](const void *from) -> void * { return Copy(static_cast<const C *>(from)); },
                                          [](void *what) { Destroy(static_cast<C *>(what)); }};

/// A handle, which is destroyed with the last object or view that needs it.
struct cell : anchor {
    cell(void *given, bool is_own, const operations &how) : handle(given), destroy(is_own ? how.destroy : nullptr)
    {
        is_borrowed = false;
    }
    ~cell()
    {
        if (destroy)
            destroy(handle), is_borrowed ? void() : note_change();
    }
    void *handle;
    void (*destroy)(void *);
};

/// The base of every class. A copy is a new Fortran object of the same dynamic type.
class object {
public:
    object(const object &other) : object(other.operations_->copy(other.handle()), true, *other.operations_)
    {
        if (cell_)
            each_owner(*other.cell_,
                       [&](anchor &owner) { cell_->leases.insert(owner.leases.begin(), owner.leases.end()); });
    }
    object(object &&other) noexcept = default;
    object &operator=(const object &other) { return *this = object(other); }
    object &operator=(object &&other) noexcept { return cell_.swap(other.cell_), *this; }
    /// False for what is not allocated or not associated, and after a move.
    explicit operator bool() const { return cell_ != nullptr; }

protected:
    object(void *handle, bool owns, const operations &how)
        : cell_(handle ? std::make_shared<cell>(handle, owns, how) : nullptr), operations_(&how)
    {}

private:
    friend struct access;
    void *handle() const { return cell_ ? (cell_->check(), cell_->handle) : nullptr; }
    /// What Fortran owns has the library for its owner.
    template <class F> static void each_owner(anchor &of, const F &action)
    {
        for (std::vector<anchor *> waiting{&of}; !waiting.empty();) {
            anchor &it = *waiting.back();
            waiting.pop_back();
            if (!it.is_borrowed || it.holders.empty())
                action(it.is_borrowed ? lasting<anchor>() : it);
            for (const auto &holder : it.holders)
                waiting.push_back(holder.get());
        }
    }
    std::shared_ptr<cell> cell_;
    const operations *operations_;
};

struct access {
    static void *handle(const object &of) { return of.handle(); }
    static std::shared_ptr<anchor> anchor_of(const object &of) { return of.cell_; }
    static const void *place(const object &of)
    {
        return of.cell_->is_borrowed && of.cell_->destroy ? *static_cast<void **>(of.handle()) : nullptr;
    }
    static void *copy(const object &of) { return of.operations_->copy(of.handle()); }
    static void reset(object &what) { what.cell_ = nullptr; }
    /// Fortran has used the old handle up.
    static void replace(object &what, void *handle, bool owns)
    {
        const std::shared_ptr<cell> old = std::exchange(what.cell_, object(handle, owns, *what.operations_).cell_);
        if (old)
            old->destroy = nullptr, old->lose();
        if (old && what)
            what.cell_->leases.swap(old->leases);
    }
    static void keep(const object &owner, std::pair<const void *, const void *> key, const lease &what)
    {
        std::vector<lease> old;
        const std::lock_guard<std::mutex> lock(shared_lock);
        object::each_owner(*owner.cell_, [&](anchor &it) { old.push_back(std::exchange(it.leases[key], what)); });
    }
    /// Fortran may have copied the callbacks of one object into another, or with no `to` into a variable of its own.
    static void share(const object *to, const object *from)
    {
        if (!from || !*from || (to && (!*to || to->cell_ == from->cell_)))
            return;
        for (const auto &[key, what] : from->cell_->leases) {
            if (to) {
                keep(*to, {what.get(), nullptr}, what);
            } else {
                const std::lock_guard<std::mutex> lock(shared_lock);
                lasting<anchor>().leases[{what.get(), nullptr}] = what;
            }
        }
    }
    template <class T> static void share(const object *to, const std::vector<T> *from)
    {
        for (std::size_t at = 0; from && at != from->size(); at++)
            share(to, &(*from)[at]);
    }
};

/// Gives what Fortran owns an anchor, which keeps alive the objects that it may be a part of.
template <class T, std::size_t Rank> anchor *borrowed(view<T, Rank> &what)
{
    return what ? (what.anchored = std::make_shared<anchor>()).get() : nullptr;
}
inline anchor *borrowed(object &what)
{
    return what ? (access::anchor_of(what)->is_borrowed = true, access::anchor_of(what).get()) : nullptr;
}
template <class T> void tie(T *what, std::initializer_list<const object *> holders)
{
    if (anchor *const own = what ? borrowed(*what) : nullptr)
        for (const object *holder : holders)
            own->tie(holder && access::anchor_of(*holder).get() != own ? access::anchor_of(*holder) : nullptr);
}
template <class T> void tie(std::vector<T> *all, std::initializer_list<const object *> holders)
{
    for (std::size_t at = 0; all && at != all->size(); at++)
        linklens::tie(&(*all)[at], holders);
}

/// What an allocatable holds now, as far as a view of it depends on that.
template <class T, std::size_t Rank> auto whereabouts(const view<T, Rank> &of)
{
    return std::pair(of.data(), of.extents());
}
/// A box begins with the address of its object. The next word, gfortran's table or Flang's size, follows its type.
inline std::array<const void *, 2> whereabouts(const object &of)
{
    if (!of || !access::place(of))
        return {access::handle(of), nullptr};
    const auto words = static_cast<const void *const *>(access::handle(of));
    return {words[0], words[1]};
}
template <class T> auto whereabouts(const std::vector<T> &all)
{
    return std::pair(all.empty() ? nullptr : whereabouts(all[0])[0], all.size());
}

/// Makes what shows an allocatable throw once that has been reallocated. `again` gets it anew.
template <class T, class F> void watch(T &what, const object *holder, F again)
{
    const auto watcher = std::make_shared<anchor>();
    if (holder)
        watcher->holders.push_back(access::anchor_of(*holder));
    watcher->watch([again, before = whereabouts(what)] { return whereabouts(again()) == before; });
    if constexpr (std::is_base_of_v<object, T>) {
        if (what)
            access::anchor_of(what)->holders = {watcher};
    } else if constexpr (std::is_constructible_v<bool, T>) {
        what.anchored = watcher;
    } else {
        for (object &one : what)
            access::anchor_of(one)->holders = {watcher};
    }
}

/// The handle for the C interface, or null.
template <class C> C *handle(const object *of) { return of ? static_cast<C *>(access::handle(*of)) : nullptr; }
/// The handle for the C interface, which must not be null.
template <class C> C *handle(const object &of)
{
    if (!of)
        throw std::invalid_argument("a Fortran object is not allocated, or has been moved from");
    return handle<C>(&of);
}

/// The same object as one of its extensions, or an empty one if it is not of that type.
template <class To> To cast(const object &from)
{
    To same(adopt, To::linklens_cast(access::handle(from)), false);
    if (anchor *const own = borrowed(same))
        own->holders.push_back(access::anchor_of(from));
    return same;
}

/// Lends a handle to a procedure that may replace it.
template <class C> class replaceable {
public:
    /// An allocatable that is an output is freed first. A pointer must last, since it may be an input too.
    replaceable(object *what, bool is_out, bool is_pointer, bool owns) : object_(what), is_out_(is_out), owns_(owns)
    {
        if (what && is_out && !is_pointer)
            access::reset(*what);
        given_ = handle_ = is_out ? nullptr : handle<C>(what);
    }
    ~replaceable()
    {
        if (object_ && is_out_)
            access::reset(*object_);
        if (object_ && handle_ != given_)
            access::replace(*object_, handle_, owns_);
    }
    C **get() { return object_ ? &handle_ : nullptr; }

private:
    object *object_;
    C *handle_, *given_;
    bool is_out_, owns_;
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
    template <std::size_t, bool> friend class any_array;
    template <class T> static constexpr int tag_of = std::is_same_v<T, int>                    ? LINKLENS_INT32
                                                     : std::is_same_v<T, int64_t>              ? LINKLENS_INT64
                                                     : std::is_same_v<T, float>                ? LINKLENS_FLOAT
                                                     : std::is_same_v<T, double>               ? LINKLENS_DOUBLE
                                                     : std::is_same_v<T, std::complex<float>>  ? LINKLENS_COMPLEX_FLOAT
                                                     : std::is_same_v<T, std::complex<double>> ? LINKLENS_COMPLEX_DOUBLE
                                                     : std::is_same_v<T, void *>               ? LINKLENS_POINTER
                                                                                               : LINKLENS_OTHER;

public:
    any(const linklens_any &from) : value_(from) {}
    template <class T, std::enable_if_t<tag_of<T> != 0, int> = 0> any(T &variable) : value_{tag_of<T>, &variable, 0} {}
    template <class T, std::enable_if_t<tag_of<T> != 0, int> = 0> any(const T &from)
        : any(tag_of<T>, std::make_shared<T>(from))
    {}
    template <class T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0> any(T from)
        : any(LINKLENS_LOGICAL, std::make_shared<int>(from))
    {}
    template <class T, std::enable_if_t<std::is_convertible_v<const T &, std::string_view>, long> = 0>
    any(const T &from)
    {
        const auto copy = std::make_shared<std::string>(std::string_view(from));
        value_ = {LINKLENS_TEXT, copy->data(), copy->size()}, copy_ = copy;
    }
    any(const object &from) : value_{LINKLENS_OBJECT, handle<void>(from), 0}, object_(&from) {}
    /// The object that this stands for, during a call.
    const object *given() const { return object_; }

    const linklens_any *get() const { return &value_; }
    /// The value if it is of this type, and else null.
    template <class T> T *get_if() const
    {
        return tag_of<T> && value_.tag == tag_of<T> ? static_cast<T *>(value_.data) : nullptr;
    }

private:
    any(int tag, std::shared_ptr<void> copy) : value_{tag, copy.get(), 0}, copy_(std::move(copy)) {}
    linklens_any value_{};
    std::shared_ptr<void> copy_;
    const object *object_ = nullptr;
};

/// Contiguous numbers for an array of class(*).
template <std::size_t Rank, bool IsIn> class any_array {
    template <class T> using if_number =
        std::enable_if_t<any::tag_of<std::remove_const_t<T>> != 0 && (IsIn || !std::is_const_v<T>), int>;

public:
    any_array(const linklens_any_array &from) : value_(from) {}
    template <class T, if_number<T> = 0> any_array(const view<T, Rank> &from)
        : value_{any::tag_of<std::remove_const_t<T>>, const_cast<std::remove_const_t<T> *>(span<T>(from).data()), 0, {}}
    {
        std::copy(from.extents().begin(), from.extents().end(), value_.extents);
    }
    template <class C, if_number<element_of<C>> = 0, class = decltype(std::begin(std::declval<C &>()) + 1)>
    any_array(C &&elements) : any_array(view<element_of<C>, Rank>(elements))
    {}
    const linklens_any_array *get() const { return &value_; }

private:
    linklens_any_array value_;
};
