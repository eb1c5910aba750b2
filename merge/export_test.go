package merge

import "context"

// Spilling merges with room in memory for only so many bytes.
func Spilling(ctx context.Context, sources []Source, o Options, limit int) (*Result, error) {
	return mergeWith(ctx, sources, o, &scratch{folder: o.Scratch, limit: limit})
}
