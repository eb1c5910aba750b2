package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hpcimb/hpcimb/cmd/hpcimb/internal/startup"
	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

const outOfMemory = "out of memory; raise `ulimit -v` or the job's memory, " +
	"or merge with fewer --jobs, a higher --threshold or --no-traces"

// guardMemory has the command say why and exit if memory runs out, rather than crash or be killed.
func guardMemory(ctx context.Context, why string, status int) {
	message := "hpcimb: " + why + "\n"
	startup.OnOutOfMemory(message, status)
	memlimit.Guard(ctx, func() {
		fmt.Fprint(os.Stderr, message)
		atomicfile.RemoveUnfinished()
		os.Exit(status)
	})
}
