package mpi

import (
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// Graphs visits, in order of time, the windows in which all ranks recorded their calls, until there is an error.
// Each graph belongs to the visitor. Without recorded calls it visits none.
func Graphs(data metrics.Data, visit func(*cct.Graph) error) error {
	return nil
}
