package migrate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// keysSQL gives all that the catalog knows of the foreign keys, those that partitions inherit included.
const keysSQL = `SELECT string_agg(concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid), convalidated, obj_description(oid, 'pg_constraint'),
	(SELECT string_agg(DISTINCT tgenabled::text, '') FROM pg_trigger WHERE tgconstraint = k.oid)), E'\n' ORDER BY conrelid::regclass::text, conname)
	FROM pg_constraint k WHERE contype = 'f'`

const keyNamesSQL = `SELECT string_agg(conname, ' ' ORDER BY conname) FROM pg_constraint WHERE contype = 'f' AND convalidated`

func (p *pair) value(query string) (value string) {
	p.t.Helper()
	rig.Must(p.t, p.target.DB.QueryRow(query).Scan(&value))
	return value
}

func TestForeignKeysSurviveACrashAndAReleaseAndComeBackExactly(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `CREATE TABLE a_line (id INT PRIMARY KEY, item INT, shop INT, next INT);
		CREATE TABLE b_part (id INT PRIMARY KEY, item INT); CREATE TABLE z_item (id INT PRIMARY KEY, shop INT);
		INSERT INTO z_item SELECT i, 1 FROM `+numbers(500)+`;
		INSERT INTO a_line VALUES (1, 500, 1, 2), (2, NULL, NULL, 1); INSERT INTO b_part VALUES (1, 1), (20, 2)`)
	p.target.Script(t, `CREATE TABLE z_item (id int PRIMARY KEY, shop int, UNIQUE (id, shop)); INSERT INTO z_item VALUES (3, 9);
		CREATE TABLE a_line (id int PRIMARY KEY, item int, shop int, next int CONSTRAINT "odd, ""name"" (1)" REFERENCES a_line DEFERRABLE INITIALLY DEFERRED,
			CONSTRAINT pair FOREIGN KEY (item, shop) REFERENCES z_item (id, shop) MATCH FULL ON UPDATE CASCADE ON DELETE SET NULL);
		COMMENT ON CONSTRAINT pair ON a_line IS 'it''s a \ pair';
		ALTER TABLE a_line ADD CONSTRAINT unchecked FOREIGN KEY (shop) REFERENCES z_item NOT VALID;
		CREATE TABLE b_part (id int PRIMARY KEY, item int REFERENCES z_item) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF b_part FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF b_part DEFAULT;
		ALTER TABLE high ADD CONSTRAINT of_a_partition FOREIGN KEY (id) REFERENCES z_item;
		CREATE SCHEMA "O'ther"; CREATE TABLE "O'ther"."no(t) copied" ("it,em" int CONSTRAINT inward REFERENCES z_item ON DELETE CASCADE);
		INSERT INTO "O'ther"."no(t) copied" VALUES (3)`)
	p.target.Exec(t, `DO $$ DECLARE g record; BEGIN FOR g IN SELECT tgrelid::regclass AS rel, tgname FROM pg_trigger t JOIN pg_constraint k
		ON k.oid = tgconstraint WHERE conname = 'inward' LOOP EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', g.rel, g.tgname); END LOOP; END $$`)
	before := p.value(keysSQL)

	p.expect(1, "run", "--until-caught-up") // for its rows
	p.holds(keysSQL, before)

	p.configure("existing_rows = 'replace'\n[source.copy]\nrows_per_second = 1")
	p.expect(0, "check")
	stream := p.command("run").Start(t)
	stream.WaitForLog(t, "foreign keys are set aside")
	p.holds(keysSQL, "")
	stream.Kill()
	p.target.Exec(t, "UPDATE _replicant.leases SET renewed_at = '2000-01-01'")
	mentions(t, p.expect(0, "status").Stdout, "keys aside", "inward of O'ther.no(t) copied", "and 3 more")
	released := rig.Run(t, "release", "--to", p.to).Stdout
	mentions(t, released, "still set aside", `ALTER TABLE "public"."a_line" ADD CONSTRAINT "pair" FOREIGN KEY ("item", "shop")`)

	p.configure("existing_rows = 'replace'")
	p.expect(0, "run", "--name", "second", "--until-caught-up")
	p.holds(keysSQL, before)
	p.holds(`SELECT count(*) FROM "O'ther"."no(t) copied"`, "1")
	p.holds("SELECT count(*) FROM _replicant.foreign_keys", "0")
	p.verify(0, "--name", "second")
}

