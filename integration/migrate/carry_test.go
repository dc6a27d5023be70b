package migrate

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// refuses checks that the target refuses a statement, for a reason that has some text in it.
func (p *pair) refuses(statement, reason string) {
	p.t.Helper()
	if _, err := p.target.DB.Exec(statement); err == nil || !strings.Contains(err.Error(), reason) {
		p.t.Errorf("%s: got %v, want an error with %q", statement, err, reason)
	}
}

const legacy = `SET sql_mode = '';
CREATE TABLE post (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, slug VARCHAR(5) COMMENT 'it''s a \\ name', votes TINYINT UNSIGNED,
  state ENUM('new','old') NOT NULL, kind ENUM('a','b'), code CHAR(3),
  written DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP, sent DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00', due DATE NOT NULL,
  seen TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP, odd INT NOT NULL DEFAULT (CRC32('x')), body TEXT, secret VARCHAR(9) NOT NULL DEFAULT 'hunter2',
  UNIQUE KEY by_slug (slug), FULLTEXT KEY words (body)) COMMENT 'Posts';
CREATE TABLE own (id INT PRIMARY KEY, n TINYINT UNSIGNED NOT NULL, name VARCHAR(3) UNIQUE, seen TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP) COMMENT 'Mine';
CREATE VIEW recent AS SELECT id FROM post WHERE votes > 41;
CREATE TRIGGER counted BEFORE INSERT ON own FOR EACH ROW SET NEW.n = 42;
CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN n * 2;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM own;
INSERT INTO post (id, slug, kind, due) VALUES (1, 'one', 'wrong', '0000-00-00')`

func TestCutoverCarriesBehaviour(t *testing.T) {
	t.Parallel()
	for _, engine := range pgproxy.Engines() {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			p.configure(`[columns]` + "\n" + `masks = [{ columns = ["DB.post.secret"], with = "asterisks", length = 3 }]`)
			p.source.Script(t, legacy)
			p.target.Exec(t, "CREATE TABLE own (id int PRIMARY KEY, n int, name text UNIQUE, seen timestamptz)")
			p.catchUp()
			p.follow()
			script := strings.ReplaceAll(p.expect(0, "cutover", "--writes-stopped", "--source", p.source.RootURL()).Stdout, p.source.Name+".", "")
			mentions(t, script, `ANALYZE "public"."own"`, `GRANT USAGE ON SCHEMA "public" TO app`, `search_path = "public"`,
				"SET NEW.n = 42", "RETURN n * 2", "EVERY 1 DAY", "`votes` > 41", "FULLTEXT KEY `words` (`body`)",
				"`sent` datetime NOT NULL DEFAULT '0000-00-00 00:00:00'", "rows hold NULL", "id=1", "rows hold the empty value", "its own definition rules")
			for _, common := range []string{"NULL or 0 draws no number", "does not move the counter", "years after 9999", "spaces beyond the length", "the transaction began"} {
				if n := strings.Count(script, common); n != 1 {
					t.Errorf("%q is listed %d times", common, n)
				}
			}
			if strings.Contains(script, "hunter2") || len(script) > 30_000 {
				t.Errorf("the script shows a hidden default, or a collation's weights:\n%.30000s", script)
			}

			p.holds("INSERT INTO post (slug) VALUES ('two') RETURNING concat_ws(' ', state, written IS NOT NULL, num_nulls(sent, due, odd))", "new t 3")
			p.target.Exec(t, "UPDATE post SET votes = 1 WHERE id = 1", "INSERT INTO own (id, n, name) VALUES (1, -1, 'long'), (2, NULL, 'LONG')")
			for assignment, reason := range map[string]string{
				"written = NULL": "null", "votes = 256": "mysql_votes_range", "id = -1": "mysql_id_range", "slug = 'longer'": "mysql_slug_length",
				"state = ''": "mysql_state_members", "kind = 'c'": "mysql_kind_members", "slug = 'TWO'": "mysql_unique_post_by_slug",
			} {
				p.refuses("UPDATE post SET "+assignment+" WHERE id = 1", reason)
			}
			if engine != pgproxy.DSQL {
				p.holds("SELECT concat_ws('/', obj_description('post'::regclass), col_description('post'::regclass, 2), obj_description('own'::regclass))", `Posts/it's a \ name`)
			}
			if engine == pgproxy.PostgreSQL {
				migrateFurther(p)
			}
		})
	}
}

