package rules

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzRules(f *testing.F) {
	for _, seed := range []string{"waiting:team under=meet",
		"library mine module=libmine{so}\nwaiting:lock in=mine syscall=futex", "work under=(", "# nothing"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := New(File{Name: "site.rules", Text: text}); err != nil {
			require.ErrorContains(t, err, "site.rules")
		}
	})
}
