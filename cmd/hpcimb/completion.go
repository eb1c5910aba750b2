package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/store/db"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/merge"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print the script with which a shell completes hpcimb's commands",
		Long: "Print a script that completes commands, flags and their values, databases and measurement folders.\n" +
			"Load it from your shell's start-up file, or save it where the shell looks. bash needs the package\n" +
			"bash-completion, and zsh needs compinit.",
		Example: "  hpcimb completion bash > ~/.local/share/bash-completion/completions/hpcimb\n" +
			"  hpcimb completion zsh > ~/.zfunc/_hpcimb\n" +
			"  hpcimb completion fish > ~/.config/fish/completions/hpcimb.fish",
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(cmd.ValidArgs, args[0]) {
				return usage.Errorf("name one shell: %s", strings.Join(cmd.ValidArgs, ", "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return output.Write("", func(w io.Writer) error {
				switch args[0] {
				case "bash":
					return cmd.Root().GenBashCompletionV2(w, true)
				case "zsh":
					return cmd.Root().GenZshCompletion(w)
				case "fish":
					return cmd.Root().GenFishCompletion(w, true)
				}
				return cmd.Root().GenPowerShellCompletionWithDesc(w)
			})
		},
	}
}

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completeList completes the last of several words with commas between them.
func completeList(words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		for _, word := range words {
			if !slices.Contains(strings.Split(before, ","), word) {
				offers = append(offers, before+word)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeResults offers the databases, partial results and measurements that begin as typed, and the folders
// that may hold more. Where it sees no result it leaves the files to the shell, for other tools' profiles.
func completeResults(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	folder, start := filepath.Split(typed)
	entries, _ := os.ReadDir(folder + ".")
	var results, folders []string
	for _, entry := range entries {
		name, path := entry.Name(), folder+entry.Name()
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir() && !measurement.Is(path):
			folders = append(folders, path+"/")
		case info.IsDir() || strings.HasSuffix(name, db.Suffix) || strings.HasSuffix(name, merge.Suffix):
			results = append(results, path)
		}
	}
	if len(results) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return append(results, folders...), cobra.ShellCompDirectiveNoFileComp
}

// completeMetrics offers the metrics that every run has.
func completeMetrics(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("metric", completeWords("wall", "cpu", "samples",
		"work", "waiting", "communication", "overhead", "blocked", "startup", "unclassified"))
}

// completeNoFiles keeps the shell from offering files for an argument or a flag that is no path.
func completeNoFiles(cmd *cobra.Command) {
	if !strings.Contains(cmd.Use, " ") {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.Contains([]string{"output", "rules", "resume", "debug-dir", "path-map"}, f.Name) &&
			f.NoOptDefVal == "" {
			_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.NoFileCompletions) // refused if it has its own
		}
	})
}
