package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// call finds hpcimb's arguments in a line for a shell, also behind a launcher or within CC='...'.
var call = regexp.MustCompile(`(?:^| )hpcimb ([^|>]*)|='hpcimb ([^']*)'`)

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	for _, cmd := range append(rootCommand().Commands(), rootCommand()) {
		own := !cmd.HasParent()
		for line := range strings.SplitSeq(cmd.Example, "\n") {
			match := call.FindStringSubmatch(line)
			require.NotNil(t, match, "%s has the example %q", cmd.Name(), line)
			found, args, err := rootCommand().Find(strings.Fields(strings.ReplaceAll(match[1]+match[2], "'", "")))
			require.NoError(t, err, line)
			require.NoError(t, found.ParseFlags(args), line)
			require.NoError(t, found.ValidateArgs(found.Flags().Args()), line)
			require.NoError(t, found.ValidateFlagGroups(), line)
			own = own || found.Name() == cmd.Name()
		}
		assert.True(t, own, "%s has no example of itself", cmd.Name())
	}
}

func TestManualPagesSayWhatTheHelpSays(t *testing.T) {
	testenv.Need(t, "man")
	t.Setenv("LC_ALL", "C")
	t.Setenv("MANWIDTH", "200")
	folder := t.TempDir()
	require.Zero(t, execute([]string{"man", "-o", folder}))
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, cmd := range append(rootCommand().Commands(), rootCommand()) {
		if cmd.Name() == "help" {
			continue
		}
		file := filepath.Join(folder, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1")
		text, err := exec.Command("man", "--warnings", "-l", file).CombinedOutput()
		require.NoError(t, err, "%s", text)
		page := flat(string(text))
		assert.NotContains(t, page, "troff:")
		assert.Contains(t, page, flat(cmd.Long))
		assert.Contains(t, page, flat(cmd.Example))
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			_, purpose := pflag.UnquoteUsage(f)
			assert.Contains(t, page, "--"+f.Name)
			assert.Contains(t, page, flat(purpose))
		})
	}
}
