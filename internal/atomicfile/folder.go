package atomicfile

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

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Folder is one that is being filled. Its files stay open and have no name until all are written, so that even
// a kill leaves nothing. Where the system allows no such files, or no more, they wait in a folder beside the
// final one. That is not hidden, since it may be large and a kill does leave it.
type Folder struct {
	ctx        context.Context
	path, temp string
	unnamed    []unnamedFile
	staged     bool // temp exists
	out        *bufio.Writer
}

type unnamedFile struct {
	*os.File
	name func() error
}

// WriteFolder makes path hold the files that fill adds, which only their owner can read. The folder must be new
// or empty, and appears whole or not at all. Errors are as those of [Write].
func WriteFolder(ctx context.Context, path string, fill func(*Folder) error) error {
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
	const unique = 8 // letters
	temp := filepath.Join(filepath.Dir(target), "hpcimb-"+rand.Text()[:unique]+".incomplete")
	f := &Folder{ctx: ctx, path: path, temp: temp, out: bufio.NewWriterSize(nil, bufferSize)}
	defer f.discard()
	if err := fill(f); err != nil {
		return err
	}
	if err := cmp.Or(f.stage(), ctx.Err()); err != nil {
		return err
	}
	if exists {
		_ = os.Remove(target) // only if it is still empty; otherwise the rename fails
	}
	return f.explain(os.Rename(f.temp, target))
}

// Add writes one file.
func (f *Folder) Add(name string, fill func(*bufio.Writer)) error {
	if err := f.ctx.Err(); err != nil {
		return err
	}
	path := filepath.Join(f.temp, name)
	if !f.staged {
		if file, link := createUnnamed(filepath.Dir(f.temp), path, private); file != nil {
			f.unnamed = append(f.unnamed, unnamedFile{file, link})
			return f.explain(f.pour(file, fill))
		}
	}
	if err := f.stage(); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, private)
	if err != nil {
		return f.explain(err)
	}
	return f.explain(cmp.Or(f.pour(file, fill), file.Close()))
}

func (f *Folder) pour(file *os.File, fill func(*bufio.Writer)) error {
	f.out.Reset(file)
	fill(f.out)
	return f.out.Flush()
}

// stage makes the temporary folder, and gives the files that are written so far their names in it.
func (f *Folder) stage() error {
	if f.staged {
		return nil
	}
	if err := os.Mkdir(f.temp, 0o700); err != nil {
		return f.explain(err)
	}
	f.staged = true
	for ; len(f.unnamed) > 0; f.unnamed = f.unnamed[1:] {
		if err := cmp.Or(f.unnamed[0].name(), f.unnamed[0].Close()); err != nil {
			return f.explain(err)
		}
	}
	return nil
}

func (f *Folder) discard() {
	for _, file := range f.unnamed {
		_ = file.Close() // which removes it
	}
	if f.staged {
		_ = os.RemoveAll(f.temp) // already gone after the rename
	}
}

// explain keeps the temporary name out of an error.
func (f *Folder) explain(err error) error {
	if err == nil {
		return nil
	}
	remedy := "choose a new folder, where you can write and there is room"
	if errors.Is(err, fs.ErrNotExist) {
		remedy = "create the folder above it first"
	}
	return fmt.Errorf("cannot write %s: %w; %s", f.path, textfmt.Cause(err), remedy)
}
