package main

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/app/launch"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

func TestMistakesAreRefusedBeforeAnyConnection(t *testing.T) {
	const source, target = "--source=mysql://me@127.0.0.1:1", "--to=postgresql://me@127.0.0.1:1/db"
	for want, c := range map[string]struct {
		verb *cobra.Command
		args []string
	}{
		"list or retry":              {deadLettersCommand(), []string{target}},
		`unknown command "retyr"`:    {deadLettersCommand(), []string{"retyr"}},
		"write --fixes=source or":    {checkCommand(), []string{source, "--fixes", "target"}},
		"leave one of them out":      {checkCommand(), []string{source, "--fixes", "--json"}},
		"must be a host and port":    {checkCommand(), []string{source, "--listen=8083"}},
		"--from: ${env:NO_SUCH_ONE}": {applyCommand(), []string{target, "--from=${env:NO_SUCH_ONE}"}},
		"requests have no end":       {applyCommand(), []string{target, "--from=http://127.0.0.1:0", "--until-caught-up"}},
	} {
		c.verb.SetArgs(c.args)
		c.verb.SilenceErrors, c.verb.SilenceUsage = true, true
		if err := c.verb.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", c.args, err, want)
		}
	}
}

func TestTheLastErrorOfAJSONLogIsJSON(t *testing.T) {
	type logLine struct{ Level, Stream, Cause string }
	cause := errors.New("at mysql://me:hunter2@db\nrun this")
	for code, err := range map[int]error{exitFailed: cause, exitUsage: fault.Usage(cause)} {
		var log strings.Builder
		c := &config.Config{Log: config.Log{Format: "json"}}
		c.Logger, _ = c.Log.NewLogger(&log)
		if got := logLastError(c, "orders", err); !errors.Is(got, exitError{code}) {
			t.Errorf("got %v, want exit code %d", got, code)
		}
		var record logLine
		want := logLine{Level: "ERROR", Stream: "orders", Cause: "at mysql://me:***@db\nrun this"}
		if err := json.Unmarshal([]byte(log.String()), &record); err != nil || record != want {
			t.Errorf("%v in %s", err, log.String())
		}
	}
}

func TestAJSONLogHasNamesAsText(t *testing.T) {
	var log strings.Builder
	logger, _ := config.Log{Format: "json"}.NewLogger(&log)
	logger.Info("m", "table", events.TableName{Database: "shop", Name: "item"}, "in", time.Second, "rows", 1)
	if want := `"level":"INFO","msg":"m","table":"shop.item","in":"1s","rows":1}`; !strings.Contains(log.String(), want) {
		t.Error(log.String())
	}
}

func TestTheSkipCommandHasAllThatItsSinkNeeds(t *testing.T) {
	load := func(cmd *cobra.Command, args []string) *config.Config {
		if err := cmd.ParseFlags(args); err != nil {
			t.Fatal(err)
		}
		c, err := loadConfig(cmd, io.Discard)
		if err == nil {
			_, err = launch.NewSink(c)
		}
		if err != nil {
			t.Fatalf("%q: %v", args, err)
		}
		return c
	}
	for _, flags := range []string{
		"--to kafka://127.0.0.1:1 --format avro --registry http://me:hunter2@127.0.0.1:2/apis,http://me:hunter2@127.0.0.1:3",
		"--to kafka://127.0.0.1:1 --key-format protobuf --registry http://127.0.0.1:2",
		"--to https://me:hunter2@127.0.0.1:1/hunter2 --format changefeed",
	} {
		cmd := runCommand()
		message := withCommands(fault.Skippable(errors.New("stopped"), "binlog.000001:4"), cmd, load(cmd, strings.Fields(flags))).Error()
		_, printed, found := strings.Cut(message, "replicant offsets skip binlog.000001:4")
		if !found || strings.Contains(printed, "hunter2") {
			t.Errorf("%s gives %s", flags, message)
		}
		load(offsetsCommand(), strings.Fields(printed))
	}
}

func TestExitCodesOfTheCommandLine(t *testing.T) {
	for args, want := range map[string]int{
		"--version": 0, "version": 0, "completion bash": 0, "completion --help": 0,
		"completion": exitUsage, "completion foo": exitUsage, "completion bash foo": exitUsage, "foo": exitUsage,
	} {
		var out strings.Builder
		got := execute(t.Context(), strings.Fields(args), &out)
		if got != want || strings.HasSuffix(args, "version") && out.String() != "replicant "+version+"\n" ||
			args == "completion bash" && !strings.Contains(out.String(), "__start_replicant") {
			t.Errorf("%s exits %d, want %d, and prints %.80q", args, got, want, out.String())
		}
	}
}
