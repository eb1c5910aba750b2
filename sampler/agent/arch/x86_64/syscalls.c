// The system calls in which threads sleep. Their numbers are written out, since older headers lack the later ones.
#include "arch/x86_64/arch.h"

static const struct {
  uint16_t number;
  char name[18];
} calls[] = {
    {0, "read"}, {1, "write"}, {2, "open"}, {3, "close"}, {4, "stat"}, {5, "fstat"}, {6, "lstat"}, {7, "poll"},
    {9, "mmap"}, {10, "mprotect"}, {11, "munmap"}, {16, "ioctl"}, {17, "pread64"}, {18, "pwrite64"}, {19, "readv"},
    {20, "writev"}, {21, "access"}, {23, "select"}, {24, "sched_yield"}, {25, "mremap"}, {26, "msync"}, {28, "madvise"},
    {34, "pause"}, {35, "nanosleep"}, {40, "sendfile"}, {42, "connect"}, {43, "accept"}, {44, "sendto"},
    {45, "recvfrom"}, {46, "sendmsg"}, {47, "recvmsg"}, {56, "clone"}, {57, "fork"}, {58, "vfork"}, {59, "execve"},
    {61, "wait4"}, {65, "semop"}, {69, "msgsnd"}, {70, "msgrcv"}, {72, "fcntl"}, {73, "flock"}, {74, "fsync"},
    {75, "fdatasync"}, {76, "truncate"}, {77, "ftruncate"}, {82, "rename"}, {83, "mkdir"}, {84, "rmdir"}, {85, "creat"},
    {87, "unlink"}, {128, "rt_sigtimedwait"}, {130, "rt_sigsuspend"}, {162, "sync"}, {202, "futex"},
    {208, "io_getevents"}, {209, "io_submit"}, {217, "getdents64"}, {219, "restart_syscall"}, {220, "semtimedop"},
    {230, "clock_nanosleep"}, {232, "epoll_wait"}, {242, "mq_timedsend"}, {243, "mq_timedreceive"}, {247, "waitid"},
    {257, "openat"}, {262, "newfstatat"}, {263, "unlinkat"}, {270, "pselect6"}, {271, "ppoll"}, {275, "splice"},
    {277, "sync_file_range"}, {281, "epoll_pwait"}, {285, "fallocate"}, {288, "accept4"}, {295, "preadv"},
    {296, "pwritev"}, {299, "recvmmsg"}, {307, "sendmmsg"}, {310, "process_vm_readv"}, {311, "process_vm_writev"},
    {318, "getrandom"}, {326, "copy_file_range"}, {332, "statx"}, {426, "io_uring_enter"}, {435, "clone3"},
    {441, "epoll_pwait2"}, {449, "futex_waitv"},
};

const char *system_call_name(uint64_t number) {
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
    if (calls[i].number == number) return calls[i].name;
  return NULL;
}

enum call_kind system_call_kind(long number) {
  enum { EPOLL_PWAIT2 = 441 };
  switch (number) {
  case SYS_read: case SYS_readv: case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
  case SYS_write: case SYS_writev: case SYS_sendto: case SYS_sendmsg: case SYS_sendmmsg:
  case SYS_accept: case SYS_accept4: return CALL_TRANSFER;
  case SYS_poll: return CALL_POLL;
  case SYS_ppoll: return CALL_PPOLL;
  case SYS_select: return CALL_SELECT;
  case SYS_pselect6: return CALL_PSELECT;
  case SYS_epoll_wait: case SYS_epoll_pwait: case EPOLL_PWAIT2: return CALL_EPOLL;
  case SYS_nanosleep: return CALL_SLEEP;
  case SYS_clock_nanosleep: return CALL_CLOCK_SLEEP;
  default: return CALL_OTHER;
  }
}
