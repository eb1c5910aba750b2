package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/regions"
	"github.com/hpcimb/hpcimb/internal/report/caption"
)

func TestAShortenedPathOfAddressesKeepsTheNearestName(t *testing.T) {
	p := newPage(Options{Width: 60})
	p.path("", cct.ParsePath([]string{"app+0x1000", "app+0x2000", "compress", "libpack.so+0x3000", "libpack.so+0x4000",
		"libpack.so+0x5000"}))
	assert.Equal(t, "... > compress > ... > libpack.so+0x4000 > libpack.so+0x5000\n", p.String())
}

func TestWaitsThatWouldReadTheSameNameTheirCallers(t *testing.T) {
	r := &blame.Report{OtherWaiting: []blame.Waiting{
		{Kind: blame.Communication, Path: []string{"main", "move_forces", "swap", "MPI_Sendrecv"}},
		{Kind: blame.Communication, Path: []string{"main", "move_atoms", "swap", "MPI_Sendrecv"}},
	}}
	r.EachPath(func(names []string, frames *cct.Path) { *frames = cct.ParsePath(names) })
	assert.Equal(t, "in move_forces > ... > MPI_Sendrecv", caption.Where(r, r.OtherWaiting[0]))
	assert.Equal(t, "in move_atoms > ... > MPI_Sendrecv", caption.Where(r, r.OtherWaiting[1]))
}

func TestTheRegionThatWaitsIsNotCalledTheMostUneven(t *testing.T) {
	verdict := &blame.Report{Ranks: 2, Workers: 2, ElapsedSeconds: 3, ReplayedSeconds: 3,
		Findings: []blame.Finding{{Path: []string{"main", "physics"},
			WaitsIn: [][]string{{"main", "halo", "MPI_Allreduce"}}}}}
	physics := &regions.Region{Path: []string{"physics"}, ExcessSeconds: 0.75, Heaviest: &regions.Share{Rank: 1}}
	halo := &regions.Region{Path: []string{"halo"}, ExcessSeconds: 0.78, Heaviest: &regions.Share{}}
	assert.Contains(t, regionVerdict(&regions.Report{Regions: []*regions.Region{physics, halo}}, verdict),
		"is physics: rank 1")
	assert.Contains(t, regionVerdict(&regions.Report{Regions: []*regions.Region{halo}}, verdict), "hold the waiting")
}
