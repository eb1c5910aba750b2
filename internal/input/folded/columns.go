package folded

import (
	"bytes"

	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// columns tells a second column of counts from names that end in a number, such as "level 2". A column is
// on every line, and a file with two lists each stack once. A name keeps its number where it is a caller.
type columns struct {
	named   bool              // some line has shown that there is no second column
	numbers map[string]string // what follows each stack, if the last number but one is a count
	ends    map[string]bool   // the last frames of stacks, with their numbers
	callers map[string]bool   // the other frames that end in a number
}

// note takes a line without its last count.
func (c *columns) note(stack []byte) {
	if c.named {
		return
	}
	cut := bytes.LastIndexByte(stack, ';')
	last := bytes.TrimSpace(stack[cut+1:])
	bare, _, _ := split(stack)
	number, listed := c.numbers[string(bare)]
	if !endsInCount(last, cut < 0) || listed && number != string(stack[len(bare):]) {
		*c = columns{named: true}
		return
	}
	if c.numbers == nil {
		c.numbers, c.ends, c.callers = map[string]string{}, map[string]bool{}, map[string]bool{}
	}
	c.numbers[string(bare)], c.ends[string(last)] = string(stack[len(bare):]), true
	for name := range bytes.SplitSeq(stack[:max(cut, 0)], []byte(";")) {
		name = bytes.TrimSpace(name)
		if endsInCount(name, false) {
			c.callers[string(name)] = true
		}
	}
}

// endsInCount reports whether a frame is a name and a number. Alone on its line, the number may be the root's.
func endsInCount(frame []byte, alone bool) bool {
	name, _, err := split(frame)
	return err == nil && (len(name) > 0 || alone)
}

// check refuses a file of two columns. Nothing in it says which of them is the run to analyse.
func (c *columns) check() error {
	if len(c.numbers) == 0 {
		return nil
	}
	for name := range c.callers {
		if c.ends[name] {
			return nil
		}
	}
	return readkit.FatalError("every line ends in two numbers, as in a difference of two profiles; give the profiles " +
		"themselves, to `hpcimb diff` to compare them, or if the first number is part of a name, add a `;` after it")
}
