package migrate

import (
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const conversions = `datetime_zone = "Asia/Tokyo"
convert = { "*.title" = "utf8", "*.token" = "utf8", "*.packed" = "bytea_text", "*.took" = "microseconds", "*.clock" = "unix_seconds", ` +
	`"*.*_at" = "utc:%Y%m%d%H%i%s", "*.day" = "local:%d.%m.%Y %H:%i", "*.lap" = "seconds", float = "shortest" }
`

const convertedTables = `CREATE TABLE page (title BINARY(8), made_at BINARY(14), token BINARY(4) DEFAULT 'x', packed BLOB, took BIGINT, lap DECIMAL(8,3),
	ends_at VARBINARY(14), seen_at BINARY(14) NOT NULL DEFAULT '', real_at TIMESTAMP NULL, day VARCHAR(16), PRIMARY KEY (title, made_at));
CREATE TABLE link (title BINARY(8), made_at BINARY(14), took BIGINT, FOREIGN KEY (title, made_at) REFERENCES page (title, made_at) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE trend (clock INT PRIMARY KEY, n INT) PARTITION BY RANGE (clock) (PARTITION old VALUES LESS THAN (100), PARTITION new VALUES LESS THAN MAXVALUE);
INSERT INTO page VALUES ('é', '20240229235959', 'ab', X'ff005c', -90000000001, 1.5, 'infinity', '', NULL, '31.01.2024 09:00'),
	('b', 'infinity', '', '', 3153600000000001, 0, '', '00010101000000', NULL, NULL), ('c', '19700101000000', NULL, NULL, 0, NULL, NULL, '', NULL, '');
INSERT INTO link SELECT title, made_at, took FROM page; INSERT INTO link SELECT * FROM link;
INSERT INTO trend VALUES (-1, 0), (0, 0), (1700000000, 0);
CREATE TABLE work (hours FLOAT PRIMARY KEY, rate FLOAT(7,2) DEFAULT 0.1);
INSERT INTO work VALUES (2.7, 1.15), (1e0 / 3, NULL), (1.1e-30, 0), (-3.4e38, 99999.99)`

func TestConversionsHoldInCopiesChangesDDLAndVerify(t *testing.T) {
	t.Parallel()
	for _, engine := range pgproxy.Engines() {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			p.source.Script(t, convertedTables)
			p.target.Exec(t, `CREATE TABLE page (title varchar(8), made_at timestamptz, token text, packed text, took interval, lap time, ends_at timestamptz,
				seen_at timestamptz NOT NULL, real_at timestamptz, day timestamptz, PRIMARY KEY (title, made_at))`)
			p.configure(conversions)
			p.catchUp()
			p.holds(`SELECT concat_ws('|', made_at AT TIME ZONE 'UTC', token, packed, took, lap, ends_at, seen_at, day AT TIME ZONE 'UTC') FROM page WHERE title = 'é'`,
				`2024-02-29 23:59:59|ab|\xff005c|-25:00:00.000001|00:00:01.5|infinity|-infinity|2024-01-31 00:00:00`)

			p.source.Script(t, `UPDATE page SET title = 'd', took = 5 WHERE took = 0; DELETE FROM link WHERE took = 0 LIMIT 1;
				INSERT INTO page (title, made_at) VALUES ('e', '99991231235959'); INSERT INTO link SELECT title, made_at, 1 FROM page WHERE took IS NULL;
				DELETE FROM page WHERE took IS NULL; ALTER TABLE trend DROP PARTITION old;
				ALTER TABLE trend ADD took INT NOT NULL DEFAULT 1500000, ADD next_at CHAR(14) DEFAULT '20300101000000'; ALTER TABLE trend MODIFY took BIGINT;
				INSERT INTO work (hours) VALUES (1234.567); DELETE FROM work WHERE rate IS NULL`)
			p.catchUp()
			p.holds("SELECT string_agg(concat(hours, '|', rate), ' ' ORDER BY hours) FROM work", "-3.4e+38|99999.99 1.1e-30|0 2.7|1.15 1234.567|0.1")
			p.holds(`SELECT string_agg(concat_ws('|', clock AT TIME ZONE 'UTC', took, next_at AT TIME ZONE 'UTC'), ' ') FROM trend`,
				"2023-11-14 22:13:20|00:00:01.5|2030-01-01 00:00:00")
			p.holds(`SELECT string_agg(title, '' ORDER BY title COLLATE "C") FROM link`, "bbdéé")
			converted := []string{"page: 1 by zero_dates ends_at", "page: 2 by zero_dates seen_at", "page: 1 by zero_dates day"}
			sameLines(t, p.verify(0).findings(), converted...)

			p.target.Script(t, `UPDATE page SET took = took + '1 microsecond', ends_at = now(), token = 'long one' WHERE title = 'b';
				DELETE FROM page WHERE title = 'd'; UPDATE trend SET next_at = next_at + '0.5 seconds'; UPDATE work SET rate = rate::float4 WHERE hours = 2.7`)
			sameLines(t, p.verify(3, "--repair").findings(), append(converted,
				"page: 1 changed 696e66696e697479000000000000/6200000000000000 token,took,ends_at",
				"page: 1 missing 3139373030313031303030303030/6400000000000000", "page: repair rows",
				"trend: 1 changed 1700000000 next_at", "trend: repair rows", "work: 1 changed 2.7 rate", "work: repair table")...)

			p.catchUp()
			p.verify(0)
		})
	}
}

