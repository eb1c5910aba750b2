package perfscript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

var (
	// An event starts with the command, which may hold anything, [pid/]tid, [cpu], flags and the time.
	// A sample goes on with its period and its event's name.
	eventLine = regexp.MustCompile(
		`^(?:(.*?)\s+)??(?:(-?\d{1,9})/)?(-?\d{1,9})\s+(\[-?\d+\]\s+)?(?:[A-Za-z]{1,3}\s+)?(\d{1,10}\.\d{1,9}):` +
			`(?:\s+(\d{1,15}))?(?:\s+(PERF_RECORD_.*)|\s+(\S+):(?:\s.*)?)?$`)
	wholeFrame = regexp.MustCompile(`^[0-9a-f]{1,16} .+ \((?:[/\[].*|inlined)\)$`)
	hostLine   = regexp.MustCompile(`(?m)^# hostname : (\S+)`)
	timeLines  = regexp.MustCompile(`# time of first sample : ([\d.]+)\s+# time of last sample : ([\d.]+)`)
	lostLine   = regexp.MustCompile(`^PERF_RECORD_LOST.* lost (\d{1,15})`)
)

// recording is one file.
type recording struct {
	stacks  *stacks
	threads []*thread // in the order of their appearance
	events  []string
	host    string
	// Whether the events have these columns, and whether context switches are among them.
	hasPID, hasCPU, hasSwitches bool
	lost                        int64
	withoutLines                []string
	clock
}

type thread struct {
	pid, tid int // the pid is 0 if the file has none
	command  string
	samples  []sample
	switches []contextSwitch
}

type sample struct {
	time   cct.Time
	period int64 // in the event's unit, or 0 if the file has none
	stack  cct.ContextID
	event  int32
}

type contextSwitch struct {
	time           cct.Time
	out, preempted bool
}

type parser struct {
	*recording
	byID     map[int]*thread
	eventIDs map[string]int32
	open     *thread // whose last sample the frames belong to, or nil
	inEvent  bool
	frames   []printedFrame
	last     cct.Time // of any sample
	promised cct.Time // the header's time of the last sample
	stacked  bool     // some sample had a stack
}

