package migrate

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const applicationProfile = "profile = \"application\"\n"

// hasColumns checks the names and types of a table's columns.
func (p *pair) hasColumns(table, want string) {
	p.t.Helper()
	p.holds(`SELECT string_agg(attname || ' ' || replace(format_type(atttypid, atttypmod), ' without time zone', ''), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = '`+table+`'::regclass AND attnum > 0 AND NOT attisdropped`, want)
}

func TestTheApplicationProfileIsFollowedWithoutReloads(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.asPlainUser()
	if p.target.Server.Major(t) < 13 { // only a superuser may
		p.target.Exec(t, "CREATE EXTENSION citext")
	}
	p.configure(applicationProfile + `names = "lower"` + "\n" + `types = { "DB.Account.*_uuid" = "uuid", "decimal(19,4)" = "numeric" }`)
	p.source.Script(t, `CREATE TABLE Account (ID BIGINT UNSIGNED PRIMARY KEY, Login VARCHAR(8) NOT NULL DEFAULT 'Guest', hash CHAR(4) COLLATE utf8mb4_bin, bio TEXT,
  active BOOL NOT NULL DEFAULT 1, seen BIT(1), wakes TIME(2), made DATETIME, state ENUM('new', 'Old'), own_UUID CHAR(32), credit DECIMAL(19,4),
  UNIQUE KEY (Login), UNIQUE KEY (own_UUID), KEY (bio(300)));
INSERT INTO Account VALUES (9223372036854775807, 'Ann', 'aB', 'Hello', 1, 0, '24:00:00', '2020-01-01', 'Old', REPEAT('a', 32), 1.5),
  (2, 'Bob', NULL, NULL, 0, 1, '01:02:03.45', NULL, NULL, NULL, NULL);
CREATE TABLE badge (id INT PRIMARY KEY, owner CHAR(32), FOREIGN KEY (owner) REFERENCES Account (own_UUID));
CREATE TABLE tag (name VARCHAR(9) PRIMARY KEY, n INT); INSERT INTO tag VALUES ('José', 1), ('go', 2), ('sql', 3);
CREATE TABLE tagged (id INT PRIMARY KEY, tag VARCHAR(12), FOREIGN KEY (tag) REFERENCES tag (name) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO tagged VALUES (1, 'JOSE'), (2, 'josé'), (3, 'GO'), (4, 'sql');
CREATE TABLE twins (word VARCHAR(3), flag BOOL); INSERT INTO twins VALUES ('a', 1), ('A', 1), ('A', 1)`)
	p.catchUp()
	p.hasColumns("account", "id bigint, login citext_8, hash character varying(4), bio citext, active boolean, seen boolean, wakes time(2), made timestamp(0), "+
		"state citext, own_uuid uuid, credit numeric")
	p.hasColumns("badge", "id integer, owner uuid")
	p.holds("SELECT count(*) FROM account WHERE login = 'aNN' AND login IN ('ANN', 'x') AND bio LIKE 'hELL%' AND state = 'old' AND hash <> 'ab' AND active", "1")
	for _, refused := range []string{"INSERT INTO account (id, login) VALUES (3, 'ANN')", "INSERT INTO account (id, login) VALUES (3, 'ninechars')"} {
		if _, err := p.target.DB.Exec(refused); err == nil {
			t.Errorf("the target takes %s", refused)
		}
	}

	p.source.Script(t, `DELETE FROM tag WHERE name = 'jose'; UPDATE tag SET name = 'Go' WHERE name = 'go';
BEGIN; DELETE FROM tag WHERE name = 'sql'; INSERT INTO tag VALUES ('SQL', 4); COMMIT;
DELETE FROM twins WHERE BINARY word = 'a'; UPDATE Account SET Login = 'ANN', active = 0 WHERE Login = 'ann';
ALTER TABLE Account MODIFY Login VARCHAR(20) NOT NULL DEFAULT 'Guest', MODIFY hash VARCHAR(6) COLLATE utf8mb4_bin, MODIFY active TINYINT NOT NULL DEFAULT 1,
  MODIFY wakes TIME(4), MODIFY made DATETIME(3), ADD Nick VARCHAR(5) NOT NULL DEFAULT 'None', ADD staff BOOL NOT NULL DEFAULT 0;
ALTER TABLE Account MODIFY bio TEXT COLLATE utf8mb4_bin, MODIFY hash VARCHAR(6) COLLATE utf8mb4_general_ci;
INSERT INTO Account (ID, Login, active, wakes) VALUES (3, 'fourteen chars', 7, '00:00:00.0001')`)
	if log := p.expect(0, "run", "--until-caught-up").Stderr; regexp.MustCompile("reloaded|copied again|could not").MatchString(log) {
		t.Errorf("the changes were not followed:\n%s", log)
	}
	p.hasColumns("account", "id bigint, login citext_20, hash citext_6, bio text, active smallint, seen boolean, wakes time(4), made timestamp(3), "+
		"state citext, own_uuid uuid, credit numeric, nick citext_5, staff boolean")
	p.rows("SELECT id, tag FROM tagged", "(3,Go)")
	p.equalsSource()

	// An application's later migration takes the limit away with the type.
	p.target.Exec(t, "BEGIN; ALTER TABLE account ALTER login TYPE varchar(30); UPDATE account SET login = repeat('x', 30) WHERE id = 2; ROLLBACK")
}

