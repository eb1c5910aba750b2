package merge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func TestAThreadThatNapsWhereOthersWorkIsAWorker(t *testing.T) {
	builtin, err := rules.New()
	require.NoError(t, err)
	for _, c := range []struct {
		works, naps string // the functions whose loops the two kinds of thread are in
		workers     int
	}{{"serve", "serve", 3}, {"serve", "watch", 1}, {"_PyEval_EvalFrameDefault", "_PyEval_EvalFrameDefault", 1}} {
		r := tp.NewRank(0)
		inLoop := func(function, below string) cct.ContextID {
			loop := r.Named(r.Named(0, tp.Frames(function)...), cct.Frame{Kind: cct.Loop, Name: "loop"})
			return r.Named(loop, tp.Frames(below)...)
		}
		r.Process(0).Do(1000, "main;pthread_join")
		r.Thread(0).In(1000, inLoop(c.works, "search"))
		r.Thread(0).In(1000, inLoop(c.naps, "rest;"+cct.Naps))
		r.Thread(0).In(1000, inLoop(c.naps, "rest;"+cct.Naps))
		assert.Len(t, tp.Merge(t, merge.Options{Classifier: builtin}, r).Run().Workers, c.workers, c)
	}
}
