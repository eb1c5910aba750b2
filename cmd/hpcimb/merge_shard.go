package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/input"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/merge"
)

// shard is a flag that holds a share, written as "3/16".
type shard input.Share

func (s *shard) Type() string { return "I/N" }

func (s *shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (s *shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(left)
	count, errCount := strconv.Atoi(right)
	switch {
	case errIndex != nil || errCount != nil || count < 1 || count > merge.MaxShards:
		return fmt.Errorf("write I/N, as in 0/16, where I is from 0 to N-1 and N from 1 to %d", merge.MaxShards)
	case index < 0 || index >= count:
		return fmt.Errorf("shards are numbered from 0, so these are 0/%d to %d/%d, as with `sbatch --array=0-%d`",
			count, count-1, count, count-1)
	}
	*s = shard{index, count}
	return nil
}

// name is the same each time, so that a task that is run again leaves no twin.
func (s *shard) name(input string) string {
	if absolute, err := filepath.Abs(input); err == nil {
		input = absolute
	}
	return fmt.Sprintf("%s.%d-of-%d%s", strings.TrimSuffix(filepath.Base(input), measurement.FolderSuffix), s.Index,
		s.Count, merge.Suffix)
}

func (m *merging) writeShard(cmd *cobra.Command, inputs []string) error {
	if len(inputs) == 0 { // the newest may differ from one task to the next
		return usage.Errorf("--shard needs the input to be named, as in `hpcimb merge --shard %s app.measurement`",
			&m.shard)
	}
	o, err := m.flags.options()
	if err != nil {
		return err
	}
	o.Input.Share = input.Share(m.shard)
	if m.output == "" {
		m.output = m.shard.name(inputs[0])
	}
	replace, err := output.MayReplace(m.output, "partial result", func(path string) bool {
		return merge.IsPartial(path) || strings.HasSuffix(path, merge.Suffix)
	})
	if err != nil {
		return err
	}
	for _, name := range []string{"threshold", "no-source"} {
		if cmd.Flags().Changed(name) {
			say("--%s has no effect on a shard; give it to the merge that combines them", name)
		}
	}
	partial, err := pipeline.MergeShare(cmd.Context(), inputs, o)
	if err != nil {
		return err
	}
	defer partial.Close()
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	if err := partial.Save(ctx, m.output, replace); err != nil {
		return err
	}
	sayWarnings(partial.Warnings())
	say("wrote shard %s to %s; next: give shards 0 to %d to hpcimb merge", &m.shard, textfmt.Word(m.output),
		m.shard.Count-1)
	return nil
}
