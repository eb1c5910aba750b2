package output

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/hpcimb/hpcimb/internal/atomicfile"
)

// Interrupts lists the signals by which a user, a terminal or a batch system ends a command,
// less those that are ignored, as under nohup.
func Interrupts() []os.Signal {
	return slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}, signal.Ignored)
}

// tidyOnInterrupt removes unfinished files when one of the [Interrupts] comes, until stop is called. The signal is
// then sent again, to have its usual effect. Such files have names only where O_TMPFILE is missing, as on NFS.
func tidyOnInterrupt() (stop func()) {
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	for _, s := range Interrupts() {
		signal.Notify(signals, s)
	}
	go func() {
		defer close(done)
		for s := range signals {
			atomicfile.RemoveUnfinished()
			signal.Stop(signals)
			self, err := os.FindProcess(os.Getpid())
			if err != nil || self.Signal(s) != nil { // Windows cannot send one
				os.Exit(1)
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
		<-done
	}
}
