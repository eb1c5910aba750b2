package merge

import "context"

// Spilling merges with room in memory for only so many bytes.
func Spilling(ctx context.Context, sources []Source, o Options, limit int) (*Result, error) {
	part, err := gather(ctx, sources, o, &scratch{folder: o.Scratch, limit: limit})
	if err != nil {
		return nil, err
	}
	return part.Finish(o)
}
