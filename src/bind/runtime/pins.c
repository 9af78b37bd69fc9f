/* ---- Pins: learns when Fortran frees memory that the host can see ----

   An object in that memory is then gone. A view keeps the memory, with its last values, until it goes itself. */

/* Memory that Fortran has freed, and that views still show. */
typedef struct ll_spared {
    void *memory;
    size_t views;
} ll_spared;

static void *ll_pins;
static pthread_mutex_t ll_pins_lock = PTHREAD_MUTEX_INITIALIZER;
/* Counts by a hash of the address, so that most calls of free need no lock. */
static unsigned ll_pins_near[4096], ll_pin_count;
#define LL_NEAR(address) ll_pins_near[((uintptr_t)(address) >> 8) % LL_COUNT(ll_pins_near)]

static int ll_order_pins(const void *one, const void *other)
{
    const char *left = ((const ll_pin *)one)->address, *right = ((const ll_pin *)other)->address;
    return left != right ? (left < right ? -1 : 1) : (one > other) - (one < other);
}

static int ll_order_range(const void *range, const void *pin)
{
    char *const *ends = range, *address = ((const ll_pin *)pin)->address;
    return address < ends[0] ? 1 : address >= ends[1] ? -1 : 0;
}

static void ll_set_pin(ll_pin *pin, void *address)
{
    pthread_mutex_lock(&ll_pins_lock);
    pin->address = address, pin->is_gone = false, pin->is_set = tsearch(pin, &ll_pins, ll_order_pins);
    LL_NEAR(address) += pin->is_set, ll_pin_count += pin->is_set;
    pthread_mutex_unlock(&ll_pins_lock);
}

static void ll_unlist_pin(ll_pin *pin)
{
    tdelete(pin, &ll_pins, ll_order_pins);
    pin->is_set = false, LL_NEAR(pin->address)--, ll_pin_count--;
}

static void ll_clear_pin(void *data)
{
    ll_pin *pin = data;
    pthread_mutex_lock(&ll_pins_lock);
    if (pin->is_set)
        ll_unlist_pin(pin);
    if (pin->spared && --pin->spared->views == 0)
        free(pin->spared->memory), free(pin->spared);
    pin->spared = NULL;
    pthread_mutex_unlock(&ll_pins_lock);
}

static bool ll_may_be_pinned(char *memory)
{
    if (!ll_pin_count || !memory)
        return false;
    if (LL_NEAR(memory))
        return true;
    const size_t size = malloc_usable_size(memory);
    for (size_t at = 256; at < size + 256; at += 256)
        if (size > 4096 || LL_NEAR(memory + at))
            return true;
    return false;
}

/* Tells the pins in this memory that it is freed, and says whether it must stay. */
LL_COLD bool ll_spare(char *memory)
{
    ll_spared *spared = NULL;
    pthread_mutex_lock(&ll_pins_lock);
    /* The host's memory may not come from malloc, so its size is not asked for. */
    char *range[] = {memory, memory + 1};
    ll_pin **found = tfind(range, &ll_pins, ll_order_range);
    const bool is_foreign = found && (*found)->is_foreign;
    range[1] = is_foreign ? memory : memory + malloc_usable_size(memory);
    while ((found = tfind(range, &ll_pins, ll_order_range))) {
        ll_pin *pin = *found;
        ll_unlist_pin(pin);
        pin->is_gone = true;
        if (pin->retire && (spared || (spared = calloc(1, sizeof *spared)))) {
            pin->spared = spared, spared->memory = memory, spared->views++;
            pin->retire(pin);
        }
    }
    pthread_mutex_unlock(&ll_pins_lock);
    return is_foreign || spared;
}

/* For what Fortran allocated and handed over. It may have been moved there from under a view. */
static void ll_free_given(void *memory)
{
    if (!ll_may_be_pinned(memory) || !ll_spare(memory))
        free(memory);
}

/* Tells the pins in a part of the stack that it is gone. It cannot be spared, so a view must take a copy. True if the
   host can still reach it. */
LL_COLD bool ll_lose_stack(void *low, void *high)
{
    char *range[] = {low, high};
    for (bool is_reached = false;;) {
        pthread_mutex_lock(&ll_pins_lock);
        ll_pin **found = tfind(range, &ll_pins, ll_order_range), *pin = found ? *found : NULL;
        if (pin)
            ll_unlist_pin(pin), pin->is_gone = true;
        pthread_mutex_unlock(&ll_pins_lock);
        if (!pin)
            return is_reached;
        is_reached |= pin->recall && pin->recall(pin);
    }
}

LL_HOOK(void, free, void *memory)
{
    if (!ll_may_be_pinned(memory) || !ll_spare(memory))
        ll_next_free(memory);
}

LL_HOOK(void *, realloc, void *memory, size_t size)
{
    if (!ll_may_be_pinned(memory))
        return ll_next_realloc(memory, size);
    const size_t old = malloc_usable_size(memory);
    void *moved = malloc(size);
    if (moved)
        memcpy(moved, memory, old < size ? old : size), ll_hook_free(memory);
    return moved;
}

LL_COLD void ll_hook_frees(void)
{
    static const ll_hook hooks[] = {LL_ENTRY("", free) LL_ENTRY("", realloc)};
    ll_install(hooks, LL_COUNT(hooks));
}
