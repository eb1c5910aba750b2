package perfevent

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Tick returns the time between the kernel's ticks, at which samples are cheapest.
func Tick() time.Duration {
	var resolution unix.Timespec
	if unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &resolution) != nil || resolution.Nano() <= 0 {
		return 4 * time.Millisecond
	}
	return time.Duration(resolution.Nano())
}

// Probe opens an event as the agent will.
func Probe(e Event) error {
	attributes := unix.PerfEventAttr{Size: unix.PERF_ATTR_SIZE_VER0, Type: e.Kind, Config: e.Config, Sample: e.Period,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv}
	fd, err := unix.PerfEventOpen(&attributes, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	switch {
	case err == nil:
		return unix.Close(fd)
	case errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS):
		level, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
		return fmt.Errorf("perf events are forbidden here (kernel.perf_event_paranoid is %q); "+
			"ask for a level of 2 or less, and in a container for the perf_event_open call",
			strings.TrimSpace(string(level)))
	case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.ENODEV) ||
		errors.Is(err, unix.EINVAL):
		return errors.New("this machine has no such counter, as is usual in virtual machines; leave the event out, " +
			"or use page-faults or context-switches")
	}
	return fmt.Errorf("the kernel refuses it (%w); try `hpcimb doctor`", err)
}
