package values

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// The entries of a journal of values. A value is a number that stands for a name within the journal. A double is a
// number that holds the bits of an IEEE 754 double with their bytes reversed. A gap is the ns since the last entry
// with one, or since the monotonic clock's zero.
const (
	// Value, name (string). Batches of the value may precede it.
	entryName = iota + 1
	// Value, finite records, other records; min, max, sum and last (doubles). They replace earlier totals.
	entryTotals
	// Value, gap; the records and the sum (double) of the batch before. The last batch has what remains of the totals.
	// One begins with the first record after a mark of this thread's, or after a higher one than any in the process.
	entryBatch
	// Steps since the last mark, gap. A step has a mark if its number is a power of two times one below 1,024.
	entryMark
	// Steps so far, and the monotonic time at which the last ended.
	entryLatest
	// Records so far whose names found no room.
	entryLost
	// No fields: the thread recorded before the measured window opened.
	entryEarly
)

// Limits far beyond what the agent writes, which keep sums from overflowing.
const (
	maxValues = 1 << 12
	maxCount  = 1 << 53
	maxTime   = 1 << 60
)

// rank keeps its journals as they are, which is a fraction of their decoded size.
type rank struct {
	journals []cct.Journal
	steps    uint64
	marks    []byte // of the whole rank, packed
}

// log is one thread's journal.
type log struct {
	thread  int // of its worker, or Helper
	values  []threadValue
	marks   Marks
	lost    uint64
	early   bool
	damaged bool
}

// threadValue is what one thread recorded under one name.
type threadValue struct {
	name string
	Totals
	batches []batch
}

// batch is the records from an instant up to the next batch.
type batch struct {
	from    cct.Time
	records uint64
	sum     float64
}

// decode returns the logs by worker, the helpers last, and otherwise in the order of time.
func (r *rank) decode(batches bool) []*log {
	logs := make([]*log, len(r.journals))
	for i, j := range r.journals {
		logs[i] = decode(j, batches)
	}
	slices.SortStableFunc(logs, func(x, y *log) int { return cmp.Compare(uint(x.thread), uint(y.thread)) })
	return logs
}

// decoder has the thread's own entries count from the one before, and the observer's stand alone.
type decoder struct {
	*codec.Fields // of the present entry
	log
	now     cct.Time
	epoch   cct.Time
	latest  Mark
	batched bool
	known   []*threadValue // by number
	order   []*threadValue // of those with names
}

func decode(j cct.Journal, batches bool) *log {
	d := decoder{log: log{thread: j.Thread}, now: j.Epoch, epoch: j.Epoch, batched: batches}
	d.damaged = !journal.Read(j.Data, d.entry)
	d.marks = d.marks.then(d.latest)
	for _, t := range d.order {
		t.closeBatches()
		if t.Records+t.NotFinite > 0 {
			d.values = append(d.values, *t)
		}
	}
	return &d.log
}

func (d *decoder) entry(kind uint64, f *codec.Fields) (sound bool) {
	d.Fields = f
	switch kind {
	case entryName:
		if t, name := d.value(), d.Text(); t.name == "" && name != "" {
			t.name, d.order = name, append(d.order, t)
		}
	case entryTotals:
		t, read := d.value(), Totals{d.Below(maxCount), d.Below(maxCount), d.float(), d.float(), d.float(), d.float()}
		if d.Bad() || read.Records > 0 && !(-math.MaxFloat64 <= read.Min && read.Min <= read.Last &&
			read.Last <= read.Max && read.Max <= math.MaxFloat64) {
			return false
		}
		t.Totals = read
	case entryBatch:
		t, at, records, sum := d.value(), d.later(), d.Below(maxCount), d.float()
		if d.batched && !d.Bad() {
			t.endBatch(at, records, sum)
		}
	case entryMark:
		if m := (Mark{d.marks.count() + d.Below(maxCount-d.marks.count()), d.later()}); !d.Bad() {
			d.marks = d.marks.then(m)
		}
	case entryLatest:
		if m := (Mark{d.Below(maxCount), d.epoch + cct.Time(d.Below(maxTime))}); !d.Bad() {
			d.latest = m
		}
	case entryLost:
		d.lost = max(d.lost, d.Below(maxCount))
	case entryEarly:
		d.early = true
	}
	return true
}

func (d *decoder) value() *threadValue {
	number := d.Below(maxValues)
	for uint64(len(d.known)) <= number {
		d.known = append(d.known, nil)
	}
	if d.known[number] == nil {
		d.known[number] = &threadValue{}
	}
	return d.known[number]
}

func (d *decoder) later() cct.Time {
	d.now += cct.Time(d.Below(maxTime - uint64(d.now-d.epoch)))
	return d.now
}

// float reads a double with its bytes reversed, which makes whole numbers short.
func (d *decoder) float() float64 { return math.Float64frombits(bits.ReverseBytes64(d.Number())) }

// endBatch fills in the open batch, and opens the next.
func (t *threadValue) endBatch(at cct.Time, records uint64, sum float64) {
	if len(t.batches) == 0 {
		t.batches = []batch{{}}
	}
	open := &t.batches[len(t.batches)-1]
	open.records, open.sum = records, sum
	t.batches = append(t.batches, batch{from: at})
}

// closeBatches gives the last what the totals have beyond the others.
func (t *threadValue) closeBatches() {
	rest := batch{records: t.Records, sum: t.Sum}
	for _, b := range t.batches {
		rest.records, rest.sum = rest.records-min(b.records, rest.records), rest.sum-b.sum
	}
	if last := len(t.batches) - 1; last >= 0 && rest.records > 0 {
		t.batches[last].records, t.batches[last].sum = rest.records, rest.sum
	}
}
