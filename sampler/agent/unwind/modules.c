// A module is described when a sample first meets it, from inside the handler. The loader's list
// can change under our feet, so it and the ELF headers are read through memory_copy. Once a module
// is verified to hold a function of the calling thread, it cannot go away, and its tables are read in place.
#include "unwind/modules.h"

#include <elf.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/arena.h"
#include "base/copy.h"
#include "base/losses.h"
#include "base/memory.h"
#include "base/text.h"
#include "wrap/wrap.h"

enum {
  MAX_HEADERS = 32,       // linkers write about 14
  MAX_LINKS = 16384,      // ends a walk of a list that a race has bent into a circle
  FINGERPRINT_SIZE = 1024 // covers the program headers and, as a rule, the build id
};

struct module *_Atomic modules[MAX_MODULES] BULK_WITH_BUSY_START;
_Atomic uint32_t module_generation = 1;
_Atomic int module_closings;
static _Atomic unsigned module_count = FIRST_MODULE;

// Weak, because a static program has none.
extern struct r_debug _r_debug __attribute__((weak));

const struct segment *module_segment(const struct module *m, uintptr_t address) {
  for (int i = 0; i < m->segment_count; i++)
    if (address >= m->segments[i].start && address < m->segments[i].end) return &m->segments[i];
  return NULL;
}

static bool holds_code(const struct module *m, uintptr_t pc) {
  const struct segment *segment = pc >= m->low && pc < m->high ? module_segment(m, pc) : NULL;
  return segment && segment->code;
}

// The headers of a module that is known to be permanent need no help from the kernel.
static bool fetch(const struct module *m, void *to, uintptr_t from, size_t size) {
  if (m->permanent) copy_bytes(to, (const void *)from, size);
  return m->permanent || memory_copy(to, from, size) == size;
}

static void read_build_id(struct module *m, const Elf64_Phdr *notes) {
  uintptr_t at = m->bias + notes->p_vaddr;
  uintptr_t end = at + MIN(notes->p_memsz, (uint64_t)PAGE);
  uintptr_t pad = notes->p_align == 8 ? 7 : 3;
  struct {
    Elf64_Nhdr header;
    char name[4];
  } note;
  while (at + sizeof note <= end && fetch(m, &note, at, sizeof note)) {
    uintptr_t body = (at + sizeof note.header + note.header.n_namesz + pad) & ~pad;
    if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_namesz == 4 && text_equal(note.name, "GNU") &&
        note.header.n_descsz <= MAX_BUILD_ID && body + note.header.n_descsz <= end &&
        fetch(m, m->build_id, body, note.header.n_descsz))
      m->build_id_size = (uint8_t)note.header.n_descsz;
    at = (body + note.header.n_descsz + pad) & ~pad;
  }
}

static bool read_headers(struct module *m, uintptr_t address, size_t count) {
  Elf64_Phdr headers[MAX_HEADERS];
  count = MIN(count, (size_t)MAX_HEADERS);
  if (!fetch(m, headers, address, count * sizeof *headers)) return false;
  for (const Elf64_Phdr *h = headers; h < headers + count; h++) {
    uintptr_t start = m->bias + h->p_vaddr;
    if (h->p_type == PT_GNU_EH_FRAME) m->unwind_index = start;
    if (h->p_type == PT_NOTE) read_build_id(m, h);
    if (h->p_type != PT_LOAD || !(h->p_flags & PF_R) || m->segment_count == MAX_SEGMENTS) continue;
    if (!m->segment_count) m->low = start;
    m->high = start + h->p_filesz;
    m->segments[m->segment_count++] = (struct segment){start, m->high, h->p_offset, h->p_flags & PF_X};
  }
  return m->segment_count > 0;
}

// read_image describes a module whose first segment is linked at address 0, as a library's is.
static bool read_image(struct module *m, uintptr_t base) {
  Elf64_Ehdr header;
  m->bias = base;
  return base && fetch(m, &header, base, sizeof header) && text_after((char *)header.e_ident, ELFMAG) &&
         read_headers(m, base + header.e_phoff, header.e_phnum);
}

static void read_path(char *path, const char *from) {
  path[memory_copy(path, (uintptr_t)from, MAX_MODULE_PATH - 1)] = 0;
}

static uint64_t fingerprint(uintptr_t base, const char *path) {
  uint64_t words[FINGERPRINT_SIZE / WORD], sum = 0;
  size_t count = memory_copy(words, base, sizeof words) / WORD;
  for (size_t i = 0; i < count; i++) sum = hash_more(sum, words[i]);
  for (; *path; path++) sum = hash_more(sum, (uint8_t)*path);
  return sum;
}

static bool read_link(struct link_map *link, uintptr_t address) {
  return address && memory_copy(link, address, sizeof *link) == sizeof *link;
}

bool module_verify(struct module *m) {
  uint32_t generation = module_generation;
  struct link_map link;
  char path[MAX_MODULE_PATH];
  if (m->permanent) return true;
  if (!read_link(&link, m->link) || link.l_addr != m->bias) return false;
  read_path(path, link.l_name);
  if (fingerprint(m->bias, path) != m->fingerprint) return false;
  m->checked = generation;
  return true;
}

