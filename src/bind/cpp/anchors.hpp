// ---- Lifetimes ----

/// Moves on whenever Fortran may have reallocated something, but only while anything is watched.
inline std::atomic<std::size_t> epoch{0}, watchers{0};

inline void note_change()
{
    if (watchers.load(std::memory_order_relaxed))
        epoch.fetch_add(1, std::memory_order_relaxed);
}

/// Keeps a callback alive.
using lease = std::shared_ptr<void>;

/// Stands for something in Fortran's memory. It keeps alive what that is a part of, and knows when it is gone.
class anchor {
public:
    anchor() = default;
    anchor(const anchor &) = delete;
    /// A walk along allocatable links makes a chain, which is too long for recursion.
    ~anchor()
    {
        watchers -= bool(is_in_place_);
        while (!holders.empty()) {
            const std::shared_ptr<anchor> last = std::move(holders.back());
            holders.pop_back();
            if (last.use_count() == 1)
                holders.insert(holders.end(), last->holders.begin(), last->holders.end()), last->holders.clear();
        }
    }
    void check()
    {
        if (checked_.load(std::memory_order_relaxed) != epoch.load(std::memory_order_relaxed))
            look();
    }
    void watch(std::function<bool()> is_in_place) { watchers += !std::exchange(is_in_place_, std::move(is_in_place)); }
    void lose()
    {
        watch([] { return false; }), note_change();
    }
    /// A mere pointer is passed over, or a walk along a list would make a chain.
    void tie(const std::shared_ptr<anchor> &holder)
    {
        if (holder && holder->is_borrowed && !holder->is_in_place_)
            holders.insert(holders.end(), holder->holders.begin(), holder->holders.end());
        else if (holder)
            holders.push_back(holder);
        std::sort(holders.begin(), holders.end());
        holders.erase(std::unique(holders.begin(), holders.end()), holders.end());
    }

    bool is_borrowed = true;
    std::vector<std::shared_ptr<anchor>> holders;
    std::map<std::pair<const void *, const void *>, lease> leases;

private:
    __attribute__((noinline)) void look()
    {
        const std::size_t now = epoch;
        for (std::vector<anchor *> waiting{this}; !waiting.empty();) {
            anchor &it = *waiting.back();
            const auto stale = std::find_if(it.holders.begin(), it.holders.end(),
                                            [&](const auto &holder) { return holder->checked_ != now; });
            if (stale != it.holders.end()) {
                waiting.push_back(stale->get());
                continue;
            }
            if (it.is_in_place_ && !it.is_in_place_())
                throw std::logic_error("Fortran has freed or reallocated what this shows; get it again");
            it.checked_ = now, waiting.pop_back();
        }
    }
    std::function<bool()> is_in_place_;
    std::atomic<std::size_t> checked_{epoch.load()};
};

/// What a callback threw. It waits here until Fortran has returned, and further callbacks do nothing.
struct failure {
    std::exception_ptr error;
    int calls = 0, idle_callbacks = 0;
};
inline thread_local failure pending;
/// The same for the threads that Fortran started, as in OpenMP.
inline std::exception_ptr stray;
inline std::atomic<bool> has_stray{false};
inline std::mutex shared_lock;

/// What the library keeps is never destroyed, since the finaliser of a global object may need it.
template <class T> T &lasting()
{
    static T *const only = new T;
    return *only;
}

/// Lasts for a call of Fortran, in a library that has callbacks.
struct call {
    call() { pending.calls++; }
    call(const call &) = delete;
    ~call() { pending.calls--, note_change(); }
    void rethrow() const
    {
        if (has_stray) {
            const std::lock_guard<std::mutex> lock(shared_lock);
            pending.error = pending.error ? pending.error : stray, stray = nullptr, has_stray = false;
        }
        if (pending.error)
            std::rethrow_exception(std::exchange(pending.error, nullptr));
    }
};
