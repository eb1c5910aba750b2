package gosampler

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/gosymtab"
)

// module is a file with code.
type module struct {
	path    string
	buildID []byte
	codeSum uint32
	code    []elf.ProgHeader
	build   *buildinfo.BuildInfo // nil unless it is a Go program, and no part of the Go toolchain
	table   *gosymtab.Table      // only for functions and frame sizes: the file is closed
	setting uint64               // see findSetting
	names   map[uint64]string
	number  uint64 // in the output, once it is sampled
}

// fileID tells a file from another that was built at the same path.
type fileID struct {
	path           string
	size, modified int64
}

// temporary matches the programs that `go run` and `go test` remove afterwards.
var temporary = regexp.MustCompile(`/go-build\d+/b\d+/`)

// open returns the binary at a path, or nil if it cannot be read.
func (r *recorder) open(path string) *module {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	id := fileID{path, info.Size(), info.ModTime().UnixNano()}
	b, ok := r.binaries[id]
	if !ok {
		b = readModule(file, info.Size())
		r.binaries[id] = b
		if b != nil && b.build != nil && temporary.MatchString(path) {
			r.keep(b, file)
		}
	}
	return b
}

// keep copies a binary into the measurement. If that fails, the merge says that it is missing.
func (r *recorder) keep(b *module, file *os.File) {
	path := filepath.Join(r.Folder, "binaries", fmt.Sprintf("%x%x", b.buildID, b.codeSum), filepath.Base(b.path))
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	if atomicfile.Write(path, true, func(w io.Writer) error { _, err := io.Copy(w, file); return err }) == nil {
		b.path = path
	}
}

func readModule(file *os.File, size int64) *module {
	f, err := elf.NewFile(file)
	if err != nil {
		return nil
	}
	b := &module{path: file.Name(), buildID: buildID(f), names: map[uint64]string{}}
	if gosymtab.IsGo(f) {
		b.build, err = buildinfo.Read(file)
		if err != nil {
			b.build = &buildinfo.BuildInfo{}
		}
		if strings.HasPrefix(b.build.Path, "cmd/") {
			b.build = nil
		} else {
			b.table = gosymtab.Load(f, size)
			b.setting = findSetting(f, b.table)
		}
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			b.code = append(b.code, p.ProgHeader)
			if b.buildID == nil {
				_, _ = io.Copy(sum, p.Open()) // a wrong sum only makes the merge distrust the file
			}
		}
	}
	b.codeSum = sum.Sum32()
	return b
}

// buildID returns the GNU build id, if the loader can see one: the merge goes by program headers.
func buildID(f *elf.File) []byte {
	const headerSize, longest = 16, 256
	s := f.Section(".note.gnu.build-id")
	for _, p := range f.Progs {
		if s != nil && p.Type == elf.PT_NOTE && s.Offset-p.Off < p.Filesz && s.Size > headerSize && s.Size < longest {
			if note, err := s.Data(); err == nil && len(note) > headerSize {
				return note[headerSize:min(headerSize+int(f.ByteOrder.Uint32(note[4:])), len(note))]
			}
		}
	}
	return nil
}
