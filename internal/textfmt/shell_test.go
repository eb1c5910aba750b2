package textfmt

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWord(t *testing.T) {
	for s, want := range map[string]string{
		"runs/lmp-2.hpcimb": "runs/lmp-2.hpcimb",
		"":                  "''",
		"my run":            "'my run'",
		"$HOME/*":           "'$HOME/*'",
		"~":                 "'~'",
		"it's":              `'it'\''s'`,
		"-o":                "./-o",
		"line\n":            `'line\n'`,
	} {
		assert.Equal(t, want, Word(s))
	}
}
