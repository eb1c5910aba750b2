#include "base/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/text.h"

uint64_t resource_limit(int resource) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  SYS(SYS_prlimit64, 0, resource, 0, &limit);
  return limit.rlim_cur;
}

// The observer shares the program's limit on descriptors, and needs some for the file and its tools.
static bool may_keep(long fd) {
  enum { KEPT_DESCRIPTORS = 256 }; // each pins a page of the kernel's
  return fd < KEPT_DESCRIPTORS && (uint64_t)fd + 2 < resource_limit(RLIMIT_NOFILE) / 2;
}

static int read_from(long fd, char *text, size_t size) {
  long got = fd < 0 ? fd : SYS(SYS_pread64, fd, text, size - 1, 0);
  text[MAX(got, 0)] = 0;
  return got < 0 ? (int)-got : got ? 0 : ENODATA;
}

static int open_and_read(const char *path, int *kept, char *text, size_t size) {
  long fd = SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  int error = read_from(fd, text, size);
  if (fd >= 0 && kept && may_keep(fd)) *kept = (int)fd + 1;
  else if (fd >= 0) SYS(SYS_close, fd);
  return error;
}

int proc_read(const char *path, char *text, size_t size) { return open_and_read(path, NULL, text, size); }

int proc_read_task(long tid, const char *name, int *kept, char *text, size_t size) {
  if (kept && *kept) return read_from(*kept - 1, text, size);
  char buffer[64];
  struct line path = LINE(buffer);
  line_add(&path, "/proc/self/task/");
  line_add_number(&path, (uint64_t)tid);
  line_add(&path, name);
  return open_and_read(buffer, kept, text, size);
}

// A line is "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH".
static struct mapping parse_mapping(const char *p) {
  enum { SHARED_AT = 4, PERMISSIONS_END = 6 };
  struct mapping m = {.start = text_digits(&p, 16)};
  p += *p == '-';
  m.end = text_digits(&p, 16);
  for (int i = 0; i < PERMISSIONS_END && *p; i++, p++) m.shared |= i == SHARED_AT && *p == 's';
  m.offset = text_digits(&p, 16);
  p += *p == ' ';
  m.device = text_digits(&p, 16) << 32;
  p += *p == ':';
  m.device |= text_digits(&p, 16);
  p += *p == ' ';
  m.inode = text_digits(&p, 10);
  while (*p && *p != '/') p++;
  m.path = p;
  return m;
}

void proc_mappings(bool (*visit)(const struct mapping *m, void *data), void *data) {
  long fd = SYS(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), got;
  if (fd < 0) fd = SYS(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  char block[PAGE], line[PATH_SIZE];
  size_t size = 0;
  bool more = fd >= 0;
  while (more && (got = SYS(SYS_read, fd, block, sizeof block)) > 0)
    for (long i = 0; i < got && more; i++) {
      if (block[i] != '\n') {
        if (size + 1 < sizeof line) line[size++] = block[i];
        continue;
      }
      line[size] = 0;
      size = 0;
      struct mapping m = parse_mapping(line);
      more = visit(&m, data);
    }
  if (fd >= 0) SYS(SYS_close, fd);
}

int proc_field(const char *text, const char *label, uint64_t *value) {
  for (const char *p = text; *p; p++) {
    const char *rest = p == text || p[-1] == '\n' ? text_after(p, label) : NULL;
    if (!rest) continue;
    while (*rest == ' ' || *rest == '\t' || *rest == ':') rest++;
    if (*rest >= '0' && *rest <= '9') {
      *value = text_number(&rest);
      return 0;
    }
  }
  return ENODATA;
}

const char *stat_field(const char *text, int number) {
  const char *p = text + text_length(text);
  while (p > text && *p != ')') p--; // the end of the second field, which can hold anything
  for (int field = 2; *p && field < number; p++) field += *p == ' ';
  return p;
}
