package readkit

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine holds a folded stack of the greatest depth whose names average 4 KiB.
const MaxLine = 16 << 20

// Decode undoes a byte-order mark, and UTF-16 with or without one.
func Decode(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(4) // the error comes again with the first read
	var fallback transform.Transformer
	switch {
	case bytes.HasPrefix(start, []byte("\xef\xbb\xbf")):
		_, _ = buffered.Discard(3)
		return buffered
	case len(start) < 4:
		return buffered
	case start[0] == 0xff && start[1] == 0xfe, start[0] != 0 && start[1] == 0 && start[3] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	case start[0] == 0xfe && start[1] == 0xff, start[0] == 0 && start[1] != 0 && start[2] == 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	default:
		return buffered
	}
	return transform.NewReader(buffered, fallback)
}

// Lines decodes a text, and ends its lines at LF, CRLF or CR.
func Lines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(Decode(r))
	lines.Buffer(make([]byte, 64<<10), MaxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		searched := line
		if advance == 0 && len(data) > 0 {
			searched = data[:len(data)-1] // an LF may follow
		}
		if i := bytes.IndexByte(searched, '\r'); i >= 0 {
			return i + 1, data[:i], nil
		}
		return advance, line, err
	})
	return lines
}