// Each child refers to the next without an action, as Zabbix's items do to its value maps. So only one order of the cascades will do.
func TestCascadesReachChildrenThatReferToEachOtherInMySQLsOrder(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	schema := "CREATE TABLE host (id INT PRIMARY KEY)"
	rows := "INSERT INTO host VALUES (1)"
	before := "host"
	for i, child := range []string{"c", "e", "a", "f", "b", "d"} {
		schema += fmt.Sprintf(`; CREATE TABLE %s (id INT PRIMARY KEY, host INT, other INT, FOREIGN KEY (other) REFERENCES %s (id),
			CONSTRAINT key_%d FOREIGN KEY (host) REFERENCES host (id) ON DELETE CASCADE)`, child, before, 9-i)
		rows += fmt.Sprintf("; INSERT INTO %s VALUES (1, 1, NULLIF(%d > 0, 0))", child, i)
		before = child
	}
	p.source.Script(t, schema+"; "+rows)
	p.target.Exec(t, schema)
	p.catchUp()
	p.source.Exec(t, "DELETE FROM host")
	p.catchUp()
	p.holds("SELECT count(*) FROM c", "0")
}

func TestAKeyBetweenTwoStreamsWaitsForTheLastCutover(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, "CREATE TABLE item (id INT PRIMARY KEY); CREATE TABLE line (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES item (id))")
	p.target.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE line (id int PRIMARY KEY, item int CONSTRAINT own REFERENCES item)")
	as := func(table string, args ...string) string {
		p.configure(fmt.Sprintf("[source]\ninclude = ['%s.%s']", p.source.Name, table))
		if args[0] == "cutover" {
			p.command("run", "--name", table).Start(t).WaitForLog(t, "streaming")
		}
		return p.expect(0, append(args, "--name", table)...).Stdout
	}
	as("item", "run", "--until-caught-up")
	as("line", "run", "--until-caught-up")
	p.source.Exec(t, "INSERT INTO item VALUES (1)", "INSERT INTO line VALUES (1, 1)")
	as("line", "run", "--until-caught-up") // ahead of its parent
	listed := as("line", "cutover", "--writes-stopped")
	mentions(t, listed, "until the cutover of the last one", `ADD CONSTRAINT "own"`)
	if strings.Contains(listed, "is not captured") {
		t.Errorf("MySQL's key is listed as lost, although the target has its own:\n%s", listed)
	}
	p.holds(keyNamesSQL, "")
	as("item", "cutover", "--writes-stopped")
	p.holds(keyNamesSQL, "own")
}

func TestACutoverAndTheStreamMayRestoreAKeyTogether(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `CREATE TABLE item (id INT PRIMARY KEY); CREATE TABLE line (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES item (id));
		SET foreign_key_checks = 0; INSERT INTO line VALUES (1, 1)`)
	p.target.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE line (id int PRIMARY KEY, item int CONSTRAINT own REFERENCES item)")
	p.catchUp()
	p.interpose(pgproxy.PostgreSQL)
	p.source.Exec(t, "INSERT INTO item VALUES (1)")
	p.target.Exec(t, "INSERT INTO item VALUES (1)")
	// Each that would add the key finds that the other has just done so.
	p.proxy.Intercept(func(s *pgproxy.Statement) *pgproxy.Refusal {
		if strings.Contains(s.Sent, `CONSTRAINT "own"`) || strings.Contains(s.Sent, `IF EXISTS "own"`) {
			_, _ = p.target.DB.Exec("SET lock_timeout = 50; ALTER TABLE line ADD CONSTRAINT own FOREIGN KEY (item) REFERENCES item NOT VALID")
		}
		return nil
	})
	p.follow()
	p.expect(0, "cutover", "--writes-stopped")
	p.holds(keyNamesSQL, "own")
	p.holds("SELECT count(*) FROM _replicant.foreign_keys", "0")
}

