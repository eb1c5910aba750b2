//go:build linux && amd64

package acceptance

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withOnly returns the workspace with nothing on the PATH but the given programs.
func (w *workspace) withOnly(programs ...string) *workspace {
	bin := w.t.TempDir()
	for _, program := range programs {
		path, err := exec.LookPath(program)
		require.NoError(w.t, err)
		require.NoError(w.t, os.Symlink(path, bin+"/"+program))
	}
	return w.with("PATH=" + bin)
}

func TestDoctorFindsAllWell(t *testing.T) {
	w := newWorkspace(t)
	w.write("mpirun", "#!/bin/sh\nexec "+w.launch(mpich, 2)[0]+" \"$@\"\n")
	out := w.with("PATH="+w.dir+":"+os.Getenv("PATH")).run(hpcimb, "doctor").stdout
	for _, check := range []string{"compiler", "agent cache", "timers", "blocked threads", "MPI"} {
		assert.Regexp(t, `(?m)^ok +`+check, out)
	}
	assert.Regexp(t, `(?m)^(ok|note) +perf events`, out)
	assert.Regexp(t, `(?m)^(ok|note) +run --counters +Present: resident memory`, out)
	assert.Equal(t, []string{"mpirun"}, w.glob("*"), "it leaves nothing behind")

	out = w.withOnly("sleep").run(hpcimb, "doctor").stdout
	assert.Regexp(t, `(?m)^note +compiler .*built already`, out)
	assert.Regexp(t, `(?m)^note +MPI .*load your MPI module`, out)
}

func TestDoctorGivesOneRemedyForEachFault(t *testing.T) {
	w := newWorkspace(t)
	empty := "HPCIMB_CACHE=" + w.path("cache")
	w.write("mpirun", "#!/bin/sh\necho no slots; exit 1\n")
	for want, broken := range map[string]*workspace{
		`compiler .*apt-get install gcc`:                  w.withOnly("sleep").with(empty),
		`agent cache .*install the C library's headers`:   w.with(empty, "HPCIMB_CC=false"),
		`agent cache .*set HPCIMB_CACHE to a writable`:    w.with("HPCIMB_CACHE=" + w.write("file", "")),
		`MPI .*no slots.*whether it works without hpcimb`: w.with("PATH=" + w.dir + ":" + os.Getenv("PATH")),
	} {
		o := broken.try(hpcimb, "doctor")
		assert.Equal(t, 1, o.status, want)
		assert.Regexp(t, `(?m)^FAIL +`+want, o.stdout)
		assert.Equal(t, 1, strings.Count(o.stdout, "FAIL"), o.stdout)
	}
}
