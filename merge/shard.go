package merge

// A merge can be spread over processes. Each merges a share of the ranks into a Shard. The shards
// then meet as files, for a job array, or over a Network, for MPI. Either way the whole is what one
// process would have made.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// Shard is the unfiltered merge of one share of the ranks, or of several once it
// has absorbed others. It must be closed.
type Shard struct {
	Label
	partial *partial
	// Name is what errors call it: a file, or an MPI rank.
	Name string
	held []io.Closer // where the part's values lie
}

// Label is all that a database needs to know of a shard besides its ranks.
type Label struct {
	Index, Count int // which share it is, from 0
	// Run is equal for shards of the same run, or "" if it is unknown.
	Run       string
	Selection string // the value of `run --ranks`
	NoTraces  bool
	// Reading holds the flags that change how the inputs are read, as one would type them.
	Reading string
	Rules   []rules.File
	// PathMap may differ between shards, as hosts do.
	PathMap []PathMapping
	notes   []note
}

// PathMapping says that the files which were under Old are now under New.
type PathMapping struct{ Old, New string }

// note is a warning that several shards may give.
type note struct {
	cct.Warning
	// Subject is what it is about. Of the notes with one code and subject, the
	// least message stands for all.
	Subject string
}

// Warn adds warnings about the input as a whole.
func (l *Label) Warn(warnings ...cct.Warning) {
	for _, w := range warnings {
		l.notes = append(l.notes, note{w, w.Message})
	}
}

// Warnings returns the notes in an order and number that do not depend on how
// the ranks were shared out.
func (l *Label) Warnings() []cct.Warning {
	l.tidy()
	warnings := make([]cct.Warning, len(l.notes))
	for i, n := range l.notes {
		warnings[i] = n.Warning
	}
	slices.SortFunc(warnings, func(a, b cct.Warning) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	})
	return warnings
}

func (l *Label) tidy() {
	slices.SortFunc(l.notes, func(a, b note) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Message, b.Message))
	})
	l.notes = slices.CompactFunc(l.notes, func(a, b note) bool { return a.Code == b.Code && a.Subject == b.Subject })
}

// SameRules reports whether two lists of rule files say the same, whatever their names.
func SameRules(a, b []rules.File) bool {
	return slices.EqualFunc(a, b, func(a, b rules.File) bool { return a.Text == b.Text })
}

// agree returns an error unless two shards belong in one database.
func agree(a, b *Shard) error {
	const sameFlags = "; make all shards with the same flags"
	var fault string
	switch {
	case a.Reading != b.Reading:
		fault = fmt.Sprintf("were made with different flags (%s and %s)", cmp.Or(a.Reading, "none"),
			cmp.Or(b.Reading, "none")) + sameFlags
	case a.Run != b.Run && a.Run != "" && b.Run != "":
		fault = "come from different runs; merge each run by itself, or make all shards again if its files have changed"
	case a.Count != b.Count:
		fault = fmt.Sprintf("come from different splits, into %d and %d shards; remove those of the older split",
			a.Count, b.Count)
	case a.NoTraces != b.NoTraces:
		fault = "differ in --no-traces" + sameFlags
	case !SameRules(a.Rules, b.Rules):
		fault = "differ in their --rules" + sameFlags
	default:
		return nil
	}
	return fmt.Errorf("%s and %s %s", a.Name, b.Name, fault)
}

// absorb takes o over, even if it fails. The values of o follow those of s.
func (s *Shard) absorb(o *Shard) error {
	if err := agree(s, o); err != nil {
		return errors.Join(err, o.Close())
	}
	s.partial.Absorb(o.partial)
	s.Run, s.Selection = cmp.Or(s.Run, o.Run), cmp.Or(s.Selection, o.Selection)
	s.notes, s.held = append(s.notes, o.notes...), append(s.held, o.held...)
	s.tidy()
	return nil
}

// Finish filters the shard. The result is valid until the shard is closed, and
// needs no closing of its own.
func (s *Shard) Finish(o Options) (*Result, error) {
	result, err := s.partial.Finish(o)
	if err != nil {
		return nil, err
	}
	s.held = append(s.held, result)
	result.includeLabel(&s.Label)
	return result, nil
}

// Close frees the shard's scratch space and files.
func (s *Shard) Close() (err error) {
	if s.partial != nil {
		err = s.partial.Close()
	}
	for _, held := range s.held {
		err = errors.Join(err, held.Close())
	}
	s.partial, s.held = nil, nil
	return err
}
