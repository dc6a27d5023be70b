// Command replicant streams MySQL's changes to stdout, a file, Kafka, HTTP or a SQL database.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// exitError ends the process with a code of its own, after the command has said what it found.
type exitError struct{ code int }

func (e exitError) Error() string { return fmt.Sprintf("exit code %d", e.code) }

func main() {
	signal.Ignore(syscall.SIGPIPE) // a closed stdout is reported like any failed write
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout))
}

func execute(ctx context.Context, args []string, stdout io.Writer) int {
	began := false
	root := &cobra.Command{
		Use:   "replicant",
		Short: "Stream MySQL's changes to stdout, a file, Kafka or a SQL database, exactly once",
		// Whatever fails before this is cobra refusing the command line.
		PersistentPreRun: func(*cobra.Command, []string) { began = true },
		SilenceErrors:    true,
		SilenceUsage:     true,
		Version:          version,
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetVersionTemplate("replicant {{.Version}}\n")
	root.Flags().Bool("version", false, "print the version") // cobra's own would take -v as well
	root.AddCommand(runCommand(), planCommand(), checkCommand(), statusCommand(), offsetsCommand(), topicsCommand(), reloadCommand(),
		verifyCommand(), cutoverCommand(), deadLettersCommand(), releaseCommand(), applyCommand(), importCommand(), versionCommand())
	addCompletion(root)
	command, err := root.ExecuteContextC(ctx)
	var exit exitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit):
		return exit.code
	case !began:
		fmt.Fprintf(os.Stderr, "replicant: %s\nSee '%s --help'.\n", config.ConcealPasswords(err.Error()), command.CommandPath())
		return exitUsage
	}
	fmt.Fprintf(os.Stderr, "replicant: %s\n", config.ConcealPasswords(apply.ExplainReadOnly(err).Error()))
	return exitCode(err)
}

// exitCode gives a code of its own to the failures that a restart cannot fix, which packaging/replicant.service lists.
func exitCode(err error) int {
	if fault.IsUsage(err) {
		return exitUsage
	}
	return exitFailed
}
