package merge

import (
	"hash/fnv"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// exactCounts is how many contexts a distinctCounter counts exactly. Beyond it, the standard
// error is one over its square root: 0.4%.
const exactCounts = 1 << 16

// distinctCounter counts distinct contexts without keeping them, from the smallest hashes
// of their paths. The count does not depend on the order in which they come.
type distinctCounter struct {
	least []uint64
	bound uint64 // no larger hash can be among the least; 0 while there is room
}

func hashFrame(f cct.Frame) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(codec.Append(nil, int(f.Kind), f.Name, f.Symbol, f.Module, f.Source.File, f.Source.Line,
		f.Call.File, f.Call.Line))
	return h.Sum64()
}

// hashPath is the finaliser of SplitMix64.
func hashPath(parent, frame uint64) uint64 {
	h := parent*0x9e3779b97f4a7c15 + frame
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

func (c *distinctCounter) add(hash uint64) {
	if c.bound == 0 || hash < c.bound {
		c.least = append(c.least, hash)
		if len(c.least) >= 4*exactCounts {
			c.trim()
		}
	}
}

func (c *distinctCounter) trim() {
	slices.Sort(c.least)
	c.least = slices.Compact(c.least)
	if len(c.least) >= exactCounts {
		c.least, c.bound = c.least[:exactCounts], c.least[exactCounts-1]
	}
}

func (c *distinctCounter) count() int {
	c.trim()
	if c.bound == 0 {
		return len(c.least)
	}
	return int((exactCounts - 1) / (float64(c.bound) / math.MaxUint64))
}
