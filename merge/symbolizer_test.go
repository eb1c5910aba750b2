package merge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func TestAddressesNeedASymbolizer(t *testing.T) {
	r := tp.NewRank(0)
	r.Process(0).In(1, r.Code(0, "app", cct.Address{Value: 1}))
	_, err := merge.Merge(t.Context(), []*tp.Rank{r}, merge.Options{Classifier: tp.ByLeaf{}})
	assert.ErrorContains(t, err, "give a symbolizer")
}
