package db

import (
	"math"
	"time"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

func appendPath(to []byte, legs []blame.Leg) []byte {
	var at time.Duration
	for _, leg := range legs {
		to, at = codec.Append(to, leg.Worker, int64(leg.From-at), int64(leg.To-leg.From)), leg.To
	}
	return to
}

// CriticalPath reads the one field of the stored verdict that [File.Report]
// leaves out. It is nil if the verdict had none, as without traces.
func (d *Data) CriticalPath() ([]blame.Leg, error) {
	if _, ok := d.file.sections[pathSection]; !ok {
		return nil, nil
	}
	data, err := d.file.section(pathSection)
	if err != nil {
		return nil, err
	}
	const legBytes = 8 // of memory, for each byte of the section
	if err := memlimit.Reserve(len(data), legBytes); err != nil {
		return nil, d.file.damaged(err)
	}
	legs, f := []blame.Leg{}, codec.NewFields(data)
	var at time.Duration
	step := func() time.Duration {
		at += time.Duration(f.Below(math.MaxInt64 - uint64(at)))
		return at
	}
	for f.More() {
		legs = append(legs, blame.Leg{Worker: int(f.Below(uint64(len(d.run.Workers)))), From: step(), To: step()})
	}
	if f.Bad() {
		return nil, d.file.damaged(errMalformed)
	}
	return legs, nil
}
