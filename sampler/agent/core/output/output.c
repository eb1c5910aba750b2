#include "core/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/copy.h"
#include "base/encode.h"
#include "base/text.h"
#include "core/feature.h"
#include "unwind/modules.h"

enum {
  MAX_RECORD = 64 << 10,
  CHUNK_HEADER = 8,    // the size and the checksum
  RECORD_HEADER = 4,   // the kind, and room for the size
  MAX_NAMED_CALLS = 32, // that are remembered; a further one is named again for each node
  MAX_NAME_TRIES = 4096, // a process id comes again with each exec
};

static uint8_t chunk[CHUNK_HEADER + 3 * MAX_RECORD] BULK;
static struct {
  size_t size, record; // the end of the chunk, and the start of the open record
  size_t entry;        // the start of the open entry, or 0
  uint8_t entry_kind;
  long fd;
  bool keep, failed;
  nanos started;
  uint64_t written, losses[LOSSES];
  struct paging {
    uint64_t faults, kernel_microseconds, peak_kilobytes;
  } paging; // as far as it is written
  uint8_t announced[MAX_MODULES / 8];
  uint64_t named_calls[MAX_NAMED_CALLS];
  unsigned named_call_count;
  char path[PATH_SIZE];
} out BULK;

static struct paging paging(void) {
  struct rusage usage = {0};
  SYS(SYS_getrusage, RUSAGE_SELF, &usage);
  nanos kernel = timeval_nanos(usage.ru_stime);
  return (struct paging){(uint64_t)usage.ru_minflt, (uint64_t)(kernel / MICROSECOND), (uint64_t)usage.ru_maxrss};
}

void output_reset(nanos started) {
  zero_bytes(&out, offsetof(__typeof__(out), path) + 1);
  out.size = CHUNK_HEADER;
  out.fd = -1;
  out.started = started;
  out.paging = paging();
}

bool output_has_whole_life(void) { return settings.begin < out.started; }
bool output_failed(void) { return out.failed; }
void output_keep(void) { out.keep = true; }

static void fail(const char *what, const char *path, long error) {
  if (!out.failed) output_warn(what, path, (int)-error);
  out.failed = true;
}

void output_out_of_memory(void) { fail("cannot keep its tree", "", -ENOMEM); }

static void append(const uint8_t *data, size_t size) {
  while (size && !out.failed) {
    long done = SYS(SYS_pwrite64, out.fd, data, size, out.written);
    if (done == -EINTR) continue;
    if (done <= 0) {
      fail("cannot write ", out.path, done ? done : -ENOSPC);
    } else {
      data += done;
      size -= (size_t)done;
      out.written += (uint64_t)done;
    }
  }
}

static void put_word(uint8_t *to, uint32_t value) {
  for (int i = 0; i < 4; i++) to[i] = (uint8_t)(value >> 8 * i);
}

// append_chunk writes the records from chunk[start + CHUNK_HEADER] on, and forgets them.
static void append_chunk(size_t start) {
  size_t size = out.size - start - CHUNK_HEADER;
  put_word(chunk + start, (uint32_t)size);
  put_word(chunk + start + 4, crc32c(crc32c(0, chunk + start, 4), chunk + start + CHUNK_HEADER, size));
  append(chunk + start, out.size - start);
  out.size = start;
}

// The first process of a rank gets the plain name, by which `hpcimb run` sees that a rank is taken.
static void name_file(int attempt) {
  struct utsname host;
  host.nodename[0] = 0;
  SYS(SYS_uname, &host);
  for (char *p = host.nodename; *p; p++) *p = *p == '/' ? '_' : *p;
  struct line path = LINE(out.path);
  line_add(&path, settings.folder);
  line_add(&path, settings.rank < 0 ? "/process" : "/rank-");
  if (settings.rank >= 0) line_add_number(&path, (uint64_t)settings.rank);
  if (attempt || settings.rank < 0) {
    line_add(&path, ".");
    line_add(&path, host.nodename);
    line_add(&path, ".");
    line_add_number(&path, (uint64_t)settings.pid);
    line_add(&path, ".");
    line_add_number(&path, (uint64_t)attempt);
  }
  line_add(&path, ".samples");
}

static void begin_record(enum record kind) {
  out.record = out.size;
  chunk[out.size] = (uint8_t)kind;
  out.size += RECORD_HEADER;
}

