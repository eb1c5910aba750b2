package startup

// #cgo LDFLAGS: -Wl,--wrap=mmap -Wl,--wrap=sigaction
// #include "hooks.h"
import "C"

import "github.com/hpcimb/hpcimb/internal/system/inherit"

func recorded() inherit.State {
	from := &C.hpcimb_inherited
	state := inherit.State{Ignored: inherit.Signals(from.ignored), Blocked: inherit.Signals(from.blocked),
		OpenFiles: [2]uint64{uint64(from.open_files.rlim_cur), uint64(from.open_files.rlim_max)}}
	for number, count := range from.pending {
		state.Pending[number] = uint32(count)
	}
	for fd, closed := range from.closed {
		state.Closed[fd] = bool(closed)
	}
	for which, t := range from.timers {
		state.Timers[which] = [4]int64{int64(t.it_interval.tv_sec), int64(t.it_interval.tv_usec),
			int64(t.it_value.tv_sec), int64(t.it_value.tv_usec)}
	}
	return state
}

// setOutOfMemory never frees a message, which another thread may be writing.
func setOutOfMemory(message string, status int) {
	C.hpcimb_set_out_of_memory(C.CString(message), C.int(status))
}
