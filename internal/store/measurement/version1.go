package measurement

// All that the reader knows of format version 1, which only Linux on x86-64 wrote.

import (
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// readVersion1Tail reads the end of the process record, which had no architecture, and bare names of events.
func (h *header) readVersion1Tail(f *codec.Fields) {
	h.architecture = "x86_64"
	for f.More() && len(h.events) < maxEvents {
		h.events = append(h.events, f.Text())
	}
}

// The heap had records of its own, with the fields of today's entries. One of sums held those of many sites.
const (
	version1HeapSite Kind = iota + 20
	version1HeapSums
	version1HeapState
)

func isVersion1Record(kind Kind) bool {
	return kind >= ProcessRecord && kind <= childrenRecord || kind >= version1HeapSite && kind <= version1HeapState
}

func (im *image) version1Record(kind Kind, f *codec.Fields) bool {
	switch kind {
	case version1HeapSite:
		return im.heapEntry(heapSiteEntry, f)
	case version1HeapSums:
		for f.More() {
			if !im.heapEntry(heapSumsEntry, f) {
				return false
			}
		}
		return true
	case version1HeapState:
		return im.heapEntry(heapStateEntry, f)
	}
	return im.record(kind, f)
}

func (im *image) migrateJournals() {
	var journals []*cct.Journal
	for _, t := range im.threads {
		for i := range t.Journals {
			journals = append(journals, &t.Journals[i])
		}
	}
	journal.MigrateVersion1(journals)
}

// version1CallName stands in for the records that name system calls.
func version1CallName(value uint64) (name string, known bool) {
	const readOnPipe = 1<<16 | 1
	if value == readOnPipe {
		return "read pipe", true
	}
	name, known = version1Calls[value-1]
	return name, known
}

// version1Calls are the system calls that had names, by their numbers on x86-64.
var version1Calls = map[uint64]string{
	0: "read", 1: "write", 2: "open", 3: "close", 4: "stat", 5: "fstat", 6: "lstat", 7: "poll", 9: "mmap",
	10: "mprotect", 11: "munmap", 16: "ioctl", 17: "pread64", 18: "pwrite64", 19: "readv", 20: "writev",
	21: "access", 23: "select", 24: "sched_yield", 25: "mremap", 26: "msync", 28: "madvise", 34: "pause",
	35: "nanosleep", 40: "sendfile", 42: "connect", 43: "accept", 44: "sendto", 45: "recvfrom",
	46: "sendmsg", 47: "recvmsg", 56: "clone", 57: "fork", 58: "vfork", 59: "execve", 61: "wait4",
	65: "semop", 69: "msgsnd", 70: "msgrcv", 72: "fcntl", 73: "flock", 74: "fsync", 75: "fdatasync",
	76: "truncate", 77: "ftruncate", 82: "rename", 83: "mkdir", 84: "rmdir", 85: "creat", 87: "unlink",
	128: "rt_sigtimedwait", 130: "rt_sigsuspend", 162: "sync", 202: "futex", 208: "io_getevents",
	209: "io_submit", 217: "getdents64", 219: "restart_syscall", 220: "semtimedop", 230: "clock_nanosleep",
	232: "epoll_wait", 242: "mq_timedsend", 243: "mq_timedreceive", 247: "waitid", 257: "openat",
	262: "newfstatat", 263: "unlinkat", 270: "pselect6", 271: "ppoll", 275: "splice", 277: "sync_file_range",
	281: "epoll_pwait", 285: "fallocate", 288: "accept4", 295: "preadv", 296: "pwritev", 299: "recvmmsg",
	307: "sendmmsg", 310: "process_vm_readv", 311: "process_vm_writev", 318: "getrandom",
	326: "copy_file_range", 332: "statx", 426: "io_uring_enter", 435: "clone3", 441: "epoll_pwait2",
	449: "futex_waitv",
}
