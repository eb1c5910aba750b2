package cct

// Metric names a kind of cost.
type Metric struct {
	Name string `json:"name"`
	Unit string `json:"unit"` // Nanoseconds, Count or Bytes
}

// Units of metrics.
const (
	Nanoseconds = "nanoseconds"
	Count       = "count"
	Bytes       = "bytes"
)

// Every list of metrics starts with these three.
const (
	Wall    = iota // elapsed time
	CPU            // time on a processor
	Samples        // samples, and observations of blocked threads
)

// BaseMetrics returns the metrics [Wall], [CPU] and [Samples].
func BaseMetrics() []Metric {
	return []Metric{{"wall", Nanoseconds}, {"cpu", Nanoseconds}, {"samples", Count}}
}
