//go:build linux && amd64

package acceptance

import (
	"encoding/json"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// A parallelRuntime is a way to build and start a parallel program.
type parallelRuntime struct {
	name     string
	compiler string
	launcher string // "" for threads
}

const openMPILauncher = "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo"

var (
	pthreads = parallelRuntime{"pthreads", "gcc -pthread", ""}
	libgomp  = parallelRuntime{"libgomp", "gcc -fopenmp", ""}
	libomp   = parallelRuntime{"libomp", "clang -fopenmp", ""}
	openMPI  = parallelRuntime{"openmpi", "mpicc.openmpi -DUSE_MPI", openMPILauncher + " --mca btl self,vader"}
	mpich    = parallelRuntime{"mpich", "mpicc.mpich -DUSE_MPI", "mpirun.mpich"}
)

// launch returns the words that start so many ranks, or none for threads.
func (w *workspace) launch(r parallelRuntime, ranks int) []string {
	w.t.Helper()
	if r.launcher == "" {
		return nil
	}
	argv := strings.Fields(r.launcher)
	testenv.Need(w.t, argv[0])
	return words(argv, "-n", ranks)
}

// lastLine decodes the line of JSON with which a program ends its output.
func (w *workspace) lastLine(o outcome, into any) {
	w.t.Helper()
	lines := strings.Split(strings.TrimSpace(o.stdout), "\n")
	require.NoError(w.t, json.Unmarshal([]byte(lines[len(lines)-1]), into), o.stdout)
}
