package receive_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// TestZeroDatesThroughEvents has apply make the table before the first zero date comes.
func TestZeroDatesThroughEvents(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ format, time string }{
		{"debezium-schema", "adaptive_time_microseconds"}, {"avro", "nanoseconds"}, {"protobuf", "connect"}, {"jsonschema", "isostring"},
	} {
		t.Run(c.format, func(t *testing.T) {
			t.Parallel()
			d, s, registry, dir := rig.MySQL(t, rig.MySQL84).NewDatabase(t), newSite(t), srfake.New(), t.TempDir()
			t.Cleanup(registry.Close)
			env := []string{"REPLICANT_REGISTRY_URL=" + registry.URL()}
			name := rig.UniqueName(t)
			deliver := func(script string) {
				d.Script(t, "SET sql_mode = '', time_zone = '+00:00';"+script)
				succeeds(t, rig.Command{Env: append(env, "REPLICANT_TYPES_TIME="+c.time), Dir: dir, Args: []string{
					"run", "--source", d.URL(), "--to", kafkaURL(t, ""), "--name", name, "--format", c.format, "--until-caught-up",
				}}.Run(t))
			}
			apply := func() {
				command := rig.Command{Env: env, Args: []string{"apply", "--from", kafkaURL(t, name+"*"), "--to", s.url, "--until-caught-up"}}
				succeeds(t, command.Run(t))
			}
			deliver(`CREATE TABLE rate (item INT, day DATE NOT NULL DEFAULT '0000-00-00', at DATETIME, stamp TIMESTAMP NOT NULL,
					paid DATE NOT NULL DEFAULT '0000-00-00', seen DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (item, day, at, stamp));
				INSERT INTO rate VALUES (1, '2020-12-31', '2020-12-31', '2020-12-31', '2020-12-31', '2020-12-31')`)
			apply()
			deliver(`INSERT INTO rate VALUES (1, 0, 0, 0, 0, 0), (2, 0, 0, 0, 0, 0);
				DELETE FROM rate WHERE item = 2;
				ALTER TABLE rate ADD since DATE NOT NULL DEFAULT '0000-00-00';
				INSERT INTO rate VALUES (3, '2021-01-01', '2021-01-01', '2021-01-01', '2021-01-01', '2021-01-01', '2021-01-01')`)
			apply()
			s.expect(fmt.Sprintf("SELECT item, day, at::date, (stamp AT TIME ZONE 'UTC')::date, paid, seen::date, since FROM %s.rate ORDER BY 1, 2", d.Name),
				"(1,-infinity,-infinity,-infinity,,,) (1,2020-12-31,2020-12-31,2020-12-31,2020-12-31,2020-12-31,) "+
					"(3,2021-01-01,2021-01-01,2021-01-01,2021-01-01,2021-01-01,2021-01-01)")
		})
	}
}
