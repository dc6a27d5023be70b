package receive_test

import (
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	rig.Must(t, err)
	return string(text)
}

// TestEveryFormatThroughKafka applies the default format to existing tables, and has the others create them.
func TestEveryFormatThroughKafka(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Script(t, testdata(t, "mysql.sql")+testdata(t, "mysql-changes.sql"))
	registry := srfake.New()
	t.Cleanup(registry.Close)
	for _, format := range []string{"debezium", "debezium-schema", "avro", "protobuf", "jsonschema"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s, name, env := newSite(t), rig.UniqueName(t), []string{"REPLICANT_REGISTRY_URL=" + registry.URL()}
			if format == "debezium" {
				s.Exec(t, "CREATE SCHEMA "+d.Name, "SET search_path = "+d.Name, testdata(t, "mysql-target.sql"))
			}
			succeeds(t, rig.Command{Env: env, Args: []string{
				"run", "--source", d.URL(), "--to", kafkaURL(t, ""), "--name", name, "--format", format, "--until-caught-up",
			}}.Run(t))
			command := s.command(kafkaURL(t, name+"*"), "", "--until-caught-up")
			command.Env = env
			succeeds(t, command.Run(t))
			s.verify(d)
		})
	}
}

func TestTablesMadeByRunTellTheirUnits(t *testing.T) {
	t.Parallel()
	d, s := rig.MySQL(t, rig.MySQL84).NewDatabase(t), newSite(t)
	d.Script(t, testdata(t, "mysql.sql")+"UPDATE kinds SET ubig = 18446744073709551615")
	succeeds(t, rig.Run(t, "run", "--source", d.URL(), "--to", s.url, "--until-caught-up"))
	s.Exec(t, "TRUNCATE "+d.Name+".kinds, "+d.Name+".emptied, "+d.Name+".keyless")
	lines := rig.Run(t, "run", "--source", d.URL(), "--until-caught-up")
	succeeds(t, lines)
	succeeds(t, s.pipe("", lines.Stdout))
	s.verify(d)
}
