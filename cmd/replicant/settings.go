package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/config"
	"github.com/replicant-cdc/replicant/internal/fault"
)

const untilCaughtUp, takeoverFlag = "until-caught-up", "takeover"

// streamFlags name a stream. Every verb takes them all, so that a command line works with another verb in front.
var streamFlags = []struct{ name, setting, usage string }{
	{"source", "source.url", "mysql://user:password@host:3306[/database], or file:GLOB for archived binlogs"},
	{"to", "to", "stdout (default), file:PATH, kafka://host:9092[/topic] or postgresql://..."},
	{"name", "name", `the stream's name, which starts its topics' names (default "replicant")`},
	{"state", "state", `folder for the checkpoint of stdout and files (default "./replicant-state")`},
	{"include", "source.include", "tables to capture, as 'db.table,db2.*' (default all)"},
	{"exclude", "source.exclude", "tables to leave out"},
	{"format", "format", "debezium (default) or debezium-schema"},
	{"snapshot", "source.snapshot", "initial (default): copy, then stream; never: only stream; only: only copy"},
	{untilCaughtUp, "source.until_caught_up", "exit once all that was committed before the start is delivered"},
	{"listen", "listen.address", "serve the status page, metrics and health checks on this address, such as 127.0.0.1:8083"},
	{takeoverFlag, "takeover.enabled", "go on from where a stopped Debezium connector left off"},
}

func isList(flag string) bool { return flag == "include" || flag == "exclude" }

// addStreamFlags gives a verb and its subcommands the flags that loadConfig reads.
func addStreamFlags(cmd *cobra.Command) *cobra.Command {
	flags := cmd.PersistentFlags()
	flags.SortFlags, cmd.Flags().SortFlags = false, false
	for _, f := range streamFlags {
		switch {
		case f.name == untilCaughtUp, f.name == takeoverFlag:
			flags.Bool(f.name, false, f.usage)
		case isList(f.name):
			flags.StringSlice(f.name, nil, f.usage)
		default:
			flags.String(f.name, "", f.usage)
		}
	}
	flags.String("config", "", "TOML file with further settings; see config.example.toml")
	return cmd
}

// loadConfig gathers the settings, and a logger that writes to logs.
func loadConfig(cmd *cobra.Command, logs io.Writer) (*config.Config, error) {
	c := new(config.Config)
	if path := cmp.Or(cmd.Flag("config").Value.String(), os.Getenv(config.Variable("config"))); path != "" {
		if err := c.LoadFile(path); err != nil {
			return nil, fault.Usage(err)
		}
	}
	problems := []error{c.LoadVariables(os.Getenv)}
	for _, f := range streamFlags {
		text, given := os.Getenv(config.Variable(f.name)), cmd.Flags().Changed(f.name)
		if given && isList(f.name) {
			list, _ := cmd.Flags().GetStringSlice(f.name) // it was declared as one
			text = strings.Join(list, ",")
		} else if given {
			text = cmd.Flag(f.name).Value.String()
		}
		if given || text != "" {
			if err := c.Set(f.setting, text); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", config.Variable(f.name), err))
			}
		}
	}
	logger, err := newLogger(c.Log, logs)
	c.Name, c.Target.Name, c.StateDir, c.Version = c.Stream, c.Stream, c.State, version
	c.Logger, c.Source.Logger, c.Target.Logger = logger, logger, logger
	return c, fault.Usage(errors.Join(append(problems, err)...))
}

func newLogger(settings config.Log, out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(cmp.Or(settings.Level, "info"))); err != nil {
		return nil, fmt.Errorf("log.level is %q, and must be one of: debug, info, warn, error", settings.Level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); settings.Format {
	case "", "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("log.format is %q, and must be text or json", settings.Format)
}

// loadTargetConfig is loadConfig for the verbs that work on a SQL target only.
func loadTargetConfig(cmd *cobra.Command) (*config.Config, error) {
	c, err := loadConfig(cmd, os.Stderr)
	if err == nil && !isSQL(c.To) {
		err = fault.Usage(fmt.Errorf("'%s' needs a SQL target: pass --to postgresql://user@host:port/database", cmd.CommandPath()))
	}
	return c, err
}
