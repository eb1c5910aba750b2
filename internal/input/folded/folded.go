// Package folded reads folded stacks, the input of flame graphs: on each line
// a stack from the outermost frame inwards, joined by semicolons, and a count.
// Each file is one worker.
package folded

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/input/unzip"
)

// Format is the entry for folded stacks. Without a semicolon they look like
// many other texts, so such a file counts only where nothing else does.
var Format = readkit.Format{
	Name:      "folded stacks",
	IsFile:    func(head []byte) bool { sound, nested := sniff(head); return sound && nested },
	MayBeFile: func(head []byte) bool { sound, _ := sniff(head); return sound },
	Many:      true,
	Open:      open,
}

// sniff reports whether at least half the lines are stacks, and whether one has several frames.
func sniff(head []byte) (sound, nested bool) {
	text, _ := io.ReadAll(readkit.Decode(bytes.NewReader(head))) // a character may be cut in two
	if bytes.IndexByte(text, 0) >= 0 {
		return false, false
	}
	if len(head) == readkit.HeadSize {
		end := bytes.LastIndexAny(text, "\r\n")
		if end < 0 { // one long stack
			return !bytes.ContainsAny(text[:1], "<{"), bytes.IndexByte(text, ';') > 0
		}
		text = text[:end]
	}
	var good, bad int
	for lines := readkit.Lines(bytes.NewReader(text)); lines.Scan(); {
		switch stack, _, err := split(lines.Bytes()); {
		case err == nil:
			good, nested = good+1, nested || bytes.IndexByte(stack, ';') > 0
		case !errors.Is(err, errBlank):
			bad++
		}
	}
	return good > 0 && good >= bad, nested
}

var errBlank = errors.New("is blank or a comment")

// split parts a line into its stack, which may be empty, and its count.
func split(line []byte) (stack []byte, count float64, err error) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))) // files that were joined have marks within
	if len(line) == 0 || line[0] == '#' || string(line) == "\x1a" {
		return nil, 0, errBlank
	}
	at := bytes.LastIndexAny(line, " \t\u00a0") // a line with no stack counts for the root
	stack, word := bytes.TrimSpace(line[:max(at, 0)]), bytes.TrimSpace(line[max(at, 0):])
	count, err = strconv.ParseFloat(string(word), 64)
	if err != nil || count < 0 || math.IsInf(count, 0) || math.IsNaN(count) || bytes.IndexByte(stack, 0) >= 0 {
		return nil, 0, errors.New("is no stack followed by a count")
	}
	return stack, count, nil
}

func open(r readkit.Request) (*readkit.Contents, error) {
	workers, warnings, err := readkit.Workers(r.Paths, r.RankPattern)
	if err != nil {
		return nil, err
	}
	period, assumed := r.Period()
	parts := make([]readkit.Part, len(r.Paths))
	for i, path := range r.Paths {
		parts[i] = readkit.Part{Path: path, Rank: workers[i].Rank, Load: func() (*cct.Profile, error) {
			file, err := unzip.Open(path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return read(file, workers[i], period)
		}}
	}
	order := readkit.NoOrder("folded stacks")
	order.Message = "time that the profiler did not sample, such as time asleep, is not seen; and " + order.Message
	return &readkit.Contents{Sources: readkit.Sources(parts), Warnings: append(warnings, assumed, order)}, nil
}

// read fails on any bad line: part of a worker's stacks would make it look lightly loaded.
func read(file io.Reader, w readkit.Worker, period float64) (*cct.Profile, error) {
	s := &stacks{Builder: readkit.NewBuilder(w.Rank, time.Duration(math.Round(period))),
		frames: map[string]readkit.FrameID{}}
	var numbers columns
	lines := readkit.Lines(file)
	for number := 1; s.Err() == nil && lines.Scan(); number++ {
		stack, count, err := split(lines.Bytes())
		if errors.Is(err, errBlank) {
			continue
		}
		if err != nil && lines.Err() == nil {
			return nil, fmt.Errorf("line %d %w", number, err)
		}
		numbers.note(stack)
		s.add(stack, count)
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, readkit.FatalError("it has a line longer than the limit of %d MiB; record it with a limit on depth",
			readkit.MaxLine>>20)
	} else if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.Err(), numbers.check()); err != nil {
		return nil, err
	}
	for node, count := range s.counts {
		if count > 0 {
			nanoseconds := readkit.Cost(count * period)
			s.Thread(w.Thread).Add(cct.ContextID(node), nanoseconds, nanoseconds, readkit.Cost(count))
		}
	}
	p, err := s.Finish()
	if err == nil {
		p.Program = "folded stacks"
	}
	return p, err
}

// stacks adds up the lines of each stack, since some profilers write one for every sample.
type stacks struct {
	*readkit.Builder
	frames map[string]readkit.FrameID
	counts []float64 // by node
}

func (s *stacks) add(stack []byte, count float64) {
	if count == 0 {
		return
	}
	var node cct.ContextID
	for name := range bytes.SplitSeq(stack, []byte(";")) {
		name = bytes.TrimSpace(name)
		if len(name) == 0 || s.Err() != nil {
			continue
		}
		id, known := s.frames[string(name)]
		if !known {
			id = s.Frame(readkit.Function(string(bytes.ToValidUTF8(name, []byte("\ufffd")))))
			s.frames[string(name)] = id
		}
		node = s.Child(node, id)
	}
	s.counts = append(s.counts, make([]float64, max(int(node)+1-len(s.counts), 0))...)
	s.counts[node] += count
}
