package codec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

func TestOnlyVersion1GoesByTheSpellingOfAName(t *testing.T) {
	frames := []cct.Frame{cct.UnnamedFunction("/lib/a.so", 16), {Kind: cct.Region, Name: "offset+0x10"}}
	again, err := codec.Frames(codec.AppendFrames(nil, frames))
	require.NoError(t, err)
	assert.Equal(t, frames, again)

	// A kind and two lines, then five strings: 0 defines one, and n repeats the n-th.
	old, err := codec.Frames(codec.Append(nil, 1, 0, 0, 0, "a.so+0x10", 0, "", 0, "/lib/a.so", 2, 2))
	require.NoError(t, err)
	assert.Equal(t, frames[:1], old)
}
