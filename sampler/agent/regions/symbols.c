#include "regions/symbols.h"

#ifdef HPCIMB_SHARED
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

struct file {
  const char *bytes;
  uint64_t size;
};

// part returns NULL unless the file holds all of it.
static const void *part(struct file f, uint64_t offset, uint64_t size) {
  return offset <= f.size && size <= f.size - offset ? f.bytes + offset : NULL;
}

static bool is_loaded(struct file f, const struct module *m, uintptr_t address, uint64_t size) {
  const struct segment *s = module_segment(m, address);
  if (!s || !size || size > s->end - address) return false;
  const char *stored = part(f, s->file_offset + (address - s->start), size);
  for (uint64_t i = 0; stored && i < size; i++)
    if (stored[i] != ((const char *)address)[i]) return false;
  return stored;
}

static void search(struct file f, const struct module *m, const char *const *names, void **functions, size_t count) {
  const Elf64_Ehdr *header = part(f, 0, sizeof *header);
  if (!header || !is_loaded(f, m, m->low, sizeof *header)) return;
  const Elf64_Shdr *sections = part(f, header->e_shoff, header->e_shnum * sizeof *sections), *table = NULL;
  for (unsigned i = 0; sections && i < header->e_shnum; i++)
    if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table)) table = &sections[i];
  if (!table || table->sh_link >= header->e_shnum) return;
  uint64_t texts_size = sections[table->sh_link].sh_size;
  const char *texts = part(f, sections[table->sh_link].sh_offset, texts_size);
  const Elf64_Sym *symbols = part(f, table->sh_offset, table->sh_size);
  if (!symbols || !texts || !texts_size || texts[texts_size - 1]) return;
  for (const Elf64_Sym *s = symbols; s < symbols + table->sh_size / sizeof *s; s++) {
    // Weak symbols are passed over: they are templates.
    if (ELF64_ST_TYPE(s->st_info) != STT_FUNC || ELF64_ST_BIND(s->st_info) == STB_WEAK || s->st_name >= texts_size)
      continue;
    for (size_t i = 0; i < count; i++)
      if (text_equal(texts + s->st_name, names[i]) && is_loaded(f, m, m->bias + s->st_value, s->st_size))
        functions[i] = (void *)(m->bias + s->st_value);
  }
}

void symbols_find(const struct module *m, const char *const *names, void **functions, size_t count) {
  long fd = SYS(SYS_openat, AT_FDCWD, m->program ? "/proc/self/exe" : m->path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  long size = SYS(SYS_lseek, fd, 0, SEEK_END), bytes = SYS(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, fd, 0);
  SYS(SYS_close, fd);
  if (bytes < 0) return;
  search((struct file){(const char *)bytes, (uint64_t)size}, m, names, functions, count);
  SYS(SYS_munmap, bytes, size);
}
#endif
