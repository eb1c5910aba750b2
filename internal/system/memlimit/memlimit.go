// Package memlimit keeps the readers of files within the memory that the process may use. A small file can
// describe more than fits, and Go cannot recover from a failed allocation.
//
// All readers share one limit, which applies to the heap as it is measured. So what a reader spends need only
// be roughly right: it decides how often the heap is looked at, and announces a large allocation before it is made.
package memlimit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	// share leaves two parts in three for garbage, for slices that are copied as they grow, and for the analysis.
	share = 3
	// checks is how often a reader looks at the heap on its way to the limit. One that spends less than
	// a step is never refused, since it is not what fills the memory.
	checks = 256
)

// ErrExceeded is wrapped by the error of a file that is too large, and need not be damaged.
var ErrExceeded = errors.New("more than the limit")

var limit = sync.OnceValue(func() int64 { return available() / share })

// Budget is one reader's use of the limit. The zero value is ready. It is not for concurrent use.
type Budget struct {
	unchecked int64 // bytes spent since the last look at the heap
	err       error
}

// Spend announces count things of size bytes each. Its error gives the cause and the remedy, and the
// caller names the file. After one error, every call fails.
func (b *Budget) Spend(count, size int) error {
	most := limit()
	amount := int64(min(float64(count)*float64(size), float64(most+1)))
	b.unchecked += amount
	if b.err != nil || b.unchecked < most/checks {
		return b.err
	}
	b.unchecked = 0
	if !fits(amount, most) {
		b.err = fmt.Errorf("it needs %w of %s of memory, a third of what there is; "+
			"give hpcimb more memory or fewer --jobs, or measure a smaller run",
			ErrExceeded, textfmt.Bytes(float64(most)))
	}
	return b.err
}

// Err returns the error of the first call of [Budget.Spend] that failed, or nil.
func (b *Budget) Err() error { return b.err }

// Reserve is [Budget.Spend] for a single allocation.
func Reserve(count, size int) error { return new(Budget).Spend(count, size) }

// Unmarshal is [json.Unmarshal], whose values can be a hundred times as large as their text.
func (b *Budget) Unmarshal(data []byte, value any) error {
	const object, element = 512, 64 // bytes, in a slice that is growing
	size := len(data) + object*bytes.Count(data, []byte("{")) + element*bytes.Count(data, []byte(","))
	if err := b.Spend(size, 1); err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// fits lets garbage pass the limit by a quarter, so that a heap just below it is not collected at every check.
func fits(amount, most int64) bool {
	if amount > most {
		return false
	}
	if heap()+amount <= most+most/4 {
		return true
	}
	runtime.GC()
	return heap()+amount <= most
}

// heap returns the bytes of all objects, with those that are dead but not yet freed.
func heap() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
