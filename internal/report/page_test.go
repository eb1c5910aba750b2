package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/wording"
)

func TestAShortenedPathOfAddressesKeepsTheNearestName(t *testing.T) {
	p := newPage(Options{Width: 60})
	p.path("", []string{"app+0x1000", "app+0x2000", "compress", "libpack.so+0x3000", "libpack.so+0x4000", "libpack.so+0x5000"})
	assert.Equal(t, "... > compress > ... > libpack.so+0x4000 > libpack.so+0x5000\n", p.String())
}

func TestWaitsThatWouldReadTheSameNameTheirCallers(t *testing.T) {
	r := &blame.Report{OtherWaiting: []blame.Waiting{
		{Kind: blame.Communication, Path: []string{"main", "move_forces", "swap", "MPI_Sendrecv"}},
		{Kind: blame.Communication, Path: []string{"main", "move_atoms", "swap", "MPI_Sendrecv"}},
	}}
	assert.Equal(t, "in move_forces > ... > MPI_Sendrecv", wording.Where(r, r.OtherWaiting[0]))
	assert.Equal(t, "in move_atoms > ... > MPI_Sendrecv", wording.Where(r, r.OtherWaiting[1]))
}
