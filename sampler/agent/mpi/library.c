#include "mpi/library.h"

#include "base/copy.h"
#include "base/text.h"
#include "wrap/dynamic.h"

struct constants mpi;
struct queries queries;

static const struct constants open_mpi = {
    .handle_size = WORD, .status_words = 6, .source = 0, .tag = 1, .error = 2, .status_ignore = 0, .in_place = 1,
    .any_source = -1, .any_tag = -1, .proc_null = -2, .root = -4, .truncated = 15, .in_status = 18, .pending = 19,
    .cartesian = 1, .graph = 2, .distributed_graph = 3};

static const struct constants mpich = {
    .handle_size = 4, .status_words = 5, .source = 2, .tag = 3, .error = 4, .status_ignore = 1, .in_place = (word)-1,
    .world = 0x44000000, .self = 0x44000001, .comm_null = 0x04000000, .request_null = 0x2c000000, .byte = 0x4c00010d,
    .no_message = 0x6c000000,
    .any_source = -2, .any_tag = -1, .proc_null = -1, .root = -3, .truncated = 14, .in_status = 17, .pending = 18,
    .cartesian = 2, .graph = 1, .distributed_graph = 3};

static const struct constants standard = {
    .handle_size = WORD, .status_words = 8, .source = 0, .tag = 1, .error = 2, .status_ignore = 0, .in_place = 1,
    .world = 0x101, .self = 0x102, .comm_null = 0x100, .request_null = 0x180, .byte = 0x247, .no_message = 0x129,
    .any_source = -1, .any_tag = -2, .proc_null = -3, .root = -4, .truncated = 15, .in_status = 19, .pending = 18,
    .cartesian = 211, .graph = 212, .distributed_graph = 213};

// The variables that tell the interfaces apart. Open MPI's handles are their addresses.
#define LANDMARKS(X)                                                                                                 \
  X(MPIR_Dup_fn) X(ompi_mpi_comm_world) X(ompi_mpi_comm_self) X(ompi_mpi_comm_null) X(ompi_request_null)             \
  X(ompi_mpi_byte) X(ompi_message_no_proc)

struct symbols {
  struct queries queries;
#define MEMBER(name) word name;
  LANDMARKS(MEMBER)
};

static bool has_standard_interface(const struct queries *q) {
  int major = 0, minor = 0;
  return q->Abi_get_version && !ASK_PADDED(q->Abi_get_version, &major, &minor, 0, 0, 0, 0, 0, 0) && major > 0;
}

// adopt takes a library for the process's MPI, if its interface is known. Threads that do so at once write the same.
static bool adopt(const struct symbols *s) {
#define PRESENT(name) &&s->queries.name
  if (!(true QUERIES(PRESENT))) return false;
  enum interface interface = has_standard_interface(&s->queries) ? INTERFACE_STANDARD
                             : s->ompi_mpi_comm_self             ? INTERFACE_OPEN_MPI
                             : s->MPIR_Dup_fn                    ? INTERFACE_MPICH
                                                                 : 0;
  if (!interface) return false;
  struct constants c;
  copy_bytes(&c, interface == INTERFACE_STANDARD ? &standard : interface == INTERFACE_MPICH ? &mpich : &open_mpi,
             sizeof c);
  if (interface == INTERFACE_OPEN_MPI) {
    c.world = s->ompi_mpi_comm_world;
    c.self = s->ompi_mpi_comm_self;
    c.comm_null = s->ompi_mpi_comm_null;
    c.request_null = s->ompi_request_null;
    c.byte = s->ompi_mpi_byte;
    c.no_message = s->ompi_message_no_proc;
  }
  c.interface = (uint8_t)interface;
  copy_bytes(&queries, &s->queries, sizeof queries);
  copy_bytes(&mpi, &c, sizeof mpi);
  return true;
}

#ifdef HPCIMB_STATIC

#define WEAK_QUERY(name) __attribute__((weak, visibility("default"))) query PMPI_##name;
#define WEAK_LANDMARK(name) __attribute__((weak, visibility("default"))) extern char name[];
QUERIES(WEAK_QUERY) OPTIONAL_QUERIES(WEAK_QUERY) LANDMARKS(WEAK_LANDMARK)

