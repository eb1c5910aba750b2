//go:build linux && amd64

package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/system/perfevent"
)

func TestTheProgramInheritsWhatItWouldAlone(t *testing.T) {
	t.Parallel()
	kinds := map[string]string{"nothing": "death 0", "ignored": "ignored 17", "blocked": "blocked 15",
		"pending": "pending 37 2", "descriptors": "descriptor 20", "limits": "limit 7 200",
		"attributes": "timer 2 1002", "environment": "ODD_Z=1\nvariable ODD_A=2\nvariable ODD_Z=3"}
	inBothBuilds(t, func(t *testing.T, command string) {
		for kind, evidence := range kinds {
			t.Run(kind, func(t *testing.T) {
				w := newWorkspace(t)
				program := w.compile("gcc", "inherited.c")
				w = w.with("PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"))
				through := func(w *workspace, args ...string) string {
					return w.run(words(program, kind, args, "inherited", "show")...).stdout
				}
				alone := through(w)
				require.Contains(t, alone, evidence)
				assert.Equal(t, alone, through(w, command, "run", "-q", "--"), "as a child")
				rank := w.with("PMI_RANK=0", "PMI_SIZE=1")
				assert.Equal(t, alone, through(rank, command, "run", "-q", "--"), "as a rank")
				if perfevent.Probe(perfevent.Clock) == nil {
					assert.Equal(t, alone, through(w, command, "run", "-q", "--go", "--"), "measured from outside")
				}
				w.run(program, kind, command, "link", "--", "inherited", "show", "linked", "-c")
				assert.Equal(t, alone, w.read("linked"), "as a compiler")

				// tune gives each run streams and a group of its own, and ends it when it is itself killed.
				own := regexp.MustCompile(`(?m)^(descriptor [0-2] |group|death).*\n`)
				w.run(program, kind, command, "tune", "--no-default-knobs", "--knob", "SIZE=1,2", "--budget", "3",
					"--", "inherited", "show", "tuned")
				assert.Equal(t, own.ReplaceAllString(alone, ""), own.ReplaceAllString(w.read("tuned"), ""), "tuned")
			})
		}
	})
}
