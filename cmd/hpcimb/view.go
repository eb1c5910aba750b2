package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/internal/viewer"
)

func viewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "view [INPUT...]",
		Short: "Explore a result in a browser",
		Long: "Serve the verdict, trees, a flame graph, source and a timeline on loopback, and print the ssh\n" +
			"command that forwards them. With -o, write one file that works offline instead.",
		Example: "  hpcimb view app.hpcimb\n  hpcimb view app.hpcimb -o app.html",
	}
	var o viewer.Options
	port := cmd.Flags().Int("port", 0, "the `number` of the port to listen on (default any free one)")
	path := addOutput(cmd, "write a `file` that ends in .html, and serve nothing", "html")
	definitions := cmd.Flags().StringArray("derive", nil,
		"add a metric, as `NAME=FORMULA`, and show it first; may be repeated")
	cmd.Flags().BoolVar(&o.Internals, "internals", false, "show the frames inside runtimes and system libraries")
	cmd.MarkFlagsMutuallyExclusive("port", "output")
	flags := addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *port < 0 || *port > math.MaxUint16 {
			return usage.Errorf("--port is %d; give a number up to %d", *port, math.MaxUint16)
		}
		ending := strings.ToLower(filepath.Ext(*path))
		if !output.IsStandard(*path) && ending != ".html" && ending != ".htm" {
			return usage.Errorf("a browser would not open %s; end its name in .html", *path)
		}
		return flags.withResult(cmd, args, func(input string, result *pipeline.Result) error {
			data, err := result.Data()
			if err != nil {
				return err
			}
			o.Metrics, err = derive.New(data.Run(), *definitions...)
			if err != nil {
				return usage.Errorf("--derive: %w", err)
			}
			if *path != "" {
				o.Progress = flags.Progress
			}
			v, err := viewer.New(result, o)
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if *path != "" {
				return writeOffline(ctx, v, *path)
			}
			input = textfmt.Word(input)
			if len(args) > 1 {
				input += " and " + textfmt.Count(len(args)-1, "other input")
			}
			return serve(ctx, v, input, *port)
		})
	}
	return cmd
}

func writeOffline(ctx context.Context, v *viewer.Viewer, path string) error {
	var leftOut []string
	err := output.Write(path, func(w io.Writer) (err error) {
		leftOut, err = v.WriteFile(ctx, w)
		return err
	})
	if err != nil {
		return err
	}
	if path != "-" {
		say("wrote %s", textfmt.Word(path))
	}
	if len(leftOut) > 0 {
		say("left out, and shown only when served:\n  %s", strings.Join(leftOut, "\n  "))
	}
	return nil
}

// serve prints the address alone on standard output, for scripts.
func serve(ctx context.Context, v *viewer.Viewer, input string, port int) error {
	server, err := v.Listen(port)
	if err != nil {
		return err
	}
	say("serving %s until Ctrl-C. From another machine, first run there:\n\n  ssh -N -L %d:127.0.0.1:%[2]d %s\n\n"+
		"Open this address, and keep it to yourself:\n", input, server.Port(), textfmt.Word(destination()))
	fmt.Println(server.URL())
	return server.Serve(ctx)
}

// destination names this user on this very node, since a cluster's usual name may lead to another.
func destination() string {
	host, err := os.Hostname()
	if err != nil {
		host = "HOST"
	}
	if me, err := user.Current(); err == nil {
		return me.Username + "@" + host
	}
	return host
}
