package query

import (
	"context"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// Scope is the part of a run that is analysed. The zero value is the whole.
type Scope struct {
	From, To time.Duration // since the start; a To of 0 is the end
	Workers  string        // as parseWorkers reads it; "" is all
	Groups   []string      // as parseGroup reads them
}

// IsWhole reports whether nothing is narrowed or grouped, so that a stored verdict holds.
func (s Scope) IsWhole() bool { return s.Flags() == "" }

// IsStretch reports whether the time is narrowed.
func (s Scope) IsStretch() bool { return s.From != 0 || s.To != 0 }

// Widened returns the whole run, with the same groups.
func (s Scope) Widened() Scope { return Scope{Groups: s.Groups} }

// Flags spells the scope out, each flag after a space, for a command that a report suggests.
func (s Scope) Flags() string {
	var text strings.Builder
	add := func(flag, value string) {
		if value != "" {
			text.WriteString(" --" + flag + " " + textfmt.Word(value))
		}
	}
	if s.From != 0 {
		add("from", s.From.String())
	}
	if s.To != 0 {
		add("to", s.To.String())
	}
	add("workers", s.Workers)
	for _, group := range s.Groups {
		add("group", group)
	}
	return text.String()
}

// Options returns all the data, and the options that narrow an analysis of it.
func (s Scope) Options(result *pipeline.Result) (data metrics.Data, o blame.Options, err error) {
	o.From, o.To = s.From, s.To
	if data, err = result.Data(); err != nil {
		return nil, o, err
	}
	if s.Workers != "" {
		o.Workers, err = parseWorkers(data.Run().Workers, s.Workers)
		if err != nil {
			return nil, o, usage.Errorf("--workers: %w", err)
		}
	}
	for _, text := range s.Groups {
		group, err := parseGroup(data.Run().Workers, text)
		if err != nil {
			return nil, o, usage.Errorf("--group: %w", err)
		}
		o.Groups = append(o.Groups, group)
	}
	o.Rules, err = result.Rules()
	return data, o, err
}

// Verdict returns the stored verdict, unless the scope asks for another.
func (s Scope) Verdict(result *pipeline.Result) (*blame.Report, error) {
	if s.IsWhole() {
		return result.Report()
	}
	_, o, err := s.Options(result)
	if err != nil {
		return nil, err
	}
	return result.Analyse(context.Background(), o)
}

// Narrowed returns the part of the data that the scope selects.
func (s Scope) Narrowed(result *pipeline.Result) (metrics.Data, error) {
	data, o, err := s.Options(result)
	if err != nil {
		return nil, err
	}
	return metrics.Narrow(data, o.Workers, o.From, o.To)
}
