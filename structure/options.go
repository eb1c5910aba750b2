package structure

import (
	"path"
	"path/filepath"
	"strings"
)

// Options configures a [Resolver]. The zero value is the default.
type Options struct {
	// DebugDirs are searched for separate debug files before the system's folder.
	DebugDirs []string
	// PathMap finds binaries and debug files that have moved. Frames and
	// positions keep the paths of the run and of the compilation.
	PathMap []PathMapping
	// CacheDir keeps the structure of sampled functions between runs. It is
	// created when needed; "" means no cache.
	CacheDir string
}

// PathMapping says that what was at or below Old is now at or below New.
type PathMapping struct{ Old, New string }

// MapPath applies the first mapping whose Old is made of whole leading
// components of name. Without one it returns name.
func (o Options) MapPath(name string) string {
	if name == "" {
		return name
	}
	clean := path.Clean(name)
	for _, m := range o.PathMap {
		old := path.Clean(m.Old)
		rest, ok := strings.CutPrefix(clean, old)
		if ok && (rest == "" || rest[0] == '/' || old == "/") {
			return filepath.Join(m.New, rest)
		}
	}
	return name
}
