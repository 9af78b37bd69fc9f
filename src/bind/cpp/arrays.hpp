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
    template <class Count, std::enable_if_t<Rank == 1 && std::is_integral_v<Count>, int> = 0> view(T *data, Count count)
        : view(data, indices{static_cast<index>(count)})
    {}
    template <class U, if_elements<U, T> = 0> view(const view<U, Rank> &other)
        : view(other.data(), other.extents(), other.strides())
    {
        shifts = other.shifts, anchored = other.anchored;
    }
    /// Any contiguous container, such as a std::vector or a C array.
    template <class C, if_elements<element_of<C>, T> = 0, class = decltype(std::begin(std::declval<C &>()) + 1),
              std::enable_if_t<Rank == 1 && sizeof(C), int> = 0>
    view(C &&elements) : view(std::data(elements), std::size(elements))
    {}
    /// A list in braces, which lasts to the end of the statement.
    template <class U = T, std::enable_if_t<Rank == 1 && is_listed<U>, int> = 0>
    view(std::initializer_list<std::remove_const_t<T>> elements) : view(elements.begin(), elements.size())
    {}

    /// The last index runs fastest, as in C.
    static view row_major(T *data, const indices &extents)
    {
        indices strides{};
        index step = 1;
        for (std::size_t at = Rank; at-- != 0; step *= extents[at])
            strides[at] = step;
        return view(data, extents, strides);
    }

    T *data() const { return anchored ? anchored->check() : void(), data_; }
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
        return data()[offset];
    }
    /// An element by its place in Fortran's order.
    T &operator[](std::size_t place) const
    {
        index offset = 0, rest = static_cast<index>(place);
        for (std::size_t at = 0; at != Rank; rest /= extents_[at++])
            offset += (at + 1 == Rank ? rest : rest % extents_[at]) * strides_[at];
        return data()[offset];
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

    /// How far the lower bounds of an allocatable or a pointer lie above 1, so that Fortran gets them back.
    indices shifts{};
    /// For what Fortran owns.
    std::shared_ptr<anchor> anchored;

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
            copy.shifts = other.shifts, swap(copy);
        }
    }
    template <std::size_t R = Rank, std::enable_if_t<R == 1, int> = 0> array(const std::vector<T> &elements)
        : array(typename base::indices{static_cast<index>(elements.size())})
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
    template <class U, std::size_t Rank, if_elements<U, T> = 0> span(const view<U, Rank> &elements)
        : span(elements.data(), elements.size())
    {
        if (!elements.is_contiguous())
            throw std::invalid_argument("this procedure needs an array that is contiguous in Fortran's order");
    }
    template <class C, if_elements<element_of<C>, T> = 0, class = decltype(std::begin(std::declval<C &>()) + 1)>
    span(C &&elements) : span(std::data(elements), std::size(elements))
    {}
    template <class U = T, std::enable_if_t<is_listed<U>, int> = 0>
    span(std::initializer_list<std::remove_const_t<T>> elements) : span(elements.begin(), elements.size())
    {}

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
    /// For a setter, which would drop the rest.
    T *exactly(std::initializer_list<index> extents, const char *name) const
    {
        index count = 1;
        for (index extent : extents)
            count *= extent;
        if (static_cast<index>(size_) > count)
            throw std::length_error(std::string(name) + " has room for " + std::to_string(count) + " elements");
        return at_least(extents, name);
    }

private:
    T *data_ = nullptr;
    std::size_t size_ = static_cast<std::size_t>(-1);
};
