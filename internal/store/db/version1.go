package db

// Version 1 kept some facts in words alone. They are recovered here, and those of the tree in package codec.

import (
	"path"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
)

// upgradeReport makes the frames of paths from their names.
func upgradeReport(report *blame.Report) {
	report.EachPath(func(names []string, frames *cct.Path) { *frames = cct.ParsePath(names) })
}

// upgradeRun finds the unreadable binaries in the warnings that name them.
func upgradeRun(run *cct.Run, tree *cct.Tree) {
	modules := map[string]bool{}
	for _, f := range tree.Frames() {
		modules[f.Module] = true
	}
	for module := range modules {
		if module != "" && slices.ContainsFunc(run.Warnings, func(w cct.Warning) bool {
			return strings.HasSuffix(w.Code, "_binary") && strings.Contains(w.Message, path.Base(module))
		}) {
			run.Unreadable = append(run.Unreadable, module)
		}
	}
	slices.Sort(run.Unreadable)
}