func TestAnotherConversionReloadsAndAnUnreadableValueWaits(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `CREATE TABLE job (id INT PRIMARY KEY, took BIGINT, at VARCHAR(14)); INSERT INTO job VALUES (1, 2, NULL)`)
	p.target.Exec(t, "CREATE TABLE job (id int PRIMARY KEY, took interval, at timestamptz)")
	mentions(t, p.expect(1, "check").Stdout, `.job.took" = "microseconds" to target.convert`, `.job.at" = "utc:%Y%m%d%H%i%s" to target.convert`)
	p.configure(`convert = { "DB.job.took" = "microseconds", "DB.job.at" = "utc:%Y%m%d%H%i%s" }`)
	p.catchUp()

	const settings = "dead_letters = true\n" + `convert = { "DB.job.took" = "seconds", "DB.job.at" = "utc:%Y%m%d%H%i%s" }`
	p.configure(settings)
	p.source.Exec(t, "UPDATE job SET at = '20240101000000'")
	p.catchUp()
	p.holds("SELECT took::text FROM job", "00:00:02")
	p.source.Exec(t, "INSERT INTO job VALUES (2, 3, 'soon')")
	p.catchUp()
	p.configure(settings + "\ninvalid_dates = 'null'")
	if retried := (rig.Command{Dir: p.dir, Args: []string{"dead-letters", "retry", "--to", p.to, "--config", "config.toml"}}).Run(t); retried.ExitCode != 0 {
		t.Fatal(retried.Stdout, retried.Stderr)
	}
	p.holds("SELECT concat(took, at) FROM job WHERE id = 2", "00:00:03")
	sameLines(t, p.verify(0).findings(), "job: 1 by invalid_dates at")
}

func TestConversionsHoldForReceivedEventsAndMergedShards(t *testing.T) {
	t.Parallel()
	const (
		table  = "(token BINARY(4) PRIMARY KEY, packed BLOB, took BIGINT DEFAULT 7, clock INT, made_at CHAR(14), real_at DATETIME)"
		values = "VALUES ('ab', X'ff', 1500000, 60, '20240101000000', '2024-01-01 09:00:00')"
		row    = `(ab,"\\xff",00:00:01.5,"1970-01-01 00:01:00+00","2024-01-01 00:00:00+00")`
	)
	for _, format := range []string{"debezium-schema", "debezium"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, pgproxy.PostgreSQL)
			p.source.Exec(t, "CREATE TABLE t "+table, "INSERT INTO t "+values)
			if format == "debezium" {
				p.target.Exec(t, "CREATE TABLE t (token text PRIMARY KEY, packed text, took interval, clock timestamptz, made_at timestamptz, real_at timestamp)")
			}
			p.configure(conversions)
			p.receive(0, format)
			p.rows("SELECT token, packed, took, clock, made_at FROM t", row)
		})
	}
	t.Run("merged", func(t *testing.T) {
		t.Parallel()
		p := newPair(t, pgproxy.PostgreSQL)
		p.source.Exec(t, "CREATE TABLE t_1 "+table, "CREATE TABLE t_2 LIKE t_1", "INSERT INTO t_1 "+values, "INSERT INTO t_2 "+values)
		p.configure(conversions + `merge = [{ from = "DB.t_*", into = "public.t", shard_column = "shard" }]`)
		p.catchUp()
		p.source.Script(t, "ALTER TABLE t_1 ADD lap INT DEFAULT 90; ALTER TABLE t_2 MODIFY clock BIGINT; UPDATE t_2 SET real_at = NULL")
		p.catchUp()
		p.rows("SELECT DISTINCT token, packed, took, clock, made_at FROM t", row)
		p.rows("SELECT lap FROM t ORDER BY shard", "(00:01:30) ()")
		p.verify(0)
	})
}

