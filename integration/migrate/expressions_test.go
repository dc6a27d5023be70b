package migrate

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const ledger = `
CREATE TABLE account (id INT PRIMARY KEY, email VARCHAR(50), status VARCHAR(9) NOT NULL DEFAULT 'new', price DECIMAL(8,2), qty INT UNSIGNED, secret VARCHAR(20),
  total DECIMAL(10,2) AS (price * qty) STORED COMMENT 'gross', domain VARCHAR(50) AS (SUBSTRING_INDEX(COALESCE(email, ''), '@', -1)) VIRTUAL NOT NULL,
  taxed DECIMAL(10,2) AS (total * 1.19), sound CHAR(20) AS (SOUNDEX(email)),
  token BINARY(16) NOT NULL DEFAULT (UUID_TO_BIN(UUID())), due DATE DEFAULT (CURDATE() + INTERVAL 30 DAY), extra JSON DEFAULT (JSON_OBJECT('v', 1)),
  note TEXT DEFAULT ('it''s'), twice INT DEFAULT (id * 2), factor VARCHAR(60) AS (extra->>'$.e'),
  KEY by_total (total, domain), UNIQUE KEY one_email ((LOWER(email))), KEY by_month ((MONTH(due)) DESC, id), KEY tags ((CAST(extra->'$.tags' AS UNSIGNED ARRAY))),
  CONSTRAINT known_status CHECK (status IN ('new', 'paid')), CONSTRAINT cheap CHECK (total < 1000), CONSTRAINT lax CHECK (id < 0) NOT ENFORCED,
  CONSTRAINT not_guessed CHECK (secret <> 'hunter2'), CONSTRAINT dated CHECK (due IS NOT NULL));
CREATE TABLE visit (id INT, at DATETIME NOT NULL, found INT NOT NULL DEFAULT (id + 1), day DATE AS (DATE(at) + INTERVAL found DAY) STORED, PRIMARY KEY (id, day));
INSERT INTO visit (id, at) VALUES (1, '2024-01-01 10:00');
SET sql_mode = '';
INSERT INTO account (id, email, price, qty, due, extra) VALUES (1, 'Émile@a.org', 2.50, 3, '0000-00-00', '{"e": 1e25}'), (2, NULL, NULL, NULL, '2024-01-01', NULL);`

func TestCutoverCarriesExpressions(t *testing.T) {
	t.Parallel()
	for _, engine := range pgproxy.Engines() {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			settings := "[columns]\nexclude = ['DB.account.secret']"
			if engine == pgproxy.PostgreSQL {
				settings = "profile = \"application\"\n" + settings
			}
			p.configure(settings)
			if engine != pgproxy.PostgreSQL && p.target.Server.Major(t) < 13 { // the imitated engines have gen_random_uuid
				p.target.Exec(t, "CREATE EXTENSION pgcrypto")
			}
			p.source.Script(t, ledger)
			stream := p.follow()

			prepared := strings.ReplaceAll(p.expect(0, "cutover", "--prepare").Stdout, p.source.Name+".", "")
			p.source.Exec(t, "INSERT INTO account (id, email, price, qty) VALUES (3, 'c@b.org', 1, 1)", "UPDATE account SET qty = 4 WHERE id = 3")
			done := strings.ReplaceAll(p.expect(0, "cutover", "--writes-stopped").Stdout, p.source.Name+".", "")
			stream.Wait(t)
			mentions(t, prepared, `ADD CONSTRAINT "known_status" CHECK`, `INDEX`)
			mentions(t, done, "SOUNDEX is not translated", "soundex(`email`)", "a CAST to UNSIGNED ARRAY is not translated", "it reads other columns",
				"rows in the target fail it", "(`due` is not null)", "not_guessed of account")
			for _, absent := range []string{"hunter2", "lax", `"known_status"`, "ADD COLUMN", `"by_month`} {
				if strings.Contains(done, absent) {
					t.Errorf("%q is in:\n%s", absent, done)
				}
			}

			for statement, isAccepted := range map[string]bool{
				"INSERT INTO account (id, email, status, price, qty) VALUES (4, 'd@c.org', 'PÄID', 1.05, 2)": true,
				"UPDATE account SET status = 'lost' WHERE id = 2":                                            false,
				"UPDATE account SET email = 'emile@A.org' WHERE id = 2":                                      false,
				"UPDATE account SET qty = 1000 WHERE id = 3":                                                 false,
			} {
				if _, err := p.target.DB.Exec(statement); (err == nil) != isAccepted {
					t.Errorf("%s: %v", statement, err)
				}
			}
			if engine == pgproxy.PostgreSQL {
				p.holds("INSERT INTO visit (id, at) VALUES (2, '2024-02-01 10:00') RETURNING concat_ws(' ', found, day)", "3 2024-02-04")
				p.holds("UPDATE visit SET found = 9 WHERE id = 1 RETURNING day::text", "2024-01-10")
			}
			if engine == pgproxy.DSQL {
				mentions(t, done, "cannot add a computed column")
				return
			}
			mentions(t, done, "its translation gives other values than MySQL", "1 row: id=1")
			p.holds("SELECT concat_ws(' ', total, taxed, domain, length(token), due - current_date, extra, note) FROM account WHERE id = 4", `2.10 2.50 c.org 16 30 {"v": 1} it's`)
			p.holds("SELECT total FROM account WHERE id = 3", "4.00")
			p.holds(`SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%(total, domain)'`, "1")
			p.holds(`SELECT attnotnull FROM pg_attribute WHERE attrelid = 'account'::regclass AND attname = 'domain'`, "true")
		})
	}
}

