#include "base/memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/copy.h"

// rt_sigprocmask reads the new mask before it notices that the request makes no sense.
// It does not read a null one, hence the offset.
static bool readable(uintptr_t page) { return SYS(SYS_rt_sigprocmask, -1, page + WORD, 0, WORD) == -EINVAL; }

static bool copy_from_page(void *to, uintptr_t from, size_t size) {
  struct iovec local = {to, size}, remote = {(void *)from, size};
  long got = SYS(SYS_process_vm_readv, SYS(SYS_gettid), &local, 1, &remote, 1, 0);
  if (got >= 0 || got == -EFAULT) return got == (long)size;
  if (!readable(from & -(uintptr_t)PAGE)) return false; // containers may forbid the first way
  copy_bytes(to, (const void *)from, size);
  return true;
}

size_t memory_copy(void *to, uintptr_t from, size_t size) {
  size_t done = 0;
  while (done < size) {
    size_t piece = MIN(size - done, PAGE - (from + done) % PAGE);
    if (!copy_from_page((char *)to + done, from + done, piece)) break;
    done += piece;
  }
  return done;
}

bool memory_load_page(struct memory *memory, uintptr_t page) {
  bool there = memory->copy ? copy_from_page(memory->copy, page, PAGE) : readable(page);
  memory->page = there ? page : NO_PAGE;
  memory->data = memory->copy ? memory->copy : (const uint8_t *)page;
  return there;
}
