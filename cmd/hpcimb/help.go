package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcimb/hpcimb/internal/cli/usage"
)

// helpWidth is the column at which the descriptions of flags wrap.
const helpWidth = 110

// merges is the annotation of a flag that steers the merge of a command whose job is another.
const merges = "merges"

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		completeNoFiles(cmd)
		root.AddCommand(cmd)
	}
}

// setApart lists flags after the command's own in its help.
func setApart(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.Flags().SetAnnotation(name, merges, nil)
	}
}

func setUpHelp(root *cobra.Command) {
	cobra.EnableCommandSorting = false // the most useful come first
	root.SetHelpCommand(&cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Explain a command",
		Example: "  hpcimb help report",
		GroupID: root.Groups()[0].ID,
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			for _, cmd := range root.Commands() {
				if cmd.IsAvailableCommand() {
					names = append(names, cmd.Name())
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			cmd, _, err := root.Find(args)
			if err != nil {
				return usage.Errorf("%w", err)
			}
			cmd.InitDefaultHelpFlag()
			return cmd.Help()
		},
	})
	root.InitDefaultHelpCmd()
	cobra.AddTemplateFunc("flagSections", flagSections)
	before, rest, _ := strings.Cut(root.UsageTemplate(), "Flags:\n")
	_, after, _ := strings.Cut(rest, "}}")
	root.SetUsageTemplate(before + "{{flagSections .LocalFlags}}" + after)
}

// flagSections describes a command's own flags, and then those that were set apart.
func flagSections(flags *pflag.FlagSet) string {
	var own, apart pflag.FlagSet
	flags.VisitAll(func(f *pflag.Flag) {
		if _, ok := f.Annotations[merges]; ok {
			apart.AddFlag(f)
		} else {
			own.AddFlag(f)
		}
	})
	text := "Flags:\n" + own.FlagUsagesWrapped(helpWidth)
	if apart.HasFlags() {
		text += "\nFlags for reading the input, as in `hpcimb merge`:\n" + apart.FlagUsagesWrapped(helpWidth)
	}
	return strings.TrimRight(text, "\n")
}
