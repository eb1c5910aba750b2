//go:build linux && amd64

package acceptance

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$") // its language and its lines
	inlineCode = regexp.MustCompile("`([^`]+)`")
	flagWord   = regexp.MustCompile(`^--?[a-z][a-z-]*`)
)

// manual returns the text of the README and of each page of docs/, by path from the top.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(checkout, "README.md")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[strings.TrimPrefix(path, checkout+"/")] = string(text)
	}
	return pages
}

// captures returns the last group of each match.
func captures(pattern *regexp.Regexp, text string) (list []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		list = append(list, match[len(match)-1])
	}
	return list
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (list []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range captures(regexp.MustCompile(`(?m)^#+ (.*)`), fencedCode.ReplaceAllString(page, "")) {
		list = append(list, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return list
}

func TestManualLinksResolve(t *testing.T) {
	pages := manual(t)
	link := regexp.MustCompile(`(?:\]\(|src=")([^)"\s]+)`)
	for name, page := range pages {
		prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(page, ""), "")
		for _, target := range captures(link, prose) {
			if strings.Contains(target, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(target, "#")
			path := name
			if file != "" {
				path = filepath.Join(filepath.Dir(name), file)
			}
			_, err := os.Stat(filepath.Join(checkout, path))
			if assert.NoError(t, err, "%s links to %s", name, target) && anchor != "" {
				assert.Contains(t, anchors(pages[path]), anchor, "%s links to %s", name, target)
			}
		}
		assert.True(t, name == "README.md" || strings.Contains(pages["README.md"], "]("+name+")"),
			"the README does not list %s", name)
	}
}

// commandFlags returns each command's flags, as its --help lists them.
func (w *workspace) commandFlags() map[string][]string {
	_, listing, _ := strings.Cut(w.run(hpcimb, "--help").stdout, "Usage:")
	listing = regexp.MustCompile(`(?s)\nExamples:.*?\n\n`).ReplaceAllString(listing, "\n")
	flags := map[string][]string{}
	for _, command := range captures(regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`), listing) {
		help := w.run(hpcimb, command, "--help").stdout
		for _, names := range captures(regexp.MustCompile(`(?m)^  ((?:-\w,|   ) --[a-z-]+)`), help) {
			flags[command] = append(flags[command], strings.Fields(strings.ReplaceAll(names, ",", ""))...)
		}
	}
	require.Contains(w.t, flags["run"], "--rate")
	return flags
}

// commandLines returns the words that follow hpcimb in each line of a page's code, as far
// as they are hpcimb's own. Inline code such as `run --rate` may leave the name out.
func commandLines(page string, commands []string) (lines [][]string) {
	code := strings.ReplaceAll(strings.Join(captures(fencedCode, page), ""), "\\\n", "")
	shortened := regexp.MustCompile(`^(` + strings.Join(commands, "|") + `) .*`)
	for _, span := range captures(inlineCode, fencedCode.ReplaceAllString(page, "")) {
		code += "\n" + shortened.ReplaceAllString(strings.ReplaceAll(span, "\n", " "), "hpcimb $0")
	}
	code = regexp.MustCompile(`(?m)(^|\s)(#|//) .*`).ReplaceAllString(code, "")
	for _, line := range captures(regexp.MustCompile(`(?m)(?:^|[ '(]|\./|bin/)hpcimb ([a-z][a-z-]*(?: [^|;&>\n]*|$))`),
		code) {
		own, _, _ := strings.Cut(line+" ", " -- ")
		lines = append(lines, strings.Fields(own))
	}
	return lines
}

func TestManualUsesRealCommandsAndFlags(t *testing.T) {
	pages, flags := manual(t), newWorkspace(t).commandFlags()
	commands := slices.Sorted(maps.Keys(flags))
	require.NotEmpty(t, commandLines(pages["README.md"], commands))
	for name, page := range pages {
		for _, line := range commandLines(page, commands) {
			if !assert.Contains(t, commands, line[0], "%s has `hpcimb %s`", name, strings.Join(line, " ")) {
				continue
			}
			for _, word := range line[1:] {
				if flag := flagWord.FindString(word); flag != "" {
					assert.Contains(t, flags[line[0]], flag, "%s has `hpcimb %s`", name, strings.Join(line, " "))
				}
			}
		}
	}
}

func TestReferenceListsEveryCommandAndFlag(t *testing.T) {
	table, rest, _ := strings.Cut(manual(t)["docs/reference.md"], "\n## Flags for reading an input\n")
	longFlag := regexp.MustCompile("`(--[a-z-]+)")
	shared := append(captures(longFlag, rest), "--help")
	rows := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+).*\\|(.*)\\|$").FindAllStringSubmatch(table, -1) {
		rows[row[1]] = captures(longFlag, row[2])
	}
	commands := newWorkspace(t).commandFlags()
	assert.ElementsMatch(t, slices.Collect(maps.Keys(commands)), slices.Collect(maps.Keys(rows)))
	for command, flags := range commands {
		flags = slices.DeleteFunc(flags, func(flag string) bool { return !strings.HasPrefix(flag, "--") })
		assert.Empty(t, notIn(slices.Concat(rows[command], shared), flags),
			"the reference lacks these flags of %s", command)
		assert.Empty(t, notIn(flags, rows[command]), "the reference lists these flags, which %s lacks", command)
	}
}