func TestTheMendOfAValueThatTheProfileRefusesLasts(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.configure(applicationProfile)
	p.source.Exec(t, `CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, flag BOOL NOT NULL DEFAULT 1, took TIME DEFAULT '01:00', n TINYINT,
		code VARCHAR(3) COLLATE utf8mb4_danish_ci UNIQUE)`, "INSERT INTO t (id, n, code) VALUES (1, 1, 'aa')")
	p.catchUp()
	for _, c := range []struct{ column, statement string }{
		{"flag", "INSERT INTO t (id, flag) VALUES (2, 2)"},
		{"took", "INSERT INTO t (id, took) VALUES (3, '-30:00')"},
		{"id", "INSERT INTO t (id) VALUES (18446744073709551615)"},
		{"code", "INSERT INTO t (id, code) VALUES (6, 'aA')"}, // in Danish, only the other is one letter
		{"n", "INSERT INTO t (id, n) VALUES (4, 5); ALTER TABLE t MODIFY n BOOL"},
	} {
		p.source.Script(t, c.statement)
		stop := p.stops()
		mentions(t, stop, fmt.Sprintf("column %q", c.column))
		p.obey(stop)
	}
	p.source.Exec(t, "ALTER TABLE t ALTER flag SET DEFAULT 3, MODIFY took TIME(3), ADD more BOOL", "INSERT INTO t (id, took) VALUES (5, '100:00:00.5')")
	p.catchUp()
	p.hasColumns("t", "id numeric(20,0), flag smallint, took interval, n smallint, code text, more boolean")
	p.equalsSource()

	p.configure("")
	stop := p.expect(2, "run", "--until-caught-up").Stderr
	mentions(t, stop, `created under target.profile = "application"`)
	p.target.Exec(t, regexp.MustCompile(`DROP TABLE [^;]*`).FindString(stop))
	p.expect(0, "reload", p.source.Name+".t")
	p.catchUp()
	p.hasColumns("t", "id numeric(20,0), flag smallint, took interval, n smallint, code text, more smallint")
	p.equalsSource()
}

func TestAReloadRespellsKeysThatIgnoreCase(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.target.Exec(t, "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext") // which is on nobody's search path
	p.configure(applicationProfile)
	const beyondOneStep = 10_100
	p.source.Exec(t, "CREATE TABLE large (k VARCHAR(9) PRIMARY KEY, n INT)", "INSERT INTO large SELECT CONCAT('Key', i), i FROM "+numbers(beyondOneStep),
		"CREATE TABLE small (k VARCHAR(9) PRIMARY KEY)", "INSERT INTO small VALUES ('One'), ('Two')",
		"CREATE TABLE parent LIKE small", "INSERT INTO parent SELECT * FROM small")
	p.catchUp()
	p.target.Exec(t, `UPDATE large SET k = upper(k) WHERE n % 1000 = 0; UPDATE small SET k = lower(k); UPDATE parent SET k = upper(k);
		CREATE TABLE child (k ext.citext REFERENCES parent); INSERT INTO child VALUES ('one')`)
	if large := p.verify(3).Tables[0]; large.Missing != 10 || large.Extra != 10 {
		t.Errorf("verify gives %+v", large)
	}
	p.expect(0, "reload", p.source.Name+".large", p.source.Name+".small", p.source.Name+".parent")
	p.catchUp()
	p.equalsSource()
}

