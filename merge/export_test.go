package merge

import (
	"bytes"
	"context"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/sampler"
	"github.com/hpcimb/hpcimb/structure"
)

// InSegments gathers with segments of about so many contexts.
func InSegments(ctx context.Context, sources []Source, o Options, contexts int) (*partial, error) {
	return gather(ctx, sources, o, &scratch{limit: inMemory}, contexts)
}

// CountDistinct counts distinct values as the filter counts contexts.
func CountDistinct(values []uint64) int {
	var c distinctCounter
	for _, value := range values {
		c.add(hashPath(0, value))
	}
	return c.count()
}

// Spilling merges with room in memory for only so many bytes.
func Spilling(ctx context.Context, sources []Source, o Options, limit int) (*Result, error) {
	part, err := gather(ctx, sources, o, &scratch{folder: o.Scratch, limit: limit}, segmentSize(1))
	if err != nil {
		return nil, err
	}
	return part.Finish(o)
}

// MaxOpen is the most partial results that are open at once.
const MaxOpen = maxOpen

// OpenFiles returns a function that counts those of a combined shard.
func OpenFiles(s *Shard) func() int {
	descriptors := s.held[0].(*pool)
	return func() int { return len(descriptors.open) }
}

// OpenShard reads a partial result from memory.
func OpenShard(data []byte) (*Shard, error) {
	f, err := readLabel("part", bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return f.open()
}

// The numbers of the protocol between ranks.
const AnyRank, TagFailure, TagValues, MaxMessage = anyRank, tagFailure, tagValues, maxMessage

// The two ends of a stream of any length.
var SendStream, ReceiveStream = sendStream, receiveStream

// AddNote adds a warning about a subject.
func AddNote(s *Shard, code, subject, message string) {
	s.notes = append(s.notes, note{cct.Warning{Code: code, Message: message}, subject})
}

// Partial is the unfiltered merge of some ranks.
type Partial = partial

// PartialOf returns a shard's.
func PartialOf(s *Shard) *Partial { return s.partial }

// OpenHead restores a partial merge from its head.
var OpenHead = openPartial

// The methods that a merge looks for in its inputs are where it expects them.
var (
	_ skimmer   = (*measurement.Rank)(nil)
	_ recycler  = (*measurement.Rank)(nil)
	_ member    = (*sampler.Rank)(nil)
	_ warner    = (*structure.Resolver)(nil)
	_ forgetful = (*rules.Rules)(nil)
)