static void open_file(void) {
  if (out.path[0]) { // an earlier observer made it
    out.fd = SYS(SYS_openat, AT_FDCWD, out.path, O_WRONLY);
  } else {
    out.fd = -EEXIST;
    for (int attempt = 0; out.fd == -EEXIST && attempt < MAX_NAME_TRIES; attempt++) {
      name_file(attempt);
      out.fd = SYS(SYS_openat, AT_FDCWD, out.path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    }
  }
  if (out.fd < 0) fail("cannot open ", out.path, out.fd);
  if (out.written) return;
  uint8_t header[12] = "HPCIMB-M";
  put_word(header + 8, FORMAT_VERSION);
  append(header, sizeof header);
  size_t start = out.size;
  out.size += CHUNK_HEADER;
  begin_record(RECORD_PROCESS);
  describe_process();
  output_end();
  append_chunk(start);
}

static void write_chunk(void) {
  struct stat status;
  status.st_nlink = 1;
  if (out.fd < 0 && !out.failed) open_file();
  if (SYS(SYS_fstat, out.fd, &status) == 0 && !status.st_nlink) fail("cannot write ", out.path, -ENOENT);
  if (out.size > CHUNK_HEADER) append_chunk(0);
  out.size = CHUNK_HEADER;
}

void output_begin(enum record kind) {
  if (out.size > MAX_RECORD) write_chunk();
  begin_record(kind);
}

void output_number(uint64_t number) { out.size = (size_t)(encode_number(chunk + out.size, number) - chunk); }

void output_numbers(const uint64_t *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) output_number(numbers[i]);
}

void output_raw(const void *data, size_t size) {
  copy_bytes(chunk + out.size, data, size);
  out.size += size;
}

void output_bytes(const void *data, size_t size) {
  output_number(size);
  output_raw(data, size);
}

static void end_entry(void) {
  if (out.entry) out.size = (size_t)(encode_head(chunk + out.entry, out.entry_kind, chunk + out.size, 0) - chunk);
  out.entry = 0;
}

void output_entry(uint8_t kind) {
  end_entry();
  out.entry = out.size;
  out.entry_kind = kind;
  out.size = (size_t)(entry_fields(chunk + out.entry) - chunk);
}

void output_end(void) {
  end_entry();
  size_t size = out.size - out.record - RECORD_HEADER;
  out.size = out.record + 1;
  output_bytes(chunk + out.record + RECORD_HEADER, size); // closes up the room that the size did not need
}

void output_module(unsigned number) {
  if (number < FIRST_MODULE || out.announced[number / 8] >> number % 8 & 1) return;
  out.announced[number / 8] |= (uint8_t)(1 << number % 8);
  output_begin(RECORD_MODULE);
  describe_module(number);
  output_end();
}

void output_system_call(uint64_t value) {
  for (unsigned i = 0; i < out.named_call_count; i++)
    if (out.named_calls[i] == value) return;
  const char *name = system_call_name(value - 1);
  if (!name) return;
  if (out.named_call_count < MAX_NAMED_CALLS) out.named_calls[out.named_call_count++] = value;
  output_begin(RECORD_SYSTEM_CALL);
  output_number(value);
  output_bytes(name, text_length(name));
  output_end();
}

static void write_paging(void) {
  struct paging now = paging();
  if (now.faults <= out.paging.faults || !output_has_whole_life()) return;
  output_begin(RECORD_PAGING);
  output_numbers(NUMBERS(now.faults - out.paging.faults, now.kernel_microseconds - out.paging.kernel_microseconds,
                         now.peak_kilobytes));
  output_end();
  out.paging = now;
}

void output_flush(enum ending ending) {
  if (ending == END_QUICK_EXIT && exits_quickly()) ending = END_EXIT;
  FEATURES_CALL(flush, ending);
  if (!out.written && !out.keep && clock_now() < MAX(out.started, settings.begin) + TOO_BRIEF) return;
  for (int cause = 0; cause < LOSSES; cause++) {
    uint64_t count = losses[cause];
    if (count == out.losses[cause]) continue;
    output_begin(RECORD_LOSSES);
    output_numbers(NUMBERS((uint64_t)cause, count - out.losses[cause]));
    output_end();
    out.losses[cause] = count;
  }
  write_paging();
  if (ending) {
    output_begin(RECORD_END);
    output_number(ending);
    output_end();
  }
  write_chunk();
}

uint64_t output_size(void) { return out.written; }

void output_close(void) {
  if (out.fd >= 0) SYS(SYS_close, out.fd);
  out.fd = -1;
}

bool output_can_reopen(void) {
  if (!out.written) return true;
  long fd = SYS(SYS_openat, AT_FDCWD, out.path, O_WRONLY | O_CLOEXEC);
  return fd >= 0 && !SYS(SYS_close, fd);
}