func TestShardsOfUnlikeTypesMergeUnderTheProfile(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.configure(applicationProfile + `merge = [{ from = "DB.s*", into = "public.merged" }]`)
	p.source.Script(t, `CREATE TABLE s1 (k VARCHAR(4) PRIMARY KEY, flag BOOL, both_flags BOOL, word VARCHAR(3), at TIME, KEY by_word (word));
CREATE TABLE s2 (k VARCHAR(9) PRIMARY KEY, flag BOOL, both_flags BOOL, word VARCHAR(3), at TIME(3));
INSERT INTO s1 VALUES ('a', 1, 1, 'x', '01:00'); INSERT INTO s2 VALUES ('ninechars', 0, 0, 'y', '02:00:00.5')`)
	p.catchUp()
	p.hasColumns("merged", "k citext_9, flag boolean, both_flags boolean, word citext_3, at time(3)")
	p.source.Script(t, `UPDATE s1 SET k = 'A'; UPDATE s1 SET word = 'z';
ALTER TABLE s2 MODIFY flag INT, MODIFY word VARCHAR(5) COLLATE utf8mb4_bin, MODIFY k VARCHAR(10); INSERT INTO s2 VALUES ('ten chars!', 70000, 1, 'Fives', NULL)`)
	p.catchUp()
	p.hasColumns("merged", "k citext_10, flag integer, both_flags boolean, word text, at time(3)")
	p.follow().WaitForLog(t, "streaming")
	p.expect(0, "cutover", "--writes-stopped") // which verifies
	p.rows("SELECT indexname FROM pg_indexes WHERE tablename = 'merged' AND indexname NOT LIKE 'mysql%' ORDER BY 1", "(by_word) (merged_pkey)")
}

func TestCheckForeseesWhatTheProfileNeeds(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.target.Exec(t, fmt.Sprintf("CREATE ROLE %s LOGIN; CREATE SCHEMA _replicant AUTHORIZATION %[1]s; GRANT CREATE ON SCHEMA public TO %[1]s", p.source.Name))
	p.to = strings.Replace(p.to, "postgres@", p.source.Name+"@", 1)
	p.configure(applicationProfile + `types = { "char(32)" = "uuid", "*.gone" = "text" }`)
	p.source.Exec(t, "CREATE TABLE parent (id CHAR(32) PRIMARY KEY)", "CREATE TABLE child (parent VARCHAR(32), FOREIGN KEY (parent) REFERENCES parent (id))")
	mentions(t, p.expect(1, "check").Stdout, "cannot install that extension", "CREATE EXTENSION citext;", "the case of ASCII letters only",
		"no foreign key can join them", `.child.parent" = "uuid"`, `"*.gone", which matches no column`)
	p.target.Exec(t, "CREATE EXTENSION citext")
	p.catchUp()
}

