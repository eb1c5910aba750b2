// Package manpage writes a command's help as manual pages. cobra's own generator reads help as
// Markdown, which drops the * of '*.0', joins the rows of lists and leaves out what a flag takes.
package manpage

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// WriteAll writes a page for a command and one for each of its subcommands into a folder,
// which it makes if need be. The pages hold no date, so the same help gives the same bytes.
func WriteAll(root *cobra.Command, folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return fmt.Errorf("cannot write to %s: %w; name a writable folder with -o", folder, textfmt.Cause(err))
	}
	for _, cmd := range append(subcommands(root), root) {
		err := atomicfile.WritePublic(filepath.Join(folder, title(cmd)+".1"), true, func(w io.Writer) error {
			_, err := io.WriteString(w, page(cmd))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func subcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool {
		return !sub.IsAvailableCommand()
	})
}

func title(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// escape makes a line plain text, with the ASCII characters that a shell needs.
var escape = strings.NewReplacer(
	`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n", "\n\\&",
).Replace

func page(cmd *cobra.Command) string {
	var b strings.Builder
	root, synopsis := cmd.Root(), cmd.UseLine()
	if cmd == root {
		synopsis = cmd.Name() + " COMMAND [flags]"
	}
	fmt.Fprintf(&b, ".TH %s 1 \"\" \"%s %s\" \"User Commands\"\n.nh\n.ad l\n", escape(strings.ToUpper(title(cmd))),
		root.Name(), root.Version)
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", escape(title(cmd)), escape(cmd.Short),
		escape(synopsis))
	for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short), "\n\n") {
		writeParagraph(&b, paragraph)
	}
	for _, group := range cmd.Groups() {
		fmt.Fprintf(&b, ".SS %s\n", escape(strings.TrimSuffix(group.Title, ":")))
		for _, sub := range subcommands(cmd) {
			if sub.GroupID == group.ID {
				fmt.Fprintf(&b, ".TP\n.BR %s (1)\n%s\n", escape(title(sub)), escape(sub.Short))
			}
		}
	}
	b.WriteString(".SH OPTIONS\n")
	cmd.InitDefaultHelpFlag()
	cmd.Flags().VisitAll(func(f *pflag.Flag) { writeFlag(&b, f) })
	b.WriteString(".SH EXAMPLES\n")
	writeParagraph(&b, cmd.Example)
	if cmd != root {
		fmt.Fprintf(&b, ".SH SEE ALSO\n.BR %s (1)\n", root.Name())
	}
	return b.String()
}

// writeParagraph keeps the lines of an indented paragraph as they are.
func writeParagraph(b *strings.Builder, text string) {
	if strings.HasPrefix(text, " ") {
		fmt.Fprintf(b, ".PP\n.nf\n%s\n.fi\n", escape(text))
	} else {
		fmt.Fprintf(b, ".PP\n\\&%s\n", escape(text))
	}
}

// writeFlag takes the wording from pflag, so that it is that of --help.
func writeFlag(b *strings.Builder, f *pflag.Flag) {
	var alone pflag.FlagSet
	alone.AddFlag(f)
	form, purpose, _ := strings.Cut(strings.TrimSpace(alone.FlagUsages()), "  ")
	fmt.Fprintf(b, ".TP\n\\fB%s\\fR\n\\&%s\n", escape(form), escape(strings.TrimSpace(purpose)))
}