// TestExpressionsOfShardsAndMariaDB also has the stream take back a generated column, for DDL on its table.
func TestExpressionsOfShardsAndMariaDB(t *testing.T) {
	t.Parallel()
	p := newPairOn(t, rig.MySQL(t, rig.MariaDB), pgproxy.PostgreSQL)
	p.configure(`merge = [{ from = "DB.part_*", into = "public.part", shard_column = "shard" }]`)
	p.source.Script(t, `CREATE TABLE part_1 (id INT PRIMARY KEY, n INT CHECK (n > 0), twice INT AS (n * 2), CONSTRAINT small CHECK (n < 9));
		CREATE TABLE part_2 (id INT PRIMARY KEY, n INT CHECK (n > 0), twice INT AS (n * 2));
		CREATE TABLE doc (id INT PRIMARY KEY, body JSON, token CHAR(36) DEFAULT UUID(), name VARCHAR(9) AS (JSON_VALUE(body, '$.name')), KEY (name));
		INSERT INTO part_1 (id, n) VALUES (1, 1); INSERT INTO part_2 (id, n) VALUES (1, 2); INSERT INTO doc (id, body) VALUES (1, '{"name": "a"}')`)
	p.catchUp()
	const computed = "SELECT count(*) FROM pg_attribute WHERE attgenerated = 's'"
	stream := p.follow() // other tests move the server's binlog on
	p.expect(0, "cutover", "--prepare")
	p.holds(computed, "2")
	stream.Stop(t)
	p.source.Exec(t, "ALTER TABLE doc MODIFY name VARCHAR(9) AS (UPPER(JSON_VALUE(body, '$.name')))", "INSERT INTO part_2 (id, n) VALUES (2, 20)")
	p.catchUp()
	p.holds(computed, "1")
	p.follow()
	mentions(t, p.expect(0, "cutover", "--writes-stopped").Stdout, "not all shards have it alike", "small of public.part")
	p.holds(`INSERT INTO doc (id, body) VALUES (2, '{"name": "b"}') RETURNING name || length(token)`, "B36")
	p.holds("UPDATE part SET n = 30 WHERE id = 2 RETURNING twice", "60")
	for _, refused := range []string{"UPDATE doc SET body = '{'", "UPDATE part SET n = 0"} {
		if _, err := p.target.DB.Exec(refused); err == nil {
			t.Errorf("%s is accepted", refused)
		}
	}
}
