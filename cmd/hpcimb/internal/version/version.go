// Package version says which hpcimb this is, and which versions of the formats it writes.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cmd/hpcimb/internal/mpimerge"
	"github.com/hpcimb/hpcimb/internal/store/db"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/internal/tune"
	"github.com/hpcimb/hpcimb/merge"
)

// Release is the version of this source tree. scripts/release.sh reads it here.
const Release = "0.1.0"

// archived is the commit, once `git archive` has filled it in: such a tree has no .git to ask.
const archived = "$Format:%H$"

// stamp is set through the linker by scripts/release.sh: the commit, a colon, and whether the tree was modified.
var stamp string

// Info describes a build.
type Info struct {
	Schema   int     `json:"schema"` // of all the JSON that commands print
	Version  string  `json:"version"`
	Commit   string  `json:"commit"`   // "" if unknown
	Modified *bool   `json:"modified"` // whether the tree differed from the commit; nil if unknown
	Go       string  `json:"go"`
	Platform string  `json:"platform"`
	Measures bool    `json:"measures"` // if not, it only analyses
	MPI      bool    `json:"mpi"`      // whether merge can share its work among ranks
	Formats  Formats `json:"formats"`
}

// Formats holds the version of each file format.
type Formats struct {
	Measurement int `json:"measurement"`
	Database    int `json:"database"`
	Partial     int `json:"partial"`
	Tuning      int `json:"tuning"`
}

// Current describes the running program.
func Current() Info {
	i := Info{Schema: blame.Schema, Version: Release, Go: runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, MPI: mpimerge.Built,
		Formats: Formats{measurement.Version, db.Version, merge.Version, tune.Schema}}
	i.Measures = i.Platform == "linux/amd64"
	build, _ := debug.ReadBuildInfo()
	i.Commit, i.Modified = origin(stamp, archived, build)
	return i
}

func origin(stamped, exported string, build *debug.BuildInfo) (commit string, modified *bool) {
	if commit, state, ok := strings.Cut(stamped, ":"); ok {
		return commit, new(state == "true")
	}
	if !strings.HasPrefix(exported, "$") {
		return exported, nil
	}
	// Go also stamps the commit of another project's repository in which a copy of
	// this tree lies, but it derives a module version only from the module's own.
	if build == nil || build.Main.Version == "(devel)" {
		return "", nil
	}
	for _, s := range build.Settings {
		switch s.Key {
		case "vcs.revision":
			commit = s.Value
		case "vcs.modified":
			modified = new(s.Value == "true")
		}
	}
	return commit, modified
}

// String returns the lines that `hpcimb version` prints.
func (i Info) String() string {
	commit, use, merges := cmp.Or(i.Commit, "unknown (built without git's records)"), "analyses only", "without"
	if i.Modified != nil && *i.Modified {
		commit += " (modified)"
	}
	if i.Measures {
		use = "measures and analyses"
	}
	if i.MPI {
		merges = "with"
	}
	return fmt.Sprintf("hpcimb %s\ncommit   %s\nbuilt    by %s, %s MPI for merging\nplatform %s: %s\n"+
		"formats  measurement %d, database %d, partial result %d, tuning file %d, JSON schema %d\n",
		i.Version, commit, i.Go, merges, i.Platform, use, i.Formats.Measurement, i.Formats.Database, i.Formats.Partial,
		i.Formats.Tuning, i.Schema)
}
