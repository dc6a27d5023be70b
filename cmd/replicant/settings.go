package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/app/connector"
	"github.com/replicant-cdc/replicant/internal/app/launch"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// loadConfig gathers the settings of a stream that exists or is to be, and a logger that writes to logs.
func loadConfig(cmd *cobra.Command, logs io.Writer) (*config.Config, error) {
	c, err := loadSettings(cmd, logs)
	if err != nil {
		return nil, err
	}
	return c, resolveName(cmd, c)
}

// loadSettings is the part of loadConfig that connects to nothing.
func loadSettings(cmd *cobra.Command, logs io.Writer) (*config.Config, error) {
	c, err := gather(cmd)
	if err != nil {
		return nil, fault.Usage(err)
	}
	return c, complete(cmd, c, logs)
}

// complete resolves and checks the settings that gather has read, and fills in what follows from them.
func complete(cmd *cobra.Command, c *config.Config, logs io.Writer) error {
	verb := config.Verb(cmd.Name())
	problems := []error{c.Resolve(), checkFormat(verb, c), c.RefuseInapplicable(verb)}
	logger, err := c.Log.NewLogger(logs)
	err = errors.Join(append(problems, err)...)
	if err != nil {
		return fault.Usage(err)
	}
	c.StateDir, c.Version = c.State, version
	c.Logger = logger
	c.Source.Logger = logger
	c.Target.Logger = logger
	c.Target.StateDir = c.State
	c.Target.Rows, c.Target.ColumnRules = c.Rows, c.Columns.Rules()
	repairs, _ := cmd.Flags().GetBool("repair") // false for a command that lacks the flag
	c.Target.ReadOnly = cmd.Name() == "status" || cmd.Name() == "verify" && !repairs
	logIgnored(verb, c)
	launch.SetName(c, c.Stream)
	return nil
}

// logIgnored tells of the settings, variables and properties that were given to no effect.
func logIgnored(verb config.Verb, c *config.Config) {
	for _, found := range c.WithoutEffect(verb) {
		c.Logger.Warn("settings have no effect", "settings", found.Settings, "cause", found.Why)
	}
	for variable, nearest := range config.MisspeltVariables(os.Environ(), flagNames()) {
		c.Logger.Warn("a variable is not read", "variable", variable, "did_you_mean", nearest)
	}
	for _, note := range c.Notes {
		if note.Kind == config.NotNeeded && verb == config.Run {
			c.Logger.Info("a property is not needed", "property", note.Text)
		}
	}
}

// gather reads the file, the variables and the flags. References in them are left as they are.
func gather(cmd *cobra.Command) (*config.Config, error) {
	override := func(c *config.Config) error { return errors.Join(applyVariables(c), applyFlags(cmd, c)) }
	c := new(config.Config)
	if path := given(cmd, configFlag); path != "" {
		if other := os.Getenv(config.Variable(configFlag)); other != "" && absolute(other) != absolute(path) {
			return nil, fmt.Errorf("--config names %q and %s names %q, and only one file is read: leave one of them out",
				path, config.Variable(configFlag), other)
		}
		file, err := config.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the configuration: %w", err)
		}
		if connector.Recognizes(file) {
			return loadConnector(file, override)
		}
		if err := c.LoadTOML(file); err != nil {
			return nil, err
		}
	}
	return c, override(c)
}

// loadConnector looks at the overrides twice, since what a connector file means depends on where the stream goes.
func loadConnector(file config.File, override func(*config.Config) error) (*config.Config, error) {
	var given config.Config
	if err := override(&given); err != nil {
		return nil, err
	}
	c, err := connector.Load(file, given.To)
	if err != nil {
		return nil, err
	}
	return c, override(c)
}

// checkFormat refuses to guess a format. Verbs that publish nothing need none.
func checkFormat(verb config.Verb, c *config.Config) error {
	const formats = "debezium-schema (JsonConverter), debezium (with schemas.enable=false), avro, protobuf or jsonschema"
	switch {
	case c.Format != config.UnknownFormat && c.KeyFormat != config.UnknownFormat:
	case verb != config.Run && verb != config.Check, c.Destination().IsSQL():
		c.Format, c.KeyFormat = "", ""
	case c.Format == config.UnknownFormat:
		return errors.New("the connector file has no value.converter, so its worker chose the format: pass --format with " + formats)
	default:
		return errors.New("the connector file has no key.converter, so its worker chose the format of keys: " +
			"pass --key-format, or --format for keys and values, with " + formats)
	}
	return nil
}

// loadTargetConfig is loadConfig for the verbs that work on a SQL target only.
func loadTargetConfig(cmd *cobra.Command) (*config.Config, error) {
	c, err := gather(cmd)
	if err != nil {
		return nil, fault.Usage(err)
	}
	return c, completeForTarget(cmd, c)
}

func completeForTarget(cmd *cobra.Command, c *config.Config) error {
	switch err := complete(cmd, c, os.Stderr); {
	case err != nil:
		return err
	case !c.Destination().IsSQL():
		return fault.Usage(fmt.Errorf("'%s' needs a SQL target: pass --to postgresql://user@host:port/database", cmd.CommandPath()))
	case cmd.Name() == "apply": // a receiver has no checkpoint that another connector could share
		return nil
	}
	return resolveName(cmd, c)
}
