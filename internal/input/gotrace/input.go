package gotrace

import (
	"bufio"
	"io"
	"regexp"

	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

// oldFormat is that of Go 1.21 and before, of which the library holds all events at once.
var oldFormat = regexp.MustCompile(`^go 1\.(1?\d|2[01]) `)

// oldExpansion is the bytes of memory for each byte of such a trace: an event takes 64, and at least 2 in the file.
const oldExpansion = 32

// input is a trace on its way into the library, which does not wrap all errors of reading.
type input struct {
	file  *bufio.Reader
	old   bool
	read  int
	fatal error
}

func newInput(file io.Reader) *input {
	in := &input{file: bufio.NewReader(file)}
	head, _ := in.file.Peek(len("go 1.21 ")) // the error comes again with the first read
	in.old = oldFormat.Match(head)
	return in
}

func (in *input) Read(p []byte) (int, error) {
	n, err := in.file.Read(p)
	in.read += n
	if in.old && err == nil {
		err = memlimit.Reserve(in.read, oldExpansion)
	}
	if readkit.IsFatal(err) {
		in.fatal = err
	}
	return n, err
}
