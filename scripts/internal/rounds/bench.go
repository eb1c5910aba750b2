package rounds

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Bench is a scratch folder, and the binary that is measured.
type Bench struct {
	Work   string
	Hpcimb string // "" until Run builds the checkout's
}

// Run runs the chosen parts in a new folder, which it then removes. The agent's cache is full by then.
func (b *Bench) Run(parts map[string]func() error, chosen []string) (err error) {
	for _, name := range chosen {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q; choose from %v", name, slices.Sorted(maps.Keys(parts)))
		}
	}
	b.Work, err = os.MkdirTemp("", "hpcimb-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.Work) }()
	if b.Hpcimb == "" {
		b.Hpcimb = b.Path("hpcimb")
		if _, err := Output("go", "build", "-o", b.Hpcimb, "./cmd/hpcimb"); err != nil {
			return err
		}
	}
	if _, err := Output(b.Hpcimb, "run", "--quiet", "-o", b.Path("first"), "--", "true"); err != nil {
		return err
	}
	for _, name := range chosen {
		if err := parts[name](); err != nil {
			return err
		}
	}
	return nil
}

// Path returns that of a scratch file.
func (b *Bench) Path(name string) string { return filepath.Join(b.Work, name) }

// Folder is where the commands of Measured write.
func (b *Bench) Folder() string { return b.Path("measurement") }

// Measured returns a command under `hpcimb run` with the flags.
func (b *Bench) Measured(command []string, flags ...string) []string {
	return slices.Concat([]string{b.Hpcimb, "run", "--quiet", "-o", b.Folder()}, flags, []string{"--"}, command)
}
