/* hpcimb.h: tell hpcimb about a program's regions, values and steps. Printed by `hpcimb header`.
 *
 * For C99 and C++11. There is nothing to link, and without `hpcimb run` each call is a load and a
 * branch. With -DHPCIMB_DISABLE the calls compile to nothing. Any thread may make any call, but
 * no signal handler. Names are copied, and errno is kept.
 *
 *   hpcimb_region r = hpcimb_region_start("solve");   or, in C++:   HPCIMB_REGION("solve");
 *   solve();
 *   hpcimb_region_stop(r);
 *
 * SPDX-License-Identifier: MIT */
#ifndef HPCIMB_H
#define HPCIMB_H

#include <stddef.h>
#include <stdint.h>

/* One instance of a region. It may be copied, and passed to another thread. Zero stands for none. */
typedef struct hpcimb_region {
  uint64_t id;
} hpcimb_region;

#ifdef __cplusplus
#define HPCIMB_INLINE_ inline
#else
#define HPCIMB_INLINE_ static inline
#endif

#if defined HPCIMB_DISABLE || !defined __GNUC__ || !defined __linux__

#define HPCIMB_API_ HPCIMB_INLINE_
#define HPCIMB_MEMBER_
#define HPCIMB_CALL_(call) (void)0

#else

#define HPCIMB_MEMBER_ __attribute__((__always_inline__))
#define HPCIMB_API_ __attribute__((__always_inline__, __unused__)) HPCIMB_INLINE_

#ifdef __cplusplus
#define HPCIMB_NULL_ nullptr
#define HPCIMB_CAST_(type, value) reinterpret_cast<type>(value)
#define HPCIMB_LOCAL_ __attribute__((__visibility__("hidden"))) inline
extern "C" {
#else
#define HPCIMB_NULL_ NULL
#define HPCIMB_CAST_(type, value) ((type)(value))
#define HPCIMB_LOCAL_ __attribute__((__unused__)) static inline
#endif

/* The C library answers a question about an unknown item with an empty string. Under `hpcimb run`
 * the agent answers this one, with its table. Later versions only add to the table's end. */
extern char *hpcimb_ask_(int item) __asm__("nl_langinfo");

struct hpcimb_agent_ {
  char mark[8];  /* "hpcimb" */
  uint64_t size; /* of the table, in bytes */
  uint64_t (*region_start)(const char *name, size_t length);
  void (*region_stop)(uint64_t id);
  void (*region_yield)(uint64_t id);
  void (*region_resume)(uint64_t id);
  void (*value)(const char *name, size_t length, double value);
  void (*step)(void);
  void (*pause)(void);
  void (*unpause)(void);
};

#ifdef __cplusplus
}
#endif

HPCIMB_LOCAL_ const struct hpcimb_agent_ *hpcimb_bind_(void) {
  static uintptr_t known = 1; /* until the question is asked */
  uintptr_t table = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (__builtin_expect(table == 0, 1)) return HPCIMB_NULL_;
  if (__builtin_expect(table == 1, 0)) {
    const char *answer = hpcimb_ask_(0x68706369);
    table = answer && *answer == 'h' ? HPCIMB_CAST_(uintptr_t, answer) : 0;
    __atomic_store_n(&known, table, __ATOMIC_RELAXED);
  }
  return HPCIMB_CAST_(const struct hpcimb_agent_ *, table);
}

HPCIMB_API_ size_t hpcimb_length_(const char *name) { return name ? __builtin_strlen(name) : 0; }

/* The empty statement forbids a tail call, which would take the caller off the stack. */
#define HPCIMB_CALL_(call)                              \
  do {                                                  \
    const struct hpcimb_agent_ *agent = hpcimb_bind_(); \
    if (agent) {                                        \
      call;                                             \
      __asm__ __volatile__("");                         \
    }                                                   \
  } while (0)

#endif

/* Starts a region on the calling thread. Regions may nest and overlap. */
HPCIMB_API_ hpcimb_region hpcimb_region_start(const char *name) {
  hpcimb_region region = {0};
  (void)name;
  HPCIMB_CALL_(region.id = agent->region_start(name, hpcimb_length_(name)));
  return region;
}

/* Ends a region, running or yielded, from any thread. */
HPCIMB_API_ void hpcimb_region_stop(hpcimb_region region) {
  (void)region;
  HPCIMB_CALL_(agent->region_stop(region.id));
}

/* Sets a running region aside: its clock stands still until it is resumed. */
HPCIMB_API_ void hpcimb_region_yield(hpcimb_region region) {
  (void)region;
  HPCIMB_CALL_(agent->region_yield(region.id));
}

/* Goes on with a yielded region, on the calling thread. */
HPCIMB_API_ void hpcimb_region_resume(hpcimb_region region) {
  (void)region;
  HPCIMB_CALL_(agent->region_resume(region.id));
}

/* Records a number of the calling thread's, such as the cells that it owns. */
HPCIMB_API_ void hpcimb_value(const char *name, double value) {
  (void)name;
  (void)value;
  HPCIMB_CALL_(agent->value(name, hpcimb_length_(name), value));
}

/* Marks the boundary between two steps of the program's main loop. */
HPCIMB_API_ void hpcimb_step(void) { HPCIMB_CALL_(agent->step()); }

/* Stops measuring this process, until hpcimb_unpause. */
HPCIMB_API_ void hpcimb_pause(void) { HPCIMB_CALL_(agent->pause()); }
HPCIMB_API_ void hpcimb_unpause(void) { HPCIMB_CALL_(agent->unpause()); }

#ifdef __cplusplus
namespace hpcimb {

/* A region that ends with its scope, also when an exception leaves that. */
class scoped_region {
public:
  HPCIMB_MEMBER_ explicit scoped_region(const char *name) noexcept : region_(hpcimb_region_start(name)) {}
  template <class String, class = decltype(static_cast<const String *>(nullptr)->c_str())>
  HPCIMB_MEMBER_ explicit scoped_region(const String &name) noexcept : region_(hpcimb_region_start(name.c_str())) {}
  HPCIMB_MEMBER_ ~scoped_region() { hpcimb_region_stop(region_); }
  scoped_region(const scoped_region &) = delete;
  scoped_region &operator=(const scoped_region &) = delete;

  HPCIMB_MEMBER_ void yield() const noexcept { hpcimb_region_yield(region_); }
  HPCIMB_MEMBER_ void resume() const noexcept { hpcimb_region_resume(region_); }

private:
  hpcimb_region region_;
};

} /* namespace hpcimb */

/* HPCIMB_REGION(name) makes the rest of the enclosing scope a region. */
#define HPCIMB_REGION(name) const ::hpcimb::scoped_region HPCIMB_JOIN_(hpcimb_region_at_, __LINE__){name}
#define HPCIMB_JOIN_(a, b) HPCIMB_PASTE_(a, b)
#define HPCIMB_PASTE_(a, b) a##b
#endif

#endif
