package migrate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const triggerStatesSQL = `SELECT string_agg(tgrelid::regclass || '.' || tgname || '=' || tgenabled::text, ' ' ORDER BY tgrelid::regclass::text, tgname)
	FROM pg_trigger WHERE NOT tgisinternal`

func TestTriggersAreDisabledUntilTheCutover(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	user := p.source.Name
	p.source.Script(t, `CREATE TABLE host (id INT PRIMARY KEY, n INT); INSERT INTO host VALUES (1, 1), (2, 2);
		CREATE TABLE item (id INT PRIMARY KEY, host INT, n INT, FOREIGN KEY (host) REFERENCES host (id) ON DELETE SET NULL); INSERT INTO item VALUES (1, 1, 1);
		CREATE TABLE log (id INT PRIMARY KEY, n INT); INSERT INTO log VALUES (1, 1), (11, 1)`)
	asOwner := func(sql string) {
		p.target.Exec(t, "SET ROLE "+user+"; "+strings.ReplaceAll(sql, "SPOILS", "FOR EACH ROW EXECUTE FUNCTION spoil()")+"; RESET ROLE")
	}
	p.target.Exec(t, strings.ReplaceAll("CREATE ROLE @ LOGIN; GRANT CREATE ON DATABASE "+p.target.Name+" TO @; GRANT CREATE ON SCHEMA public TO @", "@", user))
	p.to = strings.Replace(p.to, "postgres@", user+"@", 1)
	asOwner(`CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n = -1; RETURN NEW; END';
		CREATE TABLE host (id int PRIMARY KEY, n int); CREATE TABLE item (id int PRIMARY KEY, host int REFERENCES host ON DELETE SET NULL, n int);
		CREATE TABLE log (id int PRIMARY KEY, n int) PARTITION BY RANGE (id); CREATE TABLE other (n int);
		CREATE TABLE log0 PARTITION OF log FOR VALUES FROM (0) TO (10); CREATE TABLE log1 PARTITION OF log FOR VALUES FROM (10) TO (20);
		CREATE TRIGGER a BEFORE INSERT ON host SPOILS; CREATE TRIGGER a BEFORE UPDATE ON item SPOILS; CREATE TRIGGER a BEFORE INSERT ON other SPOILS;
		CREATE TRIGGER a BEFORE INSERT ON log SPOILS; ALTER TABLE log0 DISABLE TRIGGER a;
		CREATE TRIGGER always AFTER INSERT ON host SPOILS; ALTER TABLE host ENABLE ALWAYS TRIGGER always;
		CREATE TRIGGER idle BEFORE INSERT ON host SPOILS; ALTER TABLE host DISABLE TRIGGER idle`)
	mentions(t, p.expect(1, "check").Stdout, `target.triggers = "disable"`)
	file := filepath.Join(t.TempDir(), "planned.toml")
	p.expect(0, "plan", "--write", file)
	planned, err := os.ReadFile(file)
	rig.Must(t, err)
	mentions(t, string(planned), `triggers = "disable"`)

	p.configure("triggers = 'disable'")
	stream := p.command("run").Start(t)
	stream.WaitForLog(t, "foreign keys are restored")
	p.holds(triggerStatesSQL, "host.a=D host.always=A host.idle=D item.a=D log.a=D log0.a=D log1.a=D other.a=O")
	asOwner(`CREATE TRIGGER late BEFORE UPDATE ON host SPOILS; ALTER TRIGGER a ON item RENAME TO "it's";
		CREATE TABLE log2 PARTITION OF log FOR VALUES FROM (20) TO (30)`)
	p.source.Exec(t, "UPDATE host SET n = 3", "DELETE FROM host WHERE id = 1", "INSERT INTO log VALUES (21, 1)")
	p.verify(0)
	stream.Kill()
	p.target.Exec(t, "UPDATE _replicant.leases SET renewed_at = '2000-01-01'")
	const disabled = "host.a=D host.always=A host.idle=D host.late=D item.it's=D log.a=D log0.a=D log1.a=D log2.a=D other.a=O"
	const enabled = "host.a=O host.always=A host.idle=D host.late=O item.it's=O log.a=O log0.a=D log1.a=O log2.a=O other.a=O"
	p.holds(triggerStatesSQL, disabled)
	mentions(t, p.expect(0, "status").Stdout, "a of public.host", "and 3 more", "cutover enables these triggers")

	p.configure("triggers = 'fire'")
	p.catchUp()
	p.holds(triggerStatesSQL, enabled)
	p.configure("triggers = 'disable'")
	stream = p.command("run").Start(t)
	stream.WaitForLog(t, "triggers are disabled")
	p.expect(0, "cutover", "--writes-stopped")
	stream.WaitForLog(t, "retired")
	p.holds(triggerStatesSQL, enabled)
	p.holds("SELECT count(*) FROM _replicant.triggers", "0")

	p.target.Exec(t, "UPDATE host SET n = 7")
	p.expect(0, "cutover", "--undo")
	p.holds(triggerStatesSQL, disabled)
	p.holds("SELECT n FROM host", "3")

	mentions(t, rig.Run(t, "release", "--to", p.to).Stdout, "triggers are still disabled", `ALTER TABLE ONLY "public"."item" ENABLE TRIGGER "it's";`)
	p.configure("existing_rows = 'replace'")
	p.command("run", "--name", "second").Start(t).WaitForLog(t, "foreign keys are restored")
	p.expect(0, "cutover", "--name", "second", "--writes-stopped")
	p.holds(triggerStatesSQL, enabled)
}
