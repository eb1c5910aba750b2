package merge

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/rules"
)

func FuzzLabel(f *testing.F) {
	f.Add((&Label{Count: 2, Rules: []rules.File{{Name: "a", Text: "b"}}, notes: []note{{Subject: "c"}}}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if label, ok := decodeLabel(data); ok {
			again, _ := decodeLabel(label.encode())
			require.Equal(t, label, again)
		}
	})
}
