package merge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func TestTimeWithoutACoreIsSetApartWhereWaitsAreRecorded(t *testing.T) {
	for _, recorded := range []bool{false, true} {
		r := testprofile.NewRank(0)
		r.Ranks = 2
		thread := r.Process(0).Do(1, "main;solve").Queue(3, "main;solve").Do(1, "main;solve")
		want := map[string]int64{"solve work": 5}
		if recorded {
			thread.Journals = []cct.Journal{{Stream: cct.MPIStream}}
			want = map[string]int64{"solve work": 2, cct.WithoutCore + " waiting:core": 3}
		}
		data := testprofile.Merge(t, merge.Options{}, r)
		name := func(id cct.ContextID, s cct.State) string { return data.Tree().Frame(id).Name + " " + s.String() }
		row, err := data.Row(0)
		require.NoError(t, err)
		costs, spans, at := map[string]int64{}, map[string]int64{}, testprofile.Epoch
		for i, key := range row.Keys {
			costs[name(key.Context, key.State)] += row.At(i)[cct.Wall] / int64(testprofile.Period)
		}
		for _, span := range testprofile.Trace(t, data, 0) {
			spans[name(span.Context, span.State)] += int64(span.End.Sub(at) / testprofile.Period)
			at = span.End
		}
		assert.Equal(t, want, costs)
		assert.Equal(t, want, spans)
	}
}
