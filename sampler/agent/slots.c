// A module calls another's function through a slot of its global offset table, which the loader fills.
// This puts a thunk into such a slot, and keeps what the loader chose as the thunk's target.
//
// A slot that is bound lazily leads to the loader at first, which then writes its choice where the
// slot's relocation says. So that is changed to say: into the thunk. The choice stays the loader's, at its usual time.
//
// What has no slot, or cannot be changed, is not wrapped: calls through dlsym's results, and modules of dlmopen.
#ifdef HPCIMB_SHARED
#include <sys/mman.h>

#include "bare.h"
#include "wrap.h"

extern struct wrapped __start_hpcimb_bound[] __attribute__((visibility("hidden"))), __stop_hpcimb_bound[] __attribute__((visibility("hidden")));
extern struct wrapped __start_hpcimb_libc[] __attribute__((visibility("hidden"))), __stop_hpcimb_libc[] __attribute__((visibility("hidden")));

// protection returns that of a module's page as the loader has left it.
static int protection(const struct dl_phdr_info *module, uintptr_t page) {
  int result = PROT_NONE;
  for (const Elf64_Phdr *h = module->dlpi_phdr; h < module->dlpi_phdr + module->dlpi_phnum; h++) {
    uintptr_t start = (module->dlpi_addr + h->p_vaddr) & -(uintptr_t)PAGE, end = module->dlpi_addr + h->p_vaddr + h->p_memsz;
    if (page < start || page >= end) continue;
    if (h->p_type == PT_GNU_RELRO && page + PAGE <= end) return PROT_READ;
    if (h->p_type == PT_LOAD) result = PROT_READ | (h->p_flags & PF_W ? PROT_WRITE : 0) | (h->p_flags & PF_X ? PROT_EXEC : 0);
  }
  return result;
}

static bool store(const struct dl_phdr_info *module, void *word, uintptr_t value) {
  uintptr_t page = (uintptr_t)word & -(uintptr_t)PAGE;
  int usual = protection(module, page);
  if (usual == PROT_NONE || (!(usual & PROT_WRITE) && SYS(SYS_mprotect, page, PAGE, usual | PROT_WRITE))) return false;
  __atomic_store_n((uintptr_t *)word, value, __ATOMIC_RELEASE);
  if (!(usual & PROT_WRITE)) SYS(SYS_mprotect, page, PAGE, usual);
  return true;
}

// Until it is bound, a slot leads to code of its own module.
static bool may_be_lazy(const struct dl_phdr_info *module, const Elf64_Rela *relocation, const void *value) {
  return is_plt_slot(relocation) && module_holds(module, value);
}

// A lazy slot needs a thunk of its own. One that was made for the same address is of a module that is gone.
static struct thunk *lazy_thunk(void *wrapper, void **slot) {
  struct thunk *k = thunk_with_key(wrapper, (uintptr_t)slot);
  if (k) k->target = *slot;
  return k ? k : thunk_make((struct thunk){wrapper, *slot, (uintptr_t)slot, 0, NULL});
}

static void wrap_slot(const struct dl_phdr_info *module, Elf64_Rela *relocation, void **slot, void *wrapper) {
  if (!*slot || in_agent(*slot)) return; // a weak reference to nothing, or done before
  bool lazy = may_be_lazy(module, relocation, *slot);
  struct thunk *k = lazy ? lazy_thunk(wrapper, slot) : thunk_make((struct thunk){wrapper, *slot, 0, 0, NULL});
  if (!k || (lazy && !store(module, &relocation->r_offset, (uintptr_t)&k->target - module->dlpi_addr))) return;
  k->memo = NULL; // the target's address may have been another library's
  store(module, slot, (uintptr_t)thunk_code(k));
}

static int defines_another(struct dl_phdr_info *module, size_t size, void *wrapped) {
  struct dynamic d = dynamic_of(module);
  void *function = dynamic_function(&d, ((struct wrapped *)wrapped)->name);
  return (void)size, function && !in_agent(function) && function != original_of(wrapped);
}