func TestNoKeyIsDroppedThatTheUserCouldNotRestore(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	user := p.source.Name
	p.source.Exec(t, "CREATE TABLE line (id INT PRIMARY KEY, item INT)", "INSERT INTO line VALUES (1, 1)")
	p.target.Exec(t, strings.ReplaceAll(`CREATE ROLE @ LOGIN; GRANT CREATE ON DATABASE `+p.target.Name+` TO @; GRANT CREATE ON SCHEMA public TO @;
		CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1); GRANT SELECT ON item TO @;
		CREATE TABLE line (id int PRIMARY KEY, item int CONSTRAINT fk REFERENCES item); ALTER TABLE line OWNER TO @`, "@", user))
	p.to = strings.Replace(p.to, "postgres@", user+"@", 1)
	grant := `GRANT REFERENCES ON "public"."item" TO ` + user + ";"
	mentions(t, p.expect(1, "check").Stdout, grant)
	mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, grant)
	p.holds(keyNamesSQL, "fk")

	p.target.Exec(t, grant)
	mentions(t, p.expect(0, "run", "--until-caught-up").Stderr, "foreign keys are restored")
	p.holds(keyNamesSQL, "fk")
}

func TestAViolatedKeyStaysAsideAndFollowsDDL(t *testing.T) {
	t.Parallel()
	for _, engine := range pgproxy.Engines() {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			p.source.Script(t, `CREATE TABLE item (id INT PRIMARY KEY); INSERT INTO item VALUES (1);
				CREATE TABLE a (id INT PRIMARY KEY, fine INT, broken INT, ended INT, gone INT, CONSTRAINT ended FOREIGN KEY (ended) REFERENCES item (id));
				CREATE TABLE late (id INT PRIMARY KEY, item INT, other INT); INSERT INTO late VALUES (1, 1, 2), (2, 1, 1);
				SET foreign_key_checks = 0; INSERT INTO a VALUES (1, 1, 7, 8, 9)`)
			p.target.Script(t, `CREATE TABLE item (id int PRIMARY KEY);
				CREATE TABLE a (id int PRIMARY KEY, fine int CONSTRAINT fine REFERENCES item, broken int CONSTRAINT broken REFERENCES item,
					ended int CONSTRAINT ended REFERENCES item, gone int CONSTRAINT gone REFERENCES item);
				COMMENT ON CONSTRAINT fine ON a IS 'fine';
				CREATE TABLE late (id int PRIMARY KEY, item int CONSTRAINT late REFERENCES item, other int CONSTRAINT self REFERENCES late)`)
			stream := p.command("run", "--exclude", p.source.Name+".late").Start(t)
			stream.WaitForLog(t, "constraint=gone")
			p.holds(keyNamesSQL, "fine late self")
			p.holds("SELECT obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conname = 'fine'", "fine")
			p.source.Script(t, `INSERT INTO a (id, broken) VALUES (2, 7); ALTER TABLE a DROP FOREIGN KEY ended;
				ALTER TABLE a DROP gone, RENAME COLUMN broken TO mended; RENAME TABLE item TO thing; INSERT INTO a (id) VALUES (3)`)
			p.await(stream, "SELECT 1 FROM a HAVING count(*) = 3")
			stream.Stop(t)

			refused := p.expect(1, "cutover", "--dry-run", "--exclude", p.source.Name+".late")
			mentions(t, refused.Stdout+refused.Stderr, "foreign key broken of", "2 rows: id=1, id=2")

			p.source.Exec(t, "INSERT INTO thing VALUES (7), (8)")
			p.catchUp()
			p.holds(keyNamesSQL, "broken fine late self")
			p.holds("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'broken'", "FOREIGN KEY (mended) REFERENCES thing(id)")
			p.holds("SELECT count(*) FROM _replicant.foreign_keys", "0")
			p.verify(0)
		})
	}
}
