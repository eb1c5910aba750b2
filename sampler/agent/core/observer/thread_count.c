#include "core/observer/thread_count.h"

#include "base/text.h"
#include "core/observer/observer.h"
#include "core/threads.h"
#include "wrap/wrap.h"

// A program that keeps looking is logging its use of memory, and would pay for each step. The count starts again at a
// fork.
enum { MOST_LOOKS = 4 };
static unsigned looks;

void thread_count_forked(void) { looks = 0; }

// What the file was opened as: a stream, or one more than a descriptor. Or else 0.
static _Atomic uintptr_t watched;

static bool tells_count(const char *path) {
  const char *process = text_after(path, "/proc/"), *rest = process ? text_after(process, "self") : NULL;
  if (process && !rest) rest = text_number(&process) == (uint64_t)settings.pid ? process : NULL;
  return rest && (text_equal(rest, "/stat") || text_equal(rest, "/status") || text_equal(rest, "/task") ||
                  text_equal(rest, "/task/"));
}

static void opened(uintptr_t file, const char *path) {
  if (!file || threads_alive != 1 || looks == MOST_LOOKS || !tells_count(path) || !agent_active()) return;
  looks++;
  if (observer_park()) watched = file;
}

static bool is_watched(uintptr_t file) { return file && file == watched && agent_active(); }

static int closed(int result) {
  watched = 0;
  observer_unpark();
  return result;
}

// The variadic ones are declared with their optional argument, which is how the originals receive it.
#define OPENS(version, type, name, parameters, arguments, offset) \
  WRAPPER_SINCE(version, type, name, parameters) {                \
    type file = REAL(name) arguments;                             \
    opened((uintptr_t)(file + offset), path);                     \
    return file;                                                  \
  }
OPENS("2.2.5", int, open, (const char *path, int flags, unsigned mode), (path, flags, mode), 1)
OPENS("2.2.5", int, open64, (const char *path, int flags, unsigned mode), (path, flags, mode), 1)
OPENS("2.4", int, openat, (int folder, const char *path, int flags, unsigned mode), (folder, path, flags, mode), 1)
OPENS("2.4", int, openat64, (int folder, const char *path, int flags, unsigned mode), (folder, path, flags, mode), 1)
OPENS("2.2.5", void *, fopen, (const char *path, const char *mode), (path, mode), 0)
OPENS("2.2.5", void *, fopen64, (const char *path, const char *mode), (path, mode), 0)
OPENS("2.2.5", void *, opendir, (const char *path), (path), 0)

#define CLOSES(name, type, offset)                                                               \
  WRAPPER(int, name, (type file)) {                                                              \
    return is_watched((uintptr_t)(file + offset)) ? closed(REAL(name)(file)) : REAL(name)(file); \
  }
CLOSES(close, int, 1)
CLOSES(fclose, void *, 0)
CLOSES(closedir, void *, 0)