// A module that is opened with RTLD_DEEPBIND finds libc before the agent, and is given the wrapper all the same.
static bool leads_to_original(const struct dl_phdr_info *module, const Elf64_Rela *relocation, const void *value, struct wrapped *libc) {
  return may_be_lazy(module, relocation, value) ? original_of(libc) && !dl_iterate_phdr(defines_another, libc) : value == original_of(libc);
}

// A set of wrappers. Most names are told from all of theirs by the first two letters.
struct table {
  struct wrapped *first, *end;
  uint64_t beginnings[16];
};

static unsigned beginning(const char *name) { return (name[0] & 31u) << 5 | (name[0] ? name[1] & 31u : 0); }

static struct table table_of(struct wrapped *first, struct wrapped *end) {
  struct table t = {first, end, {0}};
  for (const struct wrapped *w = first; w < end; w++) t.beginnings[beginning(w->name) / 64] |= (uint64_t)1 << beginning(w->name) % 64;
  return t;
}

static struct wrapped *table_find(const struct table *t, const char *name) {
  if (!(t->beginnings[beginning(name) / 64] >> beginning(name) % 64 & 1)) return NULL;
  for (struct wrapped *w = t->first; w < t->end; w++)
    if (text_equal(w->name, name)) return w;
  return NULL;
}

struct request {
  const void *address; // in the module, or NULL for all modules
  struct table bound, libc;
};

static void wrap_relocations(const struct dl_phdr_info *module, const struct dynamic *d, struct relocations all, const struct request *q) {
  for (Elf64_Rela *r = all.first; r < all.end; r++) {
    void **slot = (void **)(d->bias + r->r_offset);
    if (!is_slot(r) || !module_holds(module, slot)) continue;
    const char *name = d->texts + d->symbols[ELF64_R_SYM(r->r_info)].st_name;
    struct wrapped *bound = table_find(&q->bound, name), *libc = module->dlpi_name[0] ? table_find(&q->libc, name) : NULL;
    if (bound) wrap_slot(module, r, slot, bound->wrapper);
    if (libc && *slot && !in_agent(*slot) && leads_to_original(module, r, *slot, libc)) store(module, slot, (uintptr_t)libc->wrapper);
  }
}

static int wrap_module(struct dl_phdr_info *module, size_t size, void *request) {
  const struct request *q = request;
  (void)size;
  if (q->address && !module_holds(module, q->address)) return 0;
  if (!module_holds(module, (void *)wrap_module)) {
    struct dynamic d = dynamic_of(module);
    wrap_relocations(module, &d, d.eager, q);
    wrap_relocations(module, &d, d.lazy, q);
  }
  return q->address != NULL;
}

void slots_wrap(const void *address, const char *name, void *wrapper) {
  struct wrapped one = {name, wrapper, NULL};
  dl_iterate_phdr(wrap_module, &(struct request){.address = address, .bound = table_of(&one, &one + 1)});
}

static bool announced, started;

static void wrap_all(const void *address) {
  struct request q = {.address = address, .bound = table_of(__start_hpcimb_bound, __stop_hpcimb_bound)};
  if (started) q.libc = table_of(__start_hpcimb_libc, __stop_hpcimb_libc);
  dl_iterate_phdr(wrap_module, &q);
}

// Each module's start-up code calls this hook of gprof's if it exists: after relocation, and before its
// constructors. dlopen cannot be wrapped instead, for it searches the RUNPATH of its caller.
__attribute__((visibility("default"))) void __gmon_start__(void);
void __gmon_start__(void) {
  announced = true;
  if (!in_agent(CALLER)) wrap_all(CALLER);
}

// A program that is built with -pg has the hook for itself.
static __attribute__((constructor)) void wrap_unannounced(void) {
  if (!announced) wrap_all(NULL);
  started = true;
}
#endif
