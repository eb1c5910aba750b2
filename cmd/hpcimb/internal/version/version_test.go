package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOrigin(t *testing.T) {
	const unfilled = "$"
	built := func(version, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}}}
	}
	for name, c := range map[string]struct {
		stamped, exported string
		build             *debug.BuildInfo
		commit            string
		modified          *bool
	}{
		"a clone":                   {"", unfilled, built("v0.1.0", "false"), "abc", new(false)},
		"an edited clone":           {"", unfilled, built("v0.1.0+dirty", "true"), "abc", new(true)},
		"an archive":                {"def:false", unfilled, nil, "def", new(false)},
		"an exported tree":          {"", "def", built("(devel)", "true"), "def", nil},
		"a copy":                    {"", unfilled, &debug.BuildInfo{}, "", nil},
		"a copy in another project": {"", unfilled, built("(devel)", "false"), "", nil},
	} {
		commit, modified := origin(c.stamped, c.exported, c.build)
		assert.Equal(t, c.commit, commit, name)
		assert.Equal(t, c.modified, modified, name)
	}
}