// A static program has one definition of each name.
bool library_understands(const char *name) {
  static _Atomic bool adopted;
  (void)name;
  if (adopted) return true;
  struct symbols s;
#define FIND_QUERY(name) s.queries.name = PMPI_##name;
#define FIND_LANDMARK(name) s.name = (word)name;
  QUERIES(FIND_QUERY) OPTIONAL_QUERIES(FIND_QUERY) LANDMARKS(FIND_LANDMARK)
  adopted = adopt(&s);
  return adopted;
}

#else

// A process may also hold a second MPI, a layer that translates between interfaces, or serial stubs with MPI's names.
// Their handles must never be read as the library's. So a name is understood only if all that define it are the
// library itself or tools. A tool shows that it has the same handles: it calls the library by its profiling names or,
// if it finds the functions that it wraps with dlsym, at least asks it about communicators.
struct survey {
  const char *name;
  struct symbols symbols;
  bool found, rivalled;
  unsigned fortran_bindings; // the modules that have some
  bool fortran_bypasses;     // one is a tool that goes from there to MPI by dlsym, so that only some calls are seen
};

static bool imports_among(const struct dynamic *d, struct relocations all, const char *prefix) {
  for (const Elf64_Rela *r = all.first; r < all.end; r++) {
    const Elf64_Sym *symbol = &d->symbols[ELF64_R_SYM(r->r_info)];
    if (symbol->st_shndx == SHN_UNDEF && text_after(d->texts + symbol->st_name, prefix)) return true;
  }
  return false;
}

static bool imports(const struct dynamic *d, const char *prefix) {
  return imports_among(d, d->lazy, prefix) || imports_among(d, d->eager, prefix);
}

static int survey_module(struct dl_phdr_info *module, size_t size, void *survey) {
  struct survey *s = survey;
  struct dynamic d = dynamic_of(module);
  (void)size;
  // The first definition of a variable counts, since a program may have its own copy of a library's.
#define FIND_LANDMARK(name) \
  if (!s->symbols.name && !s->found) s->symbols.name = (word)dynamic_function(&d, #name);
  LANDMARKS(FIND_LANDMARK)
  bool fortran = dynamic_function(&d, "mpi_init_");
  s->fortran_bindings += fortran;
  if (!s->found && dynamic_function(&d, "PMPI_Group_translate_ranks")) {
    s->found = true;
#define FIND_QUERY(name) s->symbols.queries.name = (query *)dynamic_function(&d, "PMPI_" #name);
    QUERIES(FIND_QUERY) OPTIONAL_QUERIES(FIND_QUERY)
    return 0;
  }
  if (dynamic_function(&d, s->name)) s->rivalled |= !imports(&d, "PMPI_") && !imports(&d, "MPI_Comm_");
  if (fortran && dynamic_function(&d, "MPI_Init"))
    s->fortran_bypasses |= !imports(&d, "PMPI_") && imports(&d, "MPI_Comm_");
  return 0;
}

bool library_understands(const char *name) {
  static query *_Atomic adopted; // a function of the library; one that is loaded again elsewhere is not followed
  struct survey s = {.name = name};
  dl_iterate_phdr(survey_module, &s);
  if (!s.found || s.rivalled || (s.fortran_bypasses && s.fortran_bindings > 1)) return false;
  if (!adopted && adopt(&s.symbols)) adopted = s.symbols.queries.Comm_rank;
  return adopted && adopted == s.symbols.queries.Comm_rank;
}

#endif

HOT int64_t status_bytes(const int *status) {
  enum { OPEN_MPI_COUNT = 4 }; // of the ints; MPICH's first two hold the count, and between its halves one more bit
  int64_t bytes = 0;
  if (mpi.interface == INTERFACE_OPEN_MPI) bytes = (int64_t)*(const loose64 *)(status + OPEN_MPI_COUNT);
  else if (mpi.interface == INTERFACE_MPICH) bytes = (int64_t)((uint32_t)status[1] >> 1) << 32 | (uint32_t)status[0];
  else ASK(Get_elements_x, status, mpi.byte, &bytes);
  return MAX(bytes, 0);
}

// Open MPI's own codes are their classes. Asked about one that a callback has made up, it calls the error handler.
HOT int error_class(int code) {
  int class = code;
  if (code && mpi.interface != INTERFACE_OPEN_MPI) ASK(Error_class, code, &class);
  return class;
}
