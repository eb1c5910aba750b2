package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Combine joins the files of one split, holding one file's tree at a time
// besides the whole, and calls step for each. A missing shard, or one whose label
// or tree is damaged, becomes a note or, if strict, an error. Damage to the values
// is an error when they are read.
func Combine(ctx context.Context, paths []string, strict bool, step func()) (*Shard, error) {
	c := &combination{strict: strict, pool: &pool{}, whole: &Shard{}}
	files, err := c.readLabels(paths)
	for i := 0; i < len(files) && err == nil; i++ {
		err = cmp.Or(c.add(files[i]), ctx.Err())
		step()
	}
	if err == nil {
		err = c.checkComplete()
	}
	c.whole.Warn(c.warnings...)
	c.whole.held = append(c.whole.held, c.pool)
	if err != nil {
		return nil, errors.Join(err, c.whole.Close())
	}
	return c.whole, nil
}

type combination struct {
	strict   bool
	pool     *pool
	whole    *Shard
	present  []int
	warnings []cct.Warning
}

// readLabels returns the files in the order of their shards. It finds those that
// do not belong together before any long work is done.
func (c *combination) readLabels(paths []string) ([]*file, error) {
	var files []*file
	for _, path := range slices.Sorted(slices.Values(paths)) {
		var f *file
		r, err := c.pool.add(path)
		if err == nil {
			f, err = readLabel(path, r, r.info.Size())
		}
		if err == nil {
			files = append(files, f)
		} else if err := c.skip(path, err); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(a.Index, b.Index) })
	for i := 1; i < len(files); i++ {
		a, b := files[i-1], files[i]
		if err := agree(&a.Shard, &b.Shard); err != nil {
			return nil, err
		}
		if a.Index == b.Index {
			return nil, fmt.Errorf("%s and %s are both shard %d/%d; give each shard once", a.Name, b.Name,
				a.Index, a.Count)
		}
	}
	return files, nil
}

func (c *combination) add(f *file) error {
	shard, err := f.open()
	if err != nil {
		return c.skip(f.Name, err)
	}
	c.present = append(c.present, f.Index)
	if len(c.present) == 1 {
		c.whole = shard
		return nil
	}
	return c.whole.absorb(shard)
}

func (c *combination) skip(path string, err error) error {
	const remedy = "make it again with `hpcimb merge --shard`"
	if errors.Is(err, memlimit.ErrExceeded) {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	if c.strict || errors.Is(err, errNewer) {
		return fmt.Errorf("cannot use %s: %w; %s", path, textfmt.Cause(err), remedy)
	}
	c.note(cct.Truncated, fmt.Sprintf("%s is left out, because %v; %s", path, textfmt.Cause(err), remedy))
	return nil
}

func (c *combination) note(code, message string) {
	c.warnings = append(c.warnings, cct.Warning{Code: code, Message: message})
}

func (c *combination) checkComplete() error {
	if len(c.present) == 0 {
		return fmt.Errorf("no partial result can be read: %s", c.warnings[0].Message)
	}
	count := c.whole.Count
	var missing []int
	for index := range count {
		if _, there := slices.BinarySearch(c.present, index); !there {
			missing = append(missing, index)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	fault := fmt.Sprintf("there is no partial result for %s (the %d shards are numbered 0 to %d)",
		textfmt.Numbers("shard", missing, 0), count, count-1)
	remedy := fmt.Sprintf("make what is missing, as in `hpcimb merge --shard %d/%d`, and merge again",
		missing[0], count)
	if c.strict {
		return fmt.Errorf("%s; %s", fault, remedy)
	}
	c.note(cct.MissingRanks,
		fmt.Sprintf("%s, so the figures describe the other shards' ranks alone; %s", fault, remedy))
	return nil
}
