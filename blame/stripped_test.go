package blame_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

func in(module string, names ...string) (frames []cct.Frame) {
	for _, name := range names {
		f := cct.ParseFrame(name)
		f.Module = module
		f.Unnamed = cct.SpellsAddress(f)
		frames = append(frames, f)
	}
	return frames
}

func TestAddressesThatGrowAlikeAreOneFinding(t *testing.T) {
	const library = "/usr/lib/libpack.so"
	ranks, threads := job(2)
	for r, scale := range []int{4, 1} {
		top := ranks[r].Named(0, append(in("/opt/app", "main"), in(library, "libpack.so+0x10")...)...)
		for callee, ticks := range map[string]int{"libpack.so+0x20": 1500, "libpack.so+0x30": 300,
			"libpack.so+0x40": 200} {
			threads[r].In(scale*ticks, ranks[r].Named(top, in(library, callee)...))
		}
	}
	threads[1].Do(6000, "main;MPI_Barrier"+forRanks)
	r := verdictOn(t, profilesAlone, ranks...)
	requireFindings(t, map[string]float64{"main;libpack.so+0x10": 3}, r)
	assert.Empty(t, messageOf(r, "slow_worker"), "no core is four times as slow")
	assert.Contains(t, messageOf(r, "no_debug_info"), "libpack.so; the system's debug packages")
}

func TestAJumpFromAnImportIntoMPIIsNamedByBoth(t *testing.T) {
	ranks, threads := job(2)
	for r, rank := range ranks {
		main := rank.Named(0, in("/opt/app", "main")...)
		imported := rank.Named(main, cct.Frame{Kind: cct.Function, Name: "app::finish", Symbol: "_ZN3app6finishEv"})
		threads[r].In(1000, main).In(500, rank.Named(imported,
			append(in("/lib/libmpi.so.40", "ompi_mpi_finalize"), tp.Frames("waiting:collective")...)...))
	}
	r := verdictOn(t, profilesAlone, ranks...)
	require.Len(t, r.OtherWaiting, 1)
	assert.Equal(t, blame.Startup, r.OtherWaiting[0].Kind)
	assert.Equal(t, []string{"main", "app::finish", "ompi_mpi_finalize"}, r.OtherWaiting[0].Path)
}

func TestTimeInTheInterpreterIsCalledPython(t *testing.T) {
	ranks, threads := job(2)
	for r, ticks := range []int{4000, 1000} {
		threads[r].In(ticks,
			ranks[r].Named(0, in("/usr/bin/python3.11", "Py_BytesMain", "_PyEval_EvalFrameDefault")...))
	}
	threads[1].Do(3000, "MPI_Barrier"+forRanks)
	r := verdictOn(t, profilesAlone, ranks...)
	require.NotEmpty(t, r.Findings)
	assert.Contains(t, r.Findings[0].Advice, "this is Python code")
}
