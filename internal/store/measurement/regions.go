package measurement

import (
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/store/wire"
)

func (im *image) addRegionName(f *codec.Fields) {
	if marker, name := f.Number(), f.Text(); marker >= wire.FirstRegionMarker && !f.Bad() {
		im.regions[marker] = cct.RegionFrame(name)
	}
}

// marker returns the frame that a node of no module stands for.
func (im *image) marker(value uint64) cct.Frame {
	if region, ok := im.regions[value]; ok {
		return region
	}
	return cct.Frame{Kind: cct.Marker, Name: markerName(value)}
}

// keepLastTotals drops the totals of regions that later ones replace. A damaged journal is left for its reader to
// report.
func keepLastTotals(journals []cct.Journal) {
	for i, j := range journals {
		if j.Stream != cct.RegionStream {
			continue
		}
		if regions, whole := wire.ReadRegions(j.Data); whole {
			journals[i].Data = regions.Journal()
		}
	}
}
