package measurement

import (
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

// Rough sizes of what is built, in bytes.
const (
	bytesPerByte = 16 // of a record: an entry of one byte can become a span
	threadBytes  = 1024
	slotBytes    = 8
	// An ordinary rank is never refused, since it is not what fills the memory of a large merge.
	ordinaryRank = 64 << 20
)

// rankBudget is what decoding one rank takes of the readers' memory.
type rankBudget struct {
	memlimit.Budget
	owed, total int
}

// spend precedes the decoding of a record.
func (b *rankBudget) spend(kind Kind, size int) error {
	amount := b.owed + bytesPerByte*size
	if kind == ThreadRecord {
		amount += threadBytes
	}
	b.owed, b.total = 0, b.total+amount
	if b.total < ordinaryRank {
		return nil
	}
	return b.Spend(amount, 1)
}
