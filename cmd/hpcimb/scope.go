package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/selection"
	"github.com/hpcimb/hpcimb/metrics"
)

// scopeFlags narrow an analysis, and say who is compared with whom.
type scopeFlags struct {
	from, to duration
	workers  string
	groups   []string
}

func addScopeFlags(cmd *cobra.Command) *scopeFlags {
	f := &scopeFlags{}
	cmd.Flags().Var(&f.from, "from", "analyse from this time after the start, as in 2.5 or 30s")
	cmd.Flags().Var(&f.to, "to", "analyse up to this time after the start")
	cmd.Flags().StringVar(&f.workers, "workers", "", "analyse only this `list`: ranks as in 0-3,8 (threads, if there is one rank),\nRANKS.THREADS as in '*.0', or host:NAME")
	cmd.Flags().StringArrayVar(&f.groups, "group", nil, "compare these workers, `[NAME=]list`, only with each other; may be repeated.\n'*' compares all, whatever their roles")
	return f
}

// words repeats the flags, for a command that a report suggests.
func (f *scopeFlags) words() string {
	var text strings.Builder
	add := func(flag, value string) {
		if value != "" {
			text.WriteString(" --" + flag + " " + human.Word(value))
		}
	}
	add("from", f.from.String())
	add("to", f.to.String())
	add("workers", f.workers)
	for _, group := range f.groups {
		add("group", group)
	}
	return text.String()
}

func (f *scopeFlags) options(result *pipeline.Result) (data metrics.Data, o blame.Options, err error) {
	o.From, o.To = time.Duration(f.from), time.Duration(f.to)
	if data, err = result.Data(); err != nil {
		return nil, o, err
	}
	if f.workers != "" {
		if o.Workers, err = selection.Workers(data.Run().Workers, f.workers); err != nil {
			return nil, o, usageErrorf("--workers: %w", err)
		}
	}
	for _, text := range f.groups {
		group, err := selection.Group(data.Run().Workers, text)
		if err != nil {
			return nil, o, usageErrorf("--group: %w", err)
		}
		o.Groups = append(o.Groups, group)
	}
	o.Rules, err = result.Rules()
	return data, o, err
}

// verdict returns the stored verdict, unless the flags ask for another.
func (f *scopeFlags) verdict(result *pipeline.Result) (*blame.Report, error) {
	if f.words() == "" {
		return result.Report()
	}
	_, o, err := f.options(result)
	if err != nil {
		return nil, err
	}
	return result.Analyse(context.Background(), o)
}

// narrowed returns the part of the data that the flags select.
func (f *scopeFlags) narrowed(result *pipeline.Result) (metrics.Data, error) {
	data, o, err := f.options(result)
	if err != nil {
		return nil, err
	}
	return metrics.Narrow(data, o.Workers, o.From, o.To)
}
