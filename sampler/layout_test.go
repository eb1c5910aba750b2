package sampler

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// docs/architecture.md has the same order.
func TestAgentFoldersIncludeOnlyThoseBelow(t *testing.T) {
	lower := []string{"arch", "base", "wrap", "unwind", "core"}
	besides := map[string][]string{"openmp": {"regions"}, "header": {"regions", "values"}}
	include := regexp.MustCompile(`#include "(\w+)/`)
	checked := 0
	for _, path := range agentFiles() {
		folder, _, _ := strings.Cut(path, "/")
		allowed := slices.Concat(lower, besides[folder], []string{folder})
		if layer := slices.Index(lower, folder); layer >= 0 {
			allowed = lower[:layer+1]
		}
		text, err := agentSources.ReadFile("agent/" + path)
		require.NoError(t, err)
		for _, match := range include.FindAllSubmatch(text, -1) {
			assert.Contains(t, allowed, string(match[1]), path)
			checked++
		}
	}
	assert.Greater(t, checked, 100)
}
