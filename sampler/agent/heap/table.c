// A new peak copies nothing. It only counts up heap_table.peaks, and a site that finds the count changed
// knows that what it holds has not changed since the peak.
//
// A small block that is sampled stands for many. The greatest of a noisy series is too great, and
// one short-lived block would pass for a peak of a whole period. So a sample counts towards the
// peak with its own size at first, and with its weight once it has outlived the thread's next sample.
// Seen from one point of a Poisson process the others are such a process too, so this has no bias.
#include "heap/table.h"

#ifdef HPCIMB_HEAP
#include "base/arena.h"
#include "base/clock.h"
#include "base/copy.h"
#include "base/sync.h"
#include "core/settings.h"

// A sample also counts in full at this age, as its thread may never take another.
#define FULL_WEIGHT_AGE (10 * MILLISECOND)

enum {
  BUCKET_BITS = 19, // few frees then meet an occupied bucket below 10 GB of small blocks
  EXACT_BUCKET_BITS = 23,
  SITE_BUCKETS = 1 << 16,
  CHUNK = 256 << 10,
  // Bytes of sites. Beyond the first limit new ones do not tell threads apart, beyond the second
  // they keep only the innermost frames, and beyond the third none.
  SITES_BY_THREAD = 32 << 20,
  SITES_WHOLE = 96 << 20,
  SITES_AT_ALL = 128 << 20,
  SHORT_STACK = 4,
  WAITING = 256,
};

struct heap_table heap_table;
struct heap_constants heap;

static struct {
  _Alignas(64) _Atomic bool locked;
  _Atomic uint64_t version; // odd while a chain of blocks changes
  struct block *spare;
  char *room, *room_end; // never unmapped, so a stale pointer to a block is safe to read
  size_t site_bytes;
  unsigned turn;
  struct {
    struct block *block;
    nanos since;
  } waiting[WAITING];
} pool;

static struct block *_Atomic *buckets;
static struct site **site_buckets;

bool table_open(bool exact) {
  size_t count = (size_t)1 << (exact ? EXACT_BUCKET_BITS : BUCKET_BITS);
  size_t size = (count + SITE_BUCKETS) * WORD + count / 8;
  if (buckets) arena_clear((void *)buckets, size);
  else buckets = arena_alloc(size);
  if (!buckets) return false;
  site_buckets = (struct site **)(buckets + count);
  heap.occupied = (_Atomic uint8_t *)(site_buckets + SITE_BUCKETS);
  heap.mask = count - 1;
  zero_bytes(&heap_table, sizeof heap_table);
  zero_bytes(&pool, sizeof pool);
  return true;
}

void table_lock(void) { lock_take(&pool.locked); }
void table_unlock(void) { lock_release(&pool.locked); }

static void *take_room(size_t size) {
  size = (size + 15) & -(size_t)16;
  if (size > (size_t)(pool.room_end - pool.room)) {
    char *chunk = arena_alloc(CHUNK);
    if (!chunk) return NULL;
    pool.room = chunk;
    pool.room_end = chunk + CHUNK;
  }
  pool.room += size;
  return pool.room - size;
}

static struct site *find_site(const struct stack *stack, uint64_t hash, long tid, size_t limit) {
  struct site **bucket = &site_buckets[(hash_more(hash, (uint64_t)tid) >> 40) % SITE_BUCKETS], *s = *bucket;
  while (s && (s->hash != hash || s->tid != tid)) s = s->same_bucket;
  size_t size = sizeof *s + stack->depth * sizeof(frame);
  if (s || pool.site_bytes > limit) return s;
  s = take_room(size);
  if (!s) return NULL;
  pool.site_bytes += size;
  s->hash = hash;
  s->tid = tid;
  s->depth = stack->depth;
  copy_bytes(s->frames, stack->frames, stack->depth * sizeof(frame));
  s->same_bucket = *bucket;
  s->older = heap_table.newest;
  return *bucket = heap_table.newest = s;
}

static struct site *find_short_site(struct stack *stack, unsigned depth, size_t limit) {
  if (stack->depth > depth) {
    stack->frames[depth] = marker_frame(MARK_PARTIAL);
    stack->depth = depth + 1;
  }
  return find_site(stack, stack_hash(stack), 0, limit);
}

struct site *table_site(struct stack *stack, uint64_t hash, long tid) {
  struct site *s = find_site(stack, hash, tid, SITES_BY_THREAD);
  if (!s) s = find_site(stack, hash, 0, SITES_WHOLE);
  if (!s) s = find_short_site(stack, SHORT_STACK, SITES_AT_ALL);
  return s ? s : find_short_site(stack, 0, SIZE_MAX);
}

static struct estimate estimate_of(const struct block *b) {
  return (struct estimate){b->weight, (unsigned __int128)b->weight * (b->weight - b->size)};
}

