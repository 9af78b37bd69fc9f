#ifndef LINKLENS_CALLBACKS_1
#define LINKLENS_CALLBACKS_1

namespace linklens {

/// Stores the array that a callback gives.
template <class T, std::size_t Rank> void store(const array<T, Rank> &from, T *to)
{
    std::copy(from.begin(), from.end(), to);
}
template <class T, std::size_t Rank> void store(const array<T, Rank> &from, const view<T, Rank> &to)
{
    if (from.size() != to.size())
        throw std::length_error("a callback must give " + std::to_string(to.size()) + " elements");
    store(from, to.data());
}

/// Stores what a callback has set for an allocatable. What it leaves empty is not allocated.
inline void hand_over(const std::string &text, char **to, std::size_t *length)
{
    if (to && !text.empty())
        *to = give(text, length);
}
template <class C> void hand_over(const object &what, C **to)
{
    if (to && what)
        *to = static_cast<C *>(access::copy(what)), access::share(nullptr, &what);
}

/// The shim's function that gives a trampoline, for an interface that needs one.
using trampoline = linklens_function(linklens_function, bool);

/// Gives a std::function an address that Fortran can call.
template <auto Adapter, trampoline *Trampoline = nullptr> class callback;
template <class F, class R, class... A, R (*Adapter)(const F &, A...), trampoline *Trampoline>
class callback<Adapter, Trampoline> {
    struct slot : std::enable_shared_from_this<slot> {
        F function;
        linklens_thunk *thunk = nullptr;
        bool may_be_stored = false;
        ~slot() { thunk ? linklens_drop_thunk(thunk, may_be_stored) : void(); }
    };

    static R enter(A... arguments)
    {
        slot *const own = static_cast<slot *>(linklens_entered->context);
        // An iteration that is fed only zeros may never end, so in the end Fortran is left without its clean-up.
        if (pending.error && ++pending.idle_callbacks > 100000)
            std::rethrow_exception(std::exchange(pending.error, nullptr));
        try {
            if (pending.error || has_stray)
                return R();
            if (!own)
                throw std::logic_error("the library called a callback that it had stored, after the object that it was "
                                       "given with was freed");
            // The function may replace itself in the library.
            const lease running = own->may_be_stored ? own->shared_from_this() : nullptr;
            return note_change(), Adapter(own->function, arguments...);
        } catch (...) {
            const std::lock_guard<std::mutex> lock(shared_lock);
            (pending.calls ? pending.error : stray) = std::current_exception();
            pending.idle_callbacks = 0, has_stray = bool(stray);
        }
        return R();
    }

    static constexpr bool is_direct =
        std::is_same_v<std::integral_constant<trampoline *, Trampoline>, std::integral_constant<trampoline *, nullptr>>;

public:
    explicit callback(const F &function, bool may_be_stored)
    {
        if (!function)
            return;
        auto target = reinterpret_cast<linklens_function>(enter);
        if constexpr (!is_direct) {
            static const linklens_function lasting = Trampoline(target, true);
            target = lasting;
        }
        slot_ = std::make_shared<slot>();
        slot_->function = function, slot_->may_be_stored = may_be_stored;
        if (!(slot_->thunk = linklens_new_thunk(target, slot_.get())))
            throw std::runtime_error("this system gives no executable memory for a callback");
    }
    R (*get() const)(A...)
    {
        // The shim takes an address with its bits flipped as one that Fortran can call as it is.
        const uintptr_t code = slot_ ? reinterpret_cast<uintptr_t>(slot_->thunk->code) : 0;
        return reinterpret_cast<R (*)(A...)>(is_direct || !code ? code : ~code);
    }
    /// Fortran may have stored it in this object. A later one from the same site takes its place; no site keeps all.
    void keep(const object &owner, const char *site) const
    {
        if (slot_ && owner)
            access::keep(owner, {site ? static_cast<const void *>(site) : slot_.get(), access::place(owner)}, slot_);
    }
    /// Fortran may have stored it in a variable of its own. The last `count` from a site are kept.
    void keep(const char *site, std::size_t count) const
    {
        auto &kept = linklens::lasting<std::map<std::string_view, std::pair<std::size_t, std::vector<lease>>>>();
        lease old = slot_;
        const std::lock_guard<std::mutex> lock(shared_lock);
        auto &[turn, ring] = kept[site];
        ring.resize(count);
        if (old)
            ring[turn++ % count].swap(old);
    }

private:
    std::shared_ptr<slot> slot_;
};

} // namespace linklens

#endif
