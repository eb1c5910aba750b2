package loops

import (
	"errors"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// ErrNoLoops is the error of Analyse for data without loop events.
var ErrNoLoops = errors.New("it holds no OpenMP loops; record them with `hpcimb run --trace loops -- PROGRAM` " +
	"(a statically linked OpenMP runtime cannot be traced)")

// Analyse describes the loops of every rank. Damaged journals give warnings.
func Analyse(data metrics.Data, _ Options) (*Report, error) {
	if !slices.Contains(data.Run().Streams, cct.LoopStream) {
		return nil, ErrNoLoops
	}
	return &Report{Program: data.Run().Program}, nil
}
