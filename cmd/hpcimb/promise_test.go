package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "add new commands, flags and words to testdata/promised.golden")

// surface has a line for each command, each flag with its type and default, and each word that a flag takes.
func surface() (lines []string) {
	for _, cmd := range rootCommand().Commands() {
		lines = append(lines, cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			name := cmd.Name() + " --" + f.Name
			lines = append(lines, fmt.Sprintf("%s (%s, default %q)", name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, name+" is -"+f.Shorthand)
			}
			if c, ok := f.Value.(*choice); ok {
				for _, word := range c.words {
					lines = append(lines, name+" takes "+word)
				}
			}
		})
	}
	return lines
}

func TestTheCommandLineKeepsItsPromises(t *testing.T) {
	const golden = "testdata/promised.golden"
	text, err := os.ReadFile(golden)
	require.NoError(t, err)
	promised, now := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), surface()
	for _, line := range promised {
		assert.True(t, slices.Contains(now, line),
			"%q is gone or changed. Users' scripts rely on it, so that breaks the release's promise; "+
				"keep it beside its successor", line)
	}
	if *update { // it only adds
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, now...))))
		require.NoError(t, os.WriteFile(golden, []byte(strings.Join(all, "\n")+"\n"), 0o666))
		return
	}
	for _, line := range now {
		assert.True(t, slices.Contains(promised, line),
			"%q is new; if it is meant to last, record it with -update", line)
	}
}

func TestAFlagIsAlikeInEveryCommand(t *testing.T) {
	first := map[string]*pflag.Flag{}
	for _, cmd := range rootCommand().Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			other := cmp.Or(first[f.Name], f)
			first[f.Name] = other
			assert.Equal(t, other.Value.Type()+other.Shorthand, f.Value.Type()+f.Shorthand, "%s --%s",
				cmd.Name(), f.Name)
		})
	}
}
