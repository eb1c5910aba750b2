// The records that identify the process and its binaries.
#include <fcntl.h>
#include <sys/utsname.h>

#include "bare.h"
#include "modules.h"
#include "output.h"

static char scratch[16 << 10];

static void output_text(const char *text) { output_bytes(text, text_length(text)); }

// mapped_path finds the kernel's name for the file at an address, which is always absolute.
static const char *mapped_path(uintptr_t address) {
  long fd = SYS(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY), got;
  if (fd < 0) fd = SYS(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY);
  const char *found = NULL;
  size_t size = 2;
  scratch[0] = '0', scratch[1] = 'x'; // so that text_number reads the line's start address
  char block[PAGE];
  while (!found && (got = SYS(SYS_read, fd, block, sizeof block)) > 0)
    for (long i = 0; i < got && !found; i++) {
      if (block[i] != '\n') {
        if (size + 1 < PATH_SIZE) scratch[size++] = block[i];
        continue;
      }
      scratch[size] = 0;
      size = 2;
      const char *p = scratch;
      if (text_number(&p) != (address & -(uintptr_t)PAGE)) continue;
      while (*p && *p != '/') p++;
      found = *p ? p : NULL;
    }
  if (fd >= 0) SYS(SYS_close, fd);
  return found;
}

// absolute_path is for the program, which the loader does not name, and for libraries that were
// opened by a relative path.
static void absolute_path(struct module *m, struct line *path) {
  bool named = m->path[0] == '/' || m->path[0] == '[';
  const char *mapped = !named && module_verify(m) ? mapped_path(m->low) : NULL;
  if (!named && !mapped && SYS(SYS_getcwd, scratch, PATH_SIZE) > 0) line_add(path, scratch), line_add(path, "/");
  line_add(path, mapped ? mapped : m->path);
  static const char deleted[] = " (deleted)";
  if (mapped && path->length >= sizeof deleted && text_equal(path->text + path->length - (sizeof deleted - 1), deleted))
    path->text[path->length -= sizeof deleted - 1] = 0;
}

// code_sum identifies a binary that has no build id.
static uint32_t code_sum(const struct module *m, const char *path) {
  long fd = SYS(SYS_openat, AT_FDCWD, m->program ? "/proc/self/exe" : path, O_RDONLY);
  uint32_t sum = 0;
  bool whole = fd >= 0;
  for (const struct segment *s = m->segments; s < m->segments + m->segment_count; s++)
    for (uint64_t done = 0, size = s->code ? s->end - s->start : 0; whole && done < size;) {
      long got = SYS(SYS_pread64, fd, scratch, MIN(size - done, sizeof scratch), s->file_offset + done);
      if ((whole = got > 0)) sum = crc32c(sum, scratch, (size_t)got), done += (uint64_t)got;
    }
  if (fd >= 0) SYS(SYS_close, fd);
  return whole ? sum : 0;
}

void describe_module(unsigned number) {
  struct module *m = &modules[number];
  char buffer[PATH_SIZE];
  struct line path = LINE(buffer);
  absolute_path(m, &path);
  output_number(number);
  output_text(buffer);
  output_bytes(m->build_id, m->build_id_size);
  output_number(m->build_id_size ? 0 : code_sum(m, buffer));
}

void describe_process(void) {
  struct utsname host;
  char buffer[PATH_SIZE];
  struct line program = LINE(buffer);
  host.nodename[0] = 0;
  SYS(SYS_uname, &host);
  absolute_path(&modules[FIRST_MODULE], &program);
  nanos before = clock_now(), real = clock_read(CLOCK_REALTIME), after = clock_now();
  output_text(settings.run), output_text(host.nodename), output_text(settings.job), output_text(buffer);
  output_number((uint64_t)(settings.rank + 1)), output_number((uint64_t)settings.ranks);
  output_number((uint64_t)settings.pid), output_number(settings.forked);
  output_number((uint64_t)settings.period), output_number(settings.traces);
  output_number((uint64_t)(real - before - (after - before) / 2));
  for (unsigned i = 0; i < settings.event_count; i++) output_text(settings.event_names[i]);
  if (settings.heap) output_text("allocated"), output_text("at_peak"), output_text("never_freed");
}