// parse fails on any bad line after the first event: part of a thread's samples would make it look lightly loaded.
func parse(file io.Reader, rate float64) (*recording, error) {
	p := &parser{recording: &recording{stacks: newStacks()}, byID: map[int]*thread{}, eventIDs: map[string]int32{}}
	lines := readkit.Lines(file)
	for number := 1; lines.Scan(); number++ {
		if !p.line(lines.Bytes()) && len(p.threads) > 0 && lines.Err() == nil {
			return nil, fmt.Errorf("line %d is cut short, or is neither an event nor a frame; print it again with `%s`",
				number, scriptCommand)
		}
		if len(p.frames) > cct.MaxDepth {
			return nil, readkit.ErrTooDeep
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, readkit.FatalError("it has a line longer than any that perf prints; print it again with `%s`",
			scriptCommand)
	} else if err != nil {
		return nil, err
	}
	if err := p.finish(); err != nil {
		return nil, err
	}
	// All idle processors are thread 0, and so is any thread that has exited, which perf prints as -1.
	p.threads = slices.DeleteFunc(p.threads, func(t *thread) bool { return t.tid == 0 })
	p.withoutLines = withoutLines(p.stacks.Frames())
	return p.recording, p.setClock(rate)
}

func (p *parser) finish() error {
	// A blank line ends each stack, but editors drop the last. Then the stack must end where another did.
	cut := p.open != nil && p.stacked && (len(p.frames) == 0 || !p.stacks.endsWell(p.frames))
	p.closeSample()
	switch {
	case len(p.events) == 0:
		return fmt.Errorf("it holds no samples with a thread and a time; record with `%s`, and print with `%s`",
			recordCommand, scriptCommand)
	case !p.stacked:
		return readkit.FatalError("its samples have no call stacks; record with `%s`, and print with `%s`",
			recordCommand, scriptCommand)
	case cut:
		return fmt.Errorf("it is cut short within a stack; print it again with `%s`", scriptCommand)
	case p.promised-p.last > 1000 && !p.hasCPU:
		// the header has microseconds; a whole host's samples are often filtered
		return errors.New("it ends before the last sample that its header names; print it again, " +
			"and leave out --header if you filter the samples")
	}
	return nil
}

// line reports whether it understood a line.
func (p *parser) line(raw []byte) bool {
	line := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
	if len(line) == 0 || string(line) == "\x1a" {
		indent := bytes.HasPrefix(raw, []byte("\t")) // of a frame that was cut off
		if !indent && (len(p.frames) > 0 || p.stacked) {
			p.closeSample()
		}
		return true
	}
	indented := raw[0] == '\t' || raw[0] == ' '
	if f, known := p.stacks.lines[string(line)]; known && p.inEvent {
		p.frames = append(p.frames, f)
		return true
	}
	if raw[0] != '\t' && bytes.IndexByte(line, ':') >= 0 {
		if m := eventLine.FindSubmatch(line); m != nil {
			p.event(m)
			return true
		}
	}
	if p.inEvent {
		if f, ok := p.stacks.read(line); ok {
			p.frames = append(p.frames, f)
			return true
		}
	}
	if last := len(p.frames) - 1; indented && last >= 0 {
		return p.frames[last].annotate(string(line))
	}
	if line[0] == '#' {
		p.comment(line)
	}
	return line[0] == '#' || indented && p.inEvent // the source line of a sample without a stack
}

func (p *parser) comment(line []byte) {
	if m := hostLine.FindSubmatch(line); m != nil {
		p.host = string(m[1])
	} else if text, ok := bytes.CutPrefix(line, []byte("# time of last sample :")); ok {
		p.promised = parseTime(string(bytes.TrimSpace(text)))
	}
}

func parseTime(text string) cct.Time {
	const limit = 4e9 // seconds; nanoseconds beyond twice that overflow
	whole, fraction, _ := strings.Cut(text, ".")
	return cct.Time(min(number(whole), limit)*1e9 + number((fraction + "000000000")[:9]))
}

// number is 0 for a column that is absent.
func number[T string | []byte](digits T) int64 {
	n, _ := strconv.ParseInt(string(digits), 10, 64)
	return max(n, 0)
}

func (p *parser) event(m [][]byte) {
	p.closeSample()
	command, pid, tid, at, record := m[1], int(number(m[2])), int(number(m[3])), parseTime(string(m[5])), string(m[7])
	t := p.byID[tid]
	if t == nil {
		t = &thread{pid: pid, tid: tid}
		p.byID[tid], p.threads = t, append(p.threads, t)
	}
	p.hasPID, p.hasCPU, p.inEvent = p.hasPID || m[2] != nil, p.hasCPU || m[4] != nil, true
	if record != "" {
		p.sideband(t, at, record)
		return
	}
	id, known := p.eventIDs[string(m[8])]
	if !known {
		id = int32(len(p.events))
		p.eventIDs[string(m[8])], p.events = id, append(p.events, strings.ToValidUTF8(string(m[8]), "\ufffd"))
	}
	if t.command != string(command) {
		t.command = string(command)
	}
	t.samples, p.open, p.last = append(t.samples, sample{time: at, period: number(m[6]), event: id}), t, max(p.last, at)
}

func (p *parser) sideband(t *thread, at cct.Time, record string) {
	if strings.HasPrefix(record, "PERF_RECORD_SWITCH") {
		p.hasSwitches = true
		t.switches = append(t.switches,
			contextSwitch{at, strings.Contains(record, " OUT"), strings.Contains(record, " preempt")})
	} else if m := lostLine.FindStringSubmatch(record); m != nil {
		p.lost = min(p.lost+number(m[1]), readkit.MaxCost)
	}
}

func (p *parser) closeSample() {
	if p.open != nil {
		p.open.samples[len(p.open.samples)-1].stack = p.stacks.add(p.frames)
		p.stacked = p.stacked || len(p.frames) > 0
	}
	p.open, p.inEvent, p.frames = nil, false, p.frames[:0]
}
