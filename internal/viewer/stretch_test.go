package viewer

import (
	"context"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACancelledAnalysisEndsAndCanStartAgain(t *testing.T) {
	v := example(t, true)
	first := v.stretches.start("0-1", func(ctx context.Context, a *analysis) (*scope, error) {
		<-ctx.Done()
		return v.analyse(ctx, a, v.whole.data, 0, 1e9)
	})
	_, err := v.ask(t.Context(), "cancel", url.Values{"range": {"0-1"}})
	require.NoError(t, err)
	<-first.finished
	assert.ErrorIs(t, first.err, context.Canceled)

	second := v.stretches.start("0-1", func(ctx context.Context, a *analysis) (*scope, error) {
		return v.analyse(ctx, a, v.whole.data, 0, 1e9)
	})
	<-second.finished
	assert.NoError(t, second.err)
}