func TestAKeyThatTheTargetLacksCanBeLeftOut(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `CREATE TABLE user (id INT PRIMARY KEY); INSERT INTO user VALUES (1), (2), (3);
		CREATE TABLE word (id INT AUTO_INCREMENT PRIMARY KEY, user INT, data TEXT, note TEXT, FOREIGN KEY (user) REFERENCES user (id) ON DELETE CASCADE);
		INSERT INTO word (user, data) SELECT NULL, 'twin' FROM `+numbers(300)+`; INSERT INTO word (user, data) SELECT id, 'own' FROM user`)
	p.target.Script(t, `CREATE TABLE "user" (id int PRIMARY KEY); CREATE TABLE word ("user" int UNIQUE REFERENCES "user" ON DELETE CASCADE, data text)`)
	mentions(t, p.expect(1, "check").Stdout, `\.word\.id' to columns.exclude`, `\.word\.note' to columns.exclude`)

	p.configure("[columns]\nexclude = ['DB\\.word\\.id', 'DB\\.word\\.note']\n[source.copy]\nrows_per_second = 300")
	p.expect(0, "check")
	stream := p.follow()
	p.source.Script(t, `UPDATE word SET data = 'changed' WHERE id IN (1, 300); DELETE FROM word WHERE id IN (2, 299); UPDATE word SET id = 999 WHERE id = 3`)
	p.await(stream, "SELECT 1 FROM word HAVING count(*) = 301")
	p.source.Script(t, `ALTER TABLE word ADD extra INT; UPDATE word SET data = 'new', note = 'n' WHERE user = 1; DELETE FROM user WHERE id = 2`)
	p.await(stream, "SELECT 1 FROM word HAVING count(*) = 300")
	p.verify(0)

	p.source.Script(t, "SET binlog_row_image = 'MINIMAL'; DELETE FROM word WHERE user = 3")
	if code := stream.Wait(t); code != 1 {
		t.Errorf("the stream exited with %d", code)
	}
	mentions(t, stream.Stderr(), "binlog_row_image = FULL", "--skip-changes")
	p.holds("SELECT count(*) FROM word", "300")
	p.expect(0, "reload", "--skip-changes", p.source.Name+".word")
	p.catchUp()
	p.verify(0)
}

func TestAKeyCanBeLeftOutOfATableThatIsFilled(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 1), (2, 1), (3, 3)")
	p.catchUp()
	p.configure("[columns]\nexclude = ['DB\\.t\\.id']")
	p.source.Exec(t, "DELETE FROM t WHERE id = 1")
	p.catchUp()
	p.rows("SELECT * FROM t ORDER BY n", "(1) (3)")
	p.source.Exec(t, "SET sql_log_bin = 0", "CREATE TABLE child (id INT PRIMARY KEY, n INT, FOREIGN KEY (id) REFERENCES t (id))", "SET sql_log_bin = 1")
	mentions(t, p.expect(1, "check").Stdout, "the rule of its foreign key's parent", "give it a mask with a hash")
	p.source.Exec(t, "SET sql_log_bin = 0", "DROP TABLE child", "SET sql_log_bin = 1")

	p.configure("[columns]\nallow_clear = true")
	p.source.Exec(t, "UPDATE t SET n = 4 WHERE id = 3")
	p.catchUp()
	p.source.Exec(t, "ALTER TABLE t ADD m INT", "UPDATE t SET m = 5 WHERE id = 3")
	p.catchUp()
	p.rows("SELECT id, n, m FROM t ORDER BY n", "(2,1,) (3,4,5)")
	p.holds("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass", "PRIMARY KEY (id)")
}
