package cct

import (
	"path"
	"slices"
	"strings"
	"time"
)

// Command is what tells a process from others in a build, a script or a workflow.
type Command struct {
	Program string // the path of its binary
	// Arguments are those that name files, and small numbers. They may be any bytes.
	Arguments []string
}

// Limits on what the name of a command shows.
const (
	namedArguments = 3
	longestWord    = 60
)

// Frame returns the frame under which a command's code stands. Its symbol has all the arguments. Its name has the first
// few, without their folders; absolute paths, which tend to be the system's own, only if there are no others.
func (c *Command) Frame() Frame {
	shown := slices.Clone(c.Arguments)
	if slices.ContainsFunc(shown, func(word string) bool { return !path.IsAbs(word) }) && len(shown) > namedArguments {
		shown = slices.DeleteFunc(shown, path.IsAbs)
	}
	words := []string{lastWord(c.Program)}
	for _, argument := range shown {
		if word := lastWord(argument); !slices.Contains(words[1:], word) {
			words = append(words, word)
		}
	}
	if len(words) > 1+namedArguments {
		words = append(words[:1+namedArguments], "...")
	}
	whole := strings.Join(append([]string{c.Program}, c.Arguments...), " ")
	return Frame{Kind: Job, Name: strings.Join(words, " "), Symbol: validText(whole, MaxName/4)}
}

func lastWord(name string) string { return validText(path.Base(name), longestWord) }

func validText(text string, most int) string {
	return strings.ToValidUTF8(text[:min(len(text), most)], "\uFFFD")
}

// Names of [Job] frames that stand for many. Such frames have no symbol.
const (
	OtherProcesses      = "[other processes]"      // each too small to be named
	UnmeasuredProcesses = "[unmeasured processes]" // known only by the CPU time that their parents were told of
)

// Usage is some CPU time, and when it was taken.
type Usage struct {
	Start, End Time
	CPU        time.Duration
}