// migrateFurther does what an application's later migrations would, which know nothing of what the cutover has added.
func migrateFurther(p *pair) {
	var unique string
	rig.Must(p.t, p.target.DB.QueryRow("SELECT indexname FROM pg_indexes WHERE indexname LIKE 'post_by_slug%'").Scan(&unique))
	p.target.Exec(p.t, "ALTER TABLE post ALTER slug TYPE varchar(20)", "UPDATE post SET slug = 'much longer' WHERE id = 1")
	p.refuses("UPDATE post SET slug = 'twó' WHERE id = 1", "mysql_unique_post_by_slug")
	p.target.Exec(p.t, "DROP INDEX "+unique, "UPDATE post SET slug = 'two'", "REINDEX TABLE post",
		"ALTER TABLE post ALTER votes TYPE boolean USING votes > 0, ALTER written TYPE timestamp(6), ALTER id TYPE bigint, DROP code",
		"ALTER TABLE post RENAME seen TO changed", "ALTER TABLE post RENAME kind TO sort", "UPDATE post SET changed = '2001-01-01'")
	p.holds(`UPDATE post SET id = 5000000000, state = 'OLD', written = '2001-01-01 00:00:00.25' WHERE id = 1
		RETURNING concat_ws(' ', state, written, changed > '2020-01-01')`, "old 2001-01-01 00:00:00.25 t")
	p.target.Exec(p.t, "ALTER TABLE post DROP changed CASCADE", "UPDATE post SET votes = false")
}

func TestUniqueTextLastsAsLongAsItsKey(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.configure(`profile = "application"`)
	p.source.Script(t, `CREATE TABLE person (code VARCHAR(5) PRIMARY KEY, n INT, name VARCHAR(9), bio TEXT,
		UNIQUE KEY by_name (n, name), UNIQUE KEY the_bio (bio(3))); INSERT INTO person VALUES ('é', 1, 'José', 'ábc')`)
	p.catchUp()
	p.follow()
	p.expect(0, "cutover", "--writes-stopped")
	const (
		sameCode = "INSERT INTO people VALUES ('E')"
		sameName = "INSERT INTO people VALUES ('a', 1, 'jose')"
		sameBio  = "INSERT INTO people VALUES ('b', 2, 'Ann', 'abcd')"
	)
	p.target.Exec(t, "ALTER TABLE person RENAME TO people", "ALTER INDEX person_pkey RENAME TO people_pkey",
		"ALTER TABLE people RENAME CONSTRAINT by_name TO by_label", "ALTER TABLE people RENAME name TO label",
		"ALTER TABLE people ALTER label TYPE varchar(20)", "REINDEX TABLE CONCURRENTLY people", "VACUUM FULL people",
		"CREATE UNIQUE INDEX successor ON people (label, n) INCLUDE (code)", "ALTER TABLE people DROP CONSTRAINT by_label")
	p.target = p.target.Restored(t)
	p.refuses(sameCode, "mysql_unique_person_primary")
	p.refuses(sameName, "mysql_unique_person_by_name")
	p.refuses(sameBio, "mysql_unique_person_the_bio")

	p.target.Exec(t, "DROP INDEX CONCURRENTLY the_bio", sameBio)
	p.refuses(sameName, "mysql_unique_person_by_name")
	p.target.Exec(t, "DROP INDEX successor; ALTER TABLE people DROP CONSTRAINT people_pkey", sameName, sameCode)
}

func TestCutoverCarriesWhatAllShardsHave(t *testing.T) {
	t.Parallel()
	p := newPairOn(t, rig.MySQL(t, rig.MariaDB), pgproxy.PostgreSQL)
	p.configure(`merge = [{ from = "DB.part_*", into = "public.part", shard_column = "shard" }]`)
	p.source.Script(t, `CREATE TABLE part_1 (id INT PRIMARY KEY, n TINYINT, name VARCHAR(3) UNIQUE, note VARCHAR(2), met DATETIME);
		CREATE TABLE part_2 LIKE part_1; ALTER TABLE part_2 MODIFY note VARCHAR(9);
		INSERT INTO part_1 (id, name) VALUES (1, 'a'); INSERT INTO part_2 (id, name) VALUES (1, 'A')`)
	user := p.source.Name // who may not create an event trigger
	p.target.Exec(t, "CREATE ROLE "+user+" LOGIN", "GRANT CREATE ON DATABASE "+p.target.Name+" TO "+user, "GRANT CREATE ON SCHEMA public TO "+user)
	p.to = strings.Replace(p.to, "postgres@", user+"@", 1)
	p.catchUp()
	p.follow()
	mentions(t, p.expect(0, "cutover", "--writes-stopped").Stdout, "do not all have the column", "`note` varchar(2)", "--   CREATE EVENT TRIGGER")
	p.refuses("UPDATE part SET n = 128", "mysql_n_range")
	p.refuses("INSERT INTO part (id, name, shard) SELECT 2, 'á', min(shard) FROM part", "mysql_unique_part_name")
	p.holds("UPDATE part SET note = 'longer', met = '2001-01-01 00:00:00.9' RETURNING met::text", "2001-01-01 00:00:00") // MariaDB does not round
}