func TestCutoverGivesIndexesTheirNamesAndKinds(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.target.Exec(t, "CREATE TABLE yours (n int); CREATE INDEX taken ON yours (n)")
	p.configure(applicationProfile + `names = "lower"`)
	long := strings.Repeat("x", 64)
	p.source.Script(t, `CREATE TABLE draft (id INT PRIMARY KEY, email VARCHAR(20), a INT, b INT, UNIQUE KEY Email_Key (email), KEY shared (a),
  UNIQUE KEY index_person_on_b (b), UNIQUE KEY down (a DESC, b), KEY again (a), UNIQUE KEY id_again (id), KEY post (a, id), KEY taken (b, id), KEY `+long+` (b, a));
INSERT INTO draft VALUES (1, 'a', 1, 1);
CREATE TABLE post (id INT NOT NULL, author VARCHAR(20), n INT, UNIQUE KEY post_id (id), KEY shared (n), UNIQUE KEY by_author (author),
  CONSTRAINT by_author FOREIGN KEY (author) REFERENCES draft (email) ON DELETE CASCADE)`)
	p.catchUp()
	p.source.Exec(t, "RENAME TABLE draft TO Person")
	p.catchUp()
	p.follow().WaitForLog(t, "streaming")

	p.configure(`names = "lower"`)
	mentions(t, p.expect(1, "cutover", "--writes-stopped").Stderr, "another target.profile")
	p.configure(applicationProfile + `names = "lower"`)
	p.expect(0, "cutover", "--prepare")
	p.expect(0, "cutover", "--writes-stopped")
	p.holds(`SELECT string_agg(c.relname || coalesce(':' || k.contype::text, ''), ' ' ORDER BY c.relname) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
		LEFT JOIN pg_constraint k ON k.conindid = c.oid AND k.contype <> 'f' WHERE i.indrelid IN ('person'::regclass, 'post'::regclass) AND c.relname NOT LIKE 'mysql%'`,
		"again down email_key:u id_again:u index_person_on_b person_pkey:p person_post person_shared person_taken post_by_author:u post_id:p post_shared "+long[:63])
	p.target.Exec(t, "ALTER TABLE post DROP CONSTRAINT by_author; ALTER TABLE person DROP CONSTRAINT email_key; DROP INDEX index_person_on_b, "+long)
}

func TestCutoverLeavesTheUniqueKeysOfRailsAsIndexes(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.configure(applicationProfile)
	p.source.Script(t, "CREATE TABLE ar_internal_metadata (`key` INT PRIMARY KEY, value INT, UNIQUE KEY by_value (value));"+`
CREATE TABLE pair (a INT NOT NULL, b INT NOT NULL, UNIQUE KEY pair_ids (b, a)); INSERT INTO pair VALUES (1, 2);
CREATE TABLE parent (n INT NOT NULL, UNIQUE KEY parent_n (n)); CREATE TABLE child (id INT PRIMARY KEY, n INT, FOREIGN KEY (n) REFERENCES parent (n))`)
	const kinds = `SELECT string_agg(c.relname || coalesce(':' || k.contype::text, ''), ' ' ORDER BY c.relname) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
		LEFT JOIN pg_constraint k ON k.conindid = c.oid AND k.contype <> 'f' WHERE i.indrelid IN ('ar_internal_metadata'::regclass, 'pair'::regclass, 'parent'::regclass)`
	p.catchUp()
	stream := p.follow()
	stream.WaitForLog(t, "streaming")
	p.expect(0, "cutover", "--writes-stopped")
	stream.Wait(t)
	p.holds(kinds, "ar_internal_metadata_pkey:p by_value pair_ids parent_n:p")

	p.target.Exec(t, "DROP INDEX pair_ids")
	p.expect(0, "cutover", "--undo")
	p.source.Exec(t, "UPDATE pair SET a = 3")
	p.catchUp()
	p.verify(0)
}

// A stream that opens during a cutover finds none of the names that it gave its indexes.
func TestTheStreamDoesNotRebuildIndexesThatCutoverHasRenamed(t *testing.T) {
	t.Parallel()
	// CockroachDB shows each of the final changes before the stream is retired. PostgreSQL leaves only a moment after it.
	p := newPairOn(t, rig.BorrowMySQL(t, rig.MySQL84, rig.MySQLOptions{}), pgproxy.CockroachDB)
	p.configure(applicationProfile)
	p.source.Script(t, "CREATE TABLE item (id INT PRIMARY KEY, n INT, KEY by_n (n)); INSERT INTO item VALUES (1, 1)")
	p.catchUp()
	var retiring atomic.Bool
	held, release := context.WithCancel(t.Context())
	defer release()
	p.proxy.Intercept(func(s *pgproxy.Statement) *pgproxy.Refusal {
		if strings.Contains(s.SQL, "SET retired = true") {
			retiring.Store(true)
			<-held.Done()
		}
		return nil
	})
	cutover := p.command("cutover", "--writes-stopped", "--no-verify").Start(t)
	rig.Eventually(t, "the last step of the cutover", retiring.Load)
	p.catchUp()
	release()
	if code := cutover.Wait(t); code != 0 {
		t.Fatalf("cutover exited with %d", code)
	}
	p.holds("SELECT string_agg(indexname, ' ' ORDER BY indexname) FROM pg_indexes WHERE tablename = 'item'", "by_n item_pkey")
}
