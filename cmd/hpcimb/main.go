// Command hpcimb tells which code makes a parallel program wait, on which ranks
// and threads, and how many seconds balancing it would save.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/sampler"
)

// Exit statuses, besides the measured program's own.
const (
	statusFailure = 1
	statusUsage   = 2
	statusGate    = 3
)

// statusError ends the command with a status, and with a message unless err is nil.
type statusError struct {
	status int
	err    error
}

func (e statusError) Error() string { return fmt.Sprint(e.err) }

func usageErrorf(format string, args ...any) error {
	return statusError{statusUsage, fmt.Errorf(format, args...)}
}

func main() { os.Exit(execute(os.Args[1:])) }

func execute(args []string) int {
	root := &cobra.Command{
		Use:   "hpcimb",
		Short: "Find the code that makes a parallel program wait",
		Long: "hpcimb tells which code makes a parallel program wait, on which ranks and threads,\n" +
			"and how many seconds balancing it would save.",
		Example:       "  hpcimb run -- mpirun -n 4 ./app\n  hpcimb report\n  hpcimb plot",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	understood := false // what cobra itself refuses is bad usage
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	root.AddCommand(demoCommand(), runCommand(), mergeCommand(), reportCommand(), plotCommand(), exportCommand(),
		viewCommand(), diffCommand(), tasksCommand(), loopsCommand(), tuneCommand(), structCommand(), headerCommand(), linkCommand(), doctorCommand(), buildAgentCommand())
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	if err == nil {
		return 0
	}
	status := statusFailure
	if start, ok := errors.AsType[*sampler.StartError](err); ok {
		status = start.Status
	} else if known, ok := errors.AsType[statusError](err); ok {
		status, err = known.status, known.err
	} else if !understood {
		status = statusUsage
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; nothing was changed")
	}
	if err != nil {
		sayError(err)
		if status == statusUsage {
			fmt.Fprintf(os.Stderr, "See `%s --help`.\n", cmd.CommandPath())
		}
	}
	return status
}

func sayError(err error) {
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	for i, line := range lines {
		lines[i] = human.Text(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(os.Stderr, "hpcimb:", strings.Join(lines, "\n"))
}
