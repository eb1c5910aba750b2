//go:build linux && amd64

package acceptance

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStreamsAndStatusAreTheProgramsOwn(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{"alone": nil, "as a rank": {"PMI_RANK=0", "PMI_SIZE=1"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t).with(settings...)
			extra, err := os.Create(w.path("extra"))
			require.NoError(t, err)
			defer extra.Close()
			cmd := w.command(hpcimb, "run", "--quiet", "sh", "-c",
				`cat; printf '[%s]' "$@"; echo error >&2; echo more >&4; exit 42`, "sh", "--quiet", "", "a b")
			cmd.Stdin, cmd.ExtraFiles = strings.NewReader("in\x00put"), []*os.File{nil, extra}
			assert.Equal(t, outcome{stdout: "in\x00put[--quiet][][a b]", stderr: "error\n", status: 42}, w.start(cmd)())
			assert.Equal(t, "more\n", w.read("extra"))
		})
	}
}

func TestTheVerdictGoesToStandardError(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	o := w.run(hpcimb, "run", "--", w.compile("gcc", "spin.c"), "0.1")
	assert.Equal(t, "hpcimb\n", o.stdout)
	assert.Contains(t, o.stderr, "hpcimb report spin.measurement")
}

func TestAPipeEndsWhenTheProgramClosesIt(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	cmd := w.command(hpcimb, "run", "-q", "--", "sh", "-c", "echo last; exec >&- 3>&-; read line")
	output, writer, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()
	cmd.Stdout, cmd.ExtraFiles = writer, []*os.File{writer}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	wait := w.start(cmd)
	require.NoError(t, writer.Close())
	text, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.Equal(t, "last\n", string(text))
	fmt.Fprintln(input, "go on")
	assert.Equal(t, outcome{}, wait())
}
