package codec

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFieldsRoundTrip(t *testing.T) {
	numbers := []uint64{0, 127, 128, 16383, 16384, 1 << 35, math.MaxUint64}
	for _, first := range numbers {
		for _, second := range numbers {
			f := NewFields(Append(nil, first, "text", second))
			assert.Equal(t, []any{first, "text", second, false, false},
				[]any{f.Number(), f.Text(), f.Number(), f.More(), f.Bad()})
		}
	}
}

func TestAMalformedFieldSpoilsTheRest(t *testing.T) {
	for name, read := range map[string]func() Fields{
		"no number":  func() Fields { f := NewFields(nil); f.Number(); return f },
		"cut number": func() Fields { f := NewFields([]byte{0x80, 0x80}); f.Number(); return f },
		"beyond 64 bit": func() Fields {
			f := NewFields(append(slices.Repeat([]byte{0xff}, 10), 1, 1))
			f.Number()
			return f
		},
		"cut string": func() Fields { f := NewFields([]byte{3, 'a', 'b'}); f.Bytes(); return f },
		"too large":  func() Fields { f := NewFields([]byte{5, 1}); f.Below(5); return f },
	} {
		f := read()
		assert.True(t, f.Bad(), name)
		assert.False(t, f.More(), name)
		assert.Zero(t, f.Number(), name)
	}
}
