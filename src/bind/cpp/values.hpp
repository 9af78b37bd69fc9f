// ---- Scalars ----

/// An argument with no stated intent. A variable sees what Fortran stores.
template <class T> class ref {
    template <class U> static constexpr bool is_other =
        !std::is_same_v<U, T> && !std::is_const_v<U> && std::is_convertible_v<U, T> && std::is_convertible_v<T, U>;

public:
    ref(T &variable) : variable_(&variable) {}
    ref(const T &value) : value_(value) {}
    template <class U, std::enable_if_t<is_other<U>, int> = 0> ref(U &variable)
        : value_(static_cast<T>(variable)), other_(&variable)
    {
        store_ = [](const T &value, void *to) {
            U &own = *static_cast<U *>(to);
            if (static_cast<T>(own) == value)
                return;
            own = static_cast<U>(value);
            if (std::is_integral_v<U> && static_cast<T>(own) != value)
                throw std::range_error("Fortran stored a number that the integer variable cannot hold");
        };
    }
    T *get() { return variable_ ? variable_ : &value_; }
    void settle() const { store_ ? store_(value_, other_) : void(); }

private:
    T *variable_ = nullptr, value_{};
    void *other_ = nullptr;
    void (*store_)(const T &, void *) = nullptr;
};

/// The same for a generic, whose specifics only the very type can tell apart.
template <class T> struct exact_ref : ref<T> {
    template <class U, std::enable_if_t<std::is_same_v<std::decay_t<U>, T>, int> = 0> exact_ref(U &&given)
        : ref<T>(std::forward<U>(given))
    {}
};

template <class T> void settle(const ref<T> &one) { one.settle(); }
template <class T> void settle(const std::optional<ref<T>> &one) { one ? one->settle() : void(); }
template <class... T, std::enable_if_t<(sizeof...(T) > 1), int> = 0> void settle(const T &...all)
{
    (settle(all), ...);
}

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

inline index power(index base, index exponent)
{
    return exponent > 0 ? base * power(base, exponent - 1) : exponent == 0;
}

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

/// Refuses a string that Fortran would cut.
inline void fit(std::optional<std::string_view> value, index room, const char *name)
{
    if (value && static_cast<index>(linklens_trimmed(value->data(), value->size())) > std::max<index>(room, 0))
        throw std::length_error(std::string(name) + " has " + std::to_string(value->size())
                                + " bytes, and there is room for " + std::to_string(room));
}
inline void fit(const std::string *value, index room, const char *name)
{
    value ? fit(std::string_view(*value), room, name) : void();
}
template <class T,
          std::enable_if_t<std::is_convertible_v<T, std::optional<text>> && !std::is_convertible_v<T, std::string_view>,
                           int> = 0>
void fit(const T &value, index room, const char *name)
{
    if (const std::optional<text> &given = value)
        fit(given->value, room, name);
}
inline void fit(const std::vector<std::string> *all, index room, const char *name)
{
    for (std::size_t at = 0; all && at != all->size(); at++)
        fit(&(*all)[at], room, name);
}

/// The length to lend a string that may grow. Blanks at its end are the caller's own choice of room.
inline index roomy(const std::string *value)
{
    return !value || (!value->empty() && value->back() == ' ') ? 0
                                                               : static_cast<index>(value->size()) + UNSTATED_LENGTH;
}
inline index roomy_text(const std::optional<text> &value) { return roomy(value ? value->variable : nullptr); }
inline index roomy(const std::vector<std::string> *all)
{
    std::size_t longest = 0;
    for (std::size_t at = 0; all && at != all->size(); at++)
        longest = std::max(longest, (*all)[at].size());
    return static_cast<index>(longest) + UNSTATED_LENGTH;
}

/// Text that comes near the end of the room that it was lent may have been cut.
inline void check_room(const char *all, std::size_t size, std::size_t count, const char *name)
{
    for (std::size_t at = 0; all && size >= UNSTATED_LENGTH && at != count; at++)
        if (linklens_trimmed(all + at * size, size) + 8 > size)
            throw std::length_error("Fortran filled the " + std::to_string(size) + " bytes of " + name
                                    + ", so its text may have been cut; pass a longer string");
}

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
    characters(const std::optional<text> &value, index length, std::true_type)
        : variable_(value ? value->variable : nullptr)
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
    std::size_t count() const { return 1; }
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

inline std::string *blanked(std::string *variable)
{
    return variable ? &variable->assign(variable->size(), ' ') : nullptr;
}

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
