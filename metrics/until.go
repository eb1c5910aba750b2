package metrics

import (
	"context"

	"github.com/hpcimb/hpcimb/cct"
)

// Until returns data whose reads fail with the context's error once that is done,
// which ends any long work on it. The result is not [Stored].
func Until(ctx context.Context, data Data) Data { return until{data, ctx} }

type until struct {
	Data
	ctx context.Context
}

func (u until) Row(worker int) (Row, error) {
	if err := u.ctx.Err(); err != nil {
		return Row{}, err
	}
	return u.Data.Row(worker)
}

func (u until) Trace(worker, block int) ([]cct.Span, error) {
	if err := u.ctx.Err(); err != nil {
		return nil, err
	}
	return u.Data.Trace(worker, block)
}
