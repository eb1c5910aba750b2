package perfring

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pageSize = 4096
	// leastRing still holds a dozen samples of the deepest stacks.
	leastRing = 4 * pageSize
	// settling is how long the kernel may take to publish a record that it has dated.
	settling = 5 * time.Millisecond
)

// Rings are the buffers, one for each CPU, that the kernel writes records to.
type Rings struct {
	polls   []unix.PollFd
	maps    [][]byte
	pending []Record
	scratch []byte
}

// Open watches the programs that the calling thread starts from now on, and all
// their descendants. The caller must stay locked to its thread. Each ring has
// the given size, a power of two, or less if so much memory cannot be locked.
func Open(period time.Duration, size int) (*Rings, error) {
	for ; ; size /= 2 {
		r := &Rings{}
		err := r.open(period, size)
		if err == nil {
			return r, nil
		}
		r.Close()
		if !errors.Is(err, errLocked) || size <= leastRing {
			return nil, err
		}
	}
}

var errLocked = errors.New(
	"no more memory can be locked for perf events; raise `ulimit -l` or kernel.perf_event_mlock_kb")

func (r *Rings) open(period time.Duration, size int) error {
	const bp, sp, r14 = 1 << 6, 1 << 7, 1 << 22
	attributes := unix.PerfEventAttr{
		Size:    unix.PERF_ATTR_SIZE_VER5,
		Type:    unix.PERF_TYPE_SOFTWARE,
		Config:  unix.PERF_COUNT_SW_CPU_CLOCK,
		Sample:  uint64(period),
		Clockid: unix.CLOCK_MONOTONIC,
		Wakeup:  uint32(size / 4),
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_CALLCHAIN |
			unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER,
		Sample_regs_user:  bp | sp | r14,
		Sample_stack_user: 8 * stackWords,
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec |
			unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitExcludeCallchainKernel |
			unix.PerfBitMmap | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask | unix.PerfBitContextSwitch |
			unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark,
	}
	for cpu := range countCPUs() {
		fd, err := unix.PerfEventOpen(&attributes, 0, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ENODEV) { // it is offline
			continue
		} else if err != nil {
			return fmt.Errorf("the kernel refuses a perf event on CPU %d: %w", cpu, err)
		}
		r.polls = append(r.polls, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
		memory, err := unix.Mmap(fd, 0, pageSize+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOMEM) {
			return errLocked
		} else if err != nil {
			return fmt.Errorf("the kernel refuses a buffer for perf events: %w", err)
		}
		r.maps = append(r.maps, memory)
	}
	return nil
}

// countCPUs returns one more than the highest number of a CPU that the program might use.
func countCPUs() (count int) {
	online, _ := os.ReadFile("/sys/devices/system/cpu/online")
	last, err := strconv.Atoi(strings.TrimSpace(string(online[strings.LastIndexAny(string(online), ",-")+1:])))
	if err == nil {
		count = last + 1
	}
	var allowed unix.CPUSet // a container may show fewer, or none
	_ = unix.SchedGetaffinity(0, &allowed)
	for cpu := count; cpu < 64*len(allowed); cpu++ {
		if allowed.IsSet(cpu) {
			count = cpu + 1
		}
	}
	return count
}

// Now reads the clock by which records are dated.
func Now() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // it cannot fail
	return now.Nano()
}

// Wait returns when a ring is filling up, or after a time.
func (r *Rings) Wait(limit time.Duration) {
	_, _ = unix.Poll(r.polls, int(limit.Milliseconds())) // an early return does no harm
}

// Read passes on records in the order of time, and returns the time up to which
// it has. The newest are held back unless this is the last call.
func (r *Rings) Read(last bool, use func(*Record)) (until int64) {
	until = Now()
	if !last {
		until -= int64(settling)
	}
	for _, memory := range r.maps {
		r.drain(memory)
	}
	slices.SortStableFunc(r.pending, func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
	ripe := sort.Search(len(r.pending), func(i int) bool { return r.pending[i].Time > until })
	for i := range ripe {
		use(&r.pending[i])
	}
	r.pending = slices.Delete(r.pending, 0, ripe)
	return until
}

func (r *Rings) drain(memory []byte) {
	control, ring := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0])), memory[pageSize:]
	head, tail := atomic.LoadUint64(&control.Data_head), control.Data_tail
	start, size := int(tail%uint64(len(ring))), int(min(head-tail, uint64(len(ring))))
	r.scratch = append(r.scratch[:0], ring[start:min(start+size, len(ring))]...)
	r.scratch = append(r.scratch, ring[:size-len(r.scratch)]...)
	atomic.StoreUint64(&control.Data_tail, head)
	for data := r.scratch; len(data) >= 8; {
		size := min(max(int(order.Uint16(data[6:])), 8), len(data))
		if record, ok := parse(data[:size]); ok {
			r.pending = append(r.pending, record)
		}
		data = data[size:]
	}
}

// Close ends the watch. Programs that still run go on.
func (r *Rings) Close() {
	for _, memory := range r.maps {
		_ = unix.Munmap(memory)
	}
	for _, poll := range r.polls {
		_ = unix.Close(int(poll.Fd))
	}
}
