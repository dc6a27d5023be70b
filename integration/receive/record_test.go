//go:build parity

package receive_test

import (
	"flag"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

var update = flag.Bool("update", false, "replace the recordings in testdata")

// recordConnector runs a connector through a snapshot and some changes, the last of which inserts 'twin'.
func recordConnector(t *testing.T, connector string, schemas bool, properties map[string]string, change func()) {
	properties["key.converter.schemas.enable"], properties["value.converter.schemas.enable"] = strconv.FormatBool(schemas), strconv.FormatBool(schemas)
	properties["provide.transaction.metadata"], properties["skipped.operations"] = "true", "none"
	engine := rig.Debezium(t).Start(t, rig.EngineOptions{Properties: properties})
	engine.WaitForStreaming(t)
	change()
	var lines []string
	rig.Eventually(t, "the last END", func() bool {
		lines = engine.Lines(t)
		_, rest, _ := strings.Cut(strings.Join(lines, "\n"), `"twin"`)
		return strings.Contains(rest, `"status":"END"`)
	})
	engine.Stop(t)
	if *update {
		rig.Must(t, os.WriteFile(recordingPath(connector, schemas), zipped([]byte(strings.Join(lines, "\n")+"\n")), 0o644))
	}
	checkRecording(t, connector, schemas, lines)
}

func TestLiveDebezium(t *testing.T) {
	server := rig.NewPostgres(t, rig.PostgresOptions{Settings: []string{"wal_level=logical", "max_wal_senders=4"}})
	mysql := rig.MySQL(t, rig.MySQL84)
	for _, schemas := range []bool{true, false} {
		source := server.NewDatabase(t)
		source.Exec(t, testdata(t, "postgres-tables.sql"), testdata(t, "postgres.sql"))
		properties := source.DebeziumProperties("pg")
		recordConnector(t, "postgres", schemas, properties, func() {
			source.Exec(t, strings.SplitAfter(strings.TrimSpace(testdata(t, "postgres-changes.sql")), ";\n")...)
		})

		mysql.Exec(t, "DROP DATABASE IF EXISTS recorded", "CREATE DATABASE recorded")
		d := mysql.Database(t, "recorded")
		d.Script(t, testdata(t, "mysql.sql"))
		properties = mysql.DebeziumProperties("my")
		properties["database.include.list"] = d.Name
		recordConnector(t, "mysql", schemas, properties, func() { d.Script(t, testdata(t, "mysql-changes.sql")) })
	}
}