static struct estimate counted_of(const struct block *b) {
  return b->waiting ? (struct estimate){b->size, 0} : estimate_of(b);
}
static struct estimate negated(struct estimate e) { return (struct estimate){-e.bytes, -e.variance}; }
static void add(struct estimate *to, struct estimate e) {
  to->bytes += e.bytes;
  to->variance += e.variance;
}

static void catch_up(struct site *s) {
  if (s->peaks != heap_table.peaks) {
    s->sums[HEAP_AT_PEAK] = s->counted;
    s->peaks = heap_table.peaks;
  }
}

static void count(struct site *s, struct estimate change) {
  catch_up(s);
  add(&s->counted, change);
  heap_table.counted += change.bytes;
}

static void note_peak(nanos now) {
  heap_table.peak = heap_table.counted;
  heap_table.peak_time = now;
  heap_table.peaks++;
}

static void count_in_full(unsigned place) {
  struct block *b = pool.waiting[place].block;
  if (!b) return;
  count(b->site, negated(counted_of(b)));
  b->waiting = 0;
  pool.waiting[place].block = NULL;
  count(b->site, counted_of(b));
}

// Blocks from before the measured window stay in the table: they are part of any peak within it.
static void enter_window(nanos now) {
  if (heap_table.in_window || !settings.pid || now < settings.begin) return;
  heap_table.in_window = true;
  if (!settings.begin) return;
  for (struct site *s = heap_table.newest; s; s = s->older) s->sums[HEAP_ALLOCATED] = (struct estimate){0, 0};
  note_peak(now);
}

static void set_occupied(uintptr_t bucket) {
  uint8_t bit = (uint8_t)(1 << bucket % 8), others = heap.occupied[bucket / 8] & (uint8_t)~bit;
  atomic_store_explicit(&heap.occupied[bucket / 8], buckets[bucket] ? others | bit : others, memory_order_relaxed);
}

static void insert(const struct block *from, bool waits, nanos now) {
  struct block stale;
  table_remove(from->address, &stale); // it was freed in a way that the agent does not see
  struct block *b = pool.spare;
  if (b) pool.spare = b->next;
  else b = take_room(sizeof *b);
  if (!b) return (void)heap_table.lost++;
  uintptr_t bucket = table_bucket(from->address);
  b->site = from->site;
  b->size = from->size;
  b->weight = from->weight;
  b->waiting = 0;
  pool.version++;
  b->address = from->address;
  b->next = buckets[bucket];
  buckets[bucket] = b;
  pool.version++;
  set_occupied(bucket);
  heap_table.blocks++;
  unsigned place = (unsigned)b->site->tid % WAITING, other = pool.turn++ % WAITING;
  count_in_full(place);
  if (now - pool.waiting[other].since > FULL_WEIGHT_AGE) count_in_full(other);
  if (waits) {
    b->waiting = place + 1;
    pool.waiting[place].block = b;
    pool.waiting[place].since = now;
  }
  add(&b->site->sums[HEAP_LIVE], estimate_of(b));
  count(b->site, counted_of(b));
  if (heap_table.counted > heap_table.peak) note_peak(now);
}

void table_add(const struct block *b, nanos now) {
  if (!b->site) return (void)heap_table.lost++;
  enter_window(now);
  add(&b->site->sums[HEAP_ALLOCATED], estimate_of(b));
  insert(b, b->weight > b->size, now);
}

void table_restore(const struct block *b, nanos now) { insert(b, b->waiting, now); }

bool table_remove(uintptr_t address, struct block *removed) {
  uintptr_t bucket = table_bucket(address);
  struct block *_Atomic *link = &buckets[bucket], *b;
  while ((b = *link) && b->address != address) link = &b->next;
  if (!b) return false;
  if (!heap_table.in_window) enter_window(clock_now());
  copy_bytes(removed, b, sizeof *b);
  add(&b->site->sums[HEAP_LIVE], negated(estimate_of(b)));
  count(b->site, negated(counted_of(b)));
  if (b->waiting) pool.waiting[b->waiting - 1].block = NULL;
  pool.version++;
  *link = b->next;
  b->next = pool.spare;
  pool.spare = b;
  pool.version++;
  set_occupied(bucket);
  heap_table.blocks--;
  return true;
}

bool table_lacks(uintptr_t address) {
  uint64_t version = pool.version;
  for (const struct block *b = buckets[table_bucket(address)]; b; b = b->next)
    if (b->address == address || pool.version != version) return false;
  return version % 2 == 0 && pool.version == version;
}

void table_refresh(nanos now, bool last) {
  enter_window(now);
  for (unsigned place = 0; place < WAITING; place++)
    if (last || now - pool.waiting[place].since > FULL_WEIGHT_AGE) count_in_full(place);
  if (heap_table.counted > heap_table.peak) note_peak(now);
  for (struct site *s = heap_table.newest; s; s = s->older) catch_up(s);
}
#endif