static unsigned publish(const struct module *m) {
  unsigned number = module_count;
  size_t length = text_length(m->path);
  struct module *copy = number < MAX_MODULES ? arena_alloc(sizeof *copy + length + 1) : NULL;
  do {
    if (!copy || number == MAX_MODULES) {
      count_loss(LOSS_MODULE);
      return 0;
    }
  } while (!atomic_compare_exchange_weak(&module_count, &number, number + 1));
  copy_bytes(copy, m, sizeof *m);
  copy_bytes(copy + 1, m->path, length);
  copy->path = (const char *)(copy + 1);
  modules[number] = copy;
  return number;
}

static int first_links; // that many were loaded with the program, if that is known

void modules_pin(void) {
  for (const struct link_map *link = &_r_debug ? _r_debug.r_map : NULL; link; link = link->l_next) first_links++;
}

// Since glibc 2.35, the lists of dlmopen's namespaces follow the program's own.
struct namespace {
  struct r_debug debug;
  uintptr_t next;
};

static bool read_namespace(struct namespace *space) {
  enum { CHAINED_VERSION = 2 };
  uintptr_t at = space->next;
  space->next = 0;
  if (!at || memory_copy(&space->debug, at, sizeof space->debug) != sizeof space->debug) return false;
  if (space->debug.r_version >= CHAINED_VERSION) memory_copy(&space->next, at + sizeof space->debug, WORD);
  return true;
}

// discover asks the loader's lists for the library that starts nearest below pc.
static unsigned discover(uintptr_t pc) {
  struct module m;
  struct link_map link, best = {0};
  zero_bytes(&m, sizeof m);
  m.checked = module_generation;
  bool pinned = false;
  int n = 0;
  for (struct namespace space = {.next = (uintptr_t)&_r_debug}; n < MAX_LINKS && read_namespace(&space); n++)
    for (uintptr_t at = (uintptr_t)space.debug.r_map; n < MAX_LINKS && read_link(&link, at);
         n++, at = (uintptr_t)link.l_next)
      if (link.l_addr <= pc && link.l_addr > best.l_addr) {
        best = link;
        pinned = n < first_links;
        m.link = at;
      }
  if (!m.link || !read_image(&m, best.l_addr) || !holds_code(&m, pc)) return 0;
  char path[MAX_MODULE_PATH];
  read_path(path, best.l_name);
  m.path = path;
  m.fingerprint = fingerprint(m.bias, m.path);
  m.permanent = pinned || holds_code(&m, (uintptr_t)getauxval); // libc
  for (unsigned i = FIRST_MODULE; i < module_count; i++)
    if (modules[i] && modules[i]->bias == m.bias && modules[i]->fingerprint == m.fingerprint) {
      modules[i]->link = m.link;
      modules[i]->checked = m.checked;
      return i;
    }
  return publish(&m);
}

unsigned module_find_seen(uintptr_t pc) {
  for (unsigned i = FIRST_MODULE, count = module_count; i < count; i++)
    if (modules[i] && holds_code(modules[i], pc) && module_current(modules[i])) return i;
  return 0;
}

// libc unloads some libraries without dlclose, so the generation alone does not prove that
// one is there. That proof is needed only here, before its tables are read.
unsigned module_find(uintptr_t pc) {
  for (unsigned i = FIRST_MODULE, count = module_count; i < count; i++)
    if (modules[i] && holds_code(modules[i], pc) && module_verify(modules[i])) return i;
  return discover(pc);
}

static const char *listed_path(uintptr_t base) {
  for (const struct link_map *link = &_r_debug ? _r_debug.r_map : NULL; link; link = link->l_next)
    if (link->l_addr == base) return link->l_name;
  return NULL;
}

static void add_program(void) {
  struct module m = {.permanent = true, .program = true, .path = ""};
  const Elf64_Phdr *headers = (const Elf64_Phdr *)getauxval(AT_PHDR);
  size_t count = getauxval(AT_PHNUM);
  for (size_t i = 0; i < count; i++) { // a static program lacks PT_PHDR; its headers are in its first page
    if (headers[i].p_type == PT_LOAD && !headers[i].p_offset)
      m.bias = ((uintptr_t)headers & -(uintptr_t)PAGE) - headers[i].p_vaddr;
    if (headers[i].p_type != PT_PHDR) continue;
    m.bias = (uintptr_t)headers - headers[i].p_vaddr;
    break;
  }
  if (read_headers(&m, (uintptr_t)headers, count)) publish(&m);
}

bool modules_start(void) {
  static struct module none = {.path = ""};
  if (modules[0]) return modules[FIRST_MODULE];
  modules[0] = &none;
  add_program();
  if (!modules[FIRST_MODULE]) return false;
  struct module vdso = {.permanent = true, .path = "[vdso]"};
  if (read_image(&vdso, getauxval(AT_SYSINFO_EHDR))) publish(&vdso);
  struct module loader = {.permanent = true, .loader = true, .path = listed_path(getauxval(AT_BASE))};
  if (loader.path && read_image(&loader, getauxval(AT_BASE))) publish(&loader);
#ifdef HPCIMB_SHARED
  struct module agent = {.permanent = true, .agent = true, .path = ""};
  if (read_image(&agent, (uintptr_t)__ehdr_start)) publish(&agent);
#endif
  return true;
}

#ifdef HPCIMB_SHARED
WRAPPER(int, dlclose, (void *handle)) {
  module_closings++;
  int result = REAL(dlclose)(handle);
  module_generation++;
  module_closings--;
  return result;
}
ALSO_SINCE("2.34", dlclose)
#endif
