package export

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpcimb/hpcimb/internal/human"
)

// folder is filled under a hidden name, beside the place where it is to appear.
type folder struct {
	ctx        context.Context
	path, temp string
	out        *bufio.Writer
}

func writeFolder(ctx context.Context, path string, fill func(*folder) error) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	target = filepath.Clean(target)
	_, err := os.Lstat(target)
	exists := err == nil
	if entries, err := os.ReadDir(target); exists && (err != nil || len(entries) > 0 || target == ".") {
		return fmt.Errorf("%s exists, and is not overwritten; name a new folder with -o", path)
	}
	f := &folder{ctx, path, filepath.Join(filepath.Dir(target), ".hpcimb-"+rand.Text()+".tmp"), bufio.NewWriterSize(nil, 256<<10)}
	if err := os.Mkdir(f.temp, 0o777); err != nil {
		return f.explain(err)
	}
	defer func() { _ = os.RemoveAll(f.temp) }() // already gone after the rename
	if err := fill(f); err != nil {
		return err
	}
	if exists {
		_ = os.Remove(target) // only if it is still empty; otherwise the rename fails
	}
	return f.explain(os.Rename(f.temp, target))
}

// add writes one file.
func (f *folder) add(name string, fill func(*bufio.Writer)) error {
	if err := f.ctx.Err(); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(f.temp, name))
	if err != nil {
		return f.explain(err)
	}
	f.out.Reset(file)
	fill(f.out)
	return f.explain(cmp.Or(f.out.Flush(), file.Close()))
}

// explain keeps the hidden name out of an error.
func (f *folder) explain(err error) error {
	if err == nil {
		return nil
	}
	remedy := "choose a new folder, where you can write and there is room"
	if errors.Is(err, fs.ErrNotExist) {
		remedy = "create the folder above it first"
	}
	return fmt.Errorf("cannot write %s: %w; %s", f.path, human.Cause(err), remedy)
}
