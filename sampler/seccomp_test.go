package sampler

import (
	"io/fs"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The agent judges a program's seccomp filter by a list of its own system calls.
func TestSeccompListsEverySystemCall(t *testing.T) {
	list, err := agentSources.ReadFile("agent/core/limits/seccomp.c")
	require.NoError(t, err)
	onlyForTheProgram := regexp.MustCompile(`^SYS_(rt_sigpending|rt_sigtimedwait|mlockall)$`)
	call := regexp.MustCompile(`SYS\((SYS_\w+)`)
	calls := 0
	require.NoError(t, fs.WalkDir(agentSources, ".", func(path string, _ fs.DirEntry, err error) error {
		text, _ := agentSources.ReadFile(path)
		for _, match := range call.FindAllSubmatch(text, -1) {
			calls++
			if !onlyForTheProgram.Match(match[1]) {
				assert.Regexp(t, `\b`+string(match[1])+`[,}]`, string(list), path)
			}
		}
		return err
	}))
	assert.Greater(t, calls, 50)
}
