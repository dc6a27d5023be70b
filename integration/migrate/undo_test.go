package migrate

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// undoneShop has a table that the application's schema may have, and others that replicant makes.
const undoneShop = `CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(40) NOT NULL UNIQUE);
CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, buyer INT NOT NULL, state ENUM('new', 'paid') NOT NULL,
  total INT UNSIGNED, doubled BIGINT AS (total * 2) STORED, seen TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP,
  CONSTRAINT bought FOREIGN KEY (buyer) REFERENCES users (id) ON DELETE CASCADE);
CREATE TABLE visits (page INT);
INSERT INTO users VALUES (1, 'ann'), (2, 'bob'), (3, 'cy');
INSERT INTO orders (buyer, state, total) VALUES (1, 'new', 1), (2, 'new', 2), (3, 'new', 3);
INSERT INTO visits VALUES (1)`

func TestUndoRepairsWhatWasWrittenWithoutANewCopy(t *testing.T) {
	t.Parallel()
	for _, engine := range rig.Scaled([]pgproxy.Engine{pgproxy.PostgreSQL, pgproxy.DSQL}, pgproxy.Engines()) {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			p.source.Script(t, undoneShop)
			stream := p.follow()
			p.expect(0, "cutover", "--writes-stopped")
			stream.Wait(t)
			p.target.Exec(t, "INSERT INTO users (email) VALUES ('dee')", "INSERT INTO orders (buyer, state) VALUES (4, 'new')",
				"UPDATE orders SET state = 'paid', total = 9 WHERE id = 1", "DELETE FROM users WHERE id = 2")
			p.source.Exec(t, "UPDATE orders SET total = 30 WHERE id = 3", "INSERT INTO orders (id, buyer, state) VALUES (7, 2, 'new')")

			p.target.Exec(t, "INSERT INTO users SELECT n, n FROM generate_series(100, 130) n")

			mentions(t, p.expect(0, "cutover", "--undo", "--dry-run").Stdout, "DROP CONSTRAINT", "extra     id=4", "extra     id=130", "Nothing was changed")
			// With other lists the stream would take other tables.
			mentions(t, p.expect(2, "cutover", "--undo", "--exclude", "*.visits").Stderr, "the same --source, --include, --exclude")
			p.holds(foreignKeysSQL, "bought")
			undone := p.expect(0, "cutover", "--undo")
			mentions(t, undone.Stdout, "extra     id=4", "missing   id=2", "The target equals MySQL again")
			if strings.Contains(undone.Stderr, "reloading") {
				t.Errorf("a table was copied again:\n%s", undone.Stderr)
			}
			p.holds(foreignKeysSQL, "")

			// The stream takes again what the constraints of the cutover would refuse, and a second cutover is as good as the first.
			p.source.Exec(t, "ALTER TABLE orders MODIFY state ENUM('new', 'paid', 'sent') NOT NULL", "UPDATE orders SET state = 'sent'")
			stream = p.follow()
			sameLines(t, p.verify(0).findings())
			p.expect(0, "cutover", "--writes-stopped")
			stream.Wait(t)
			p.holds("INSERT INTO orders (buyer, state) VALUES (1, 'sent') RETURNING id", "8")
		})
	}
}

func TestUndoInTheApplicationsSchemaWhereBothSidesWereWritten(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, undoneShop)
	p.target.Exec(t, "CREATE TABLE users (id serial PRIMARY KEY, email text NOT NULL UNIQUE)",
		`CREATE TABLE orders (id serial PRIMARY KEY, buyer int NOT NULL CONSTRAINT own REFERENCES users DEFERRABLE INITIALLY DEFERRED,
			state text NOT NULL, total int8, doubled int8, seen timestamptz)`)
	p.catchUp()
	stream := p.follow()
	mentions(t, p.expect(0, "cutover", "--undo").Stdout, "is not retired")
	p.expect(0, "cutover", "--writes-stopped")
	stream.Wait(t)
	// The same people come back after the application has returned to MySQL, in another order.
	p.target.Exec(t, "INSERT INTO users (email) VALUES ('dee'), ('eve'), ('fay')", "INSERT INTO orders (buyer, state) VALUES (6, 'new')",
		"INSERT INTO visits VALUES (2), (3)", "ALTER TABLE users RENAME email TO address")
	p.source.Exec(t, "INSERT INTO users (email) VALUES ('eve')", "INSERT INTO visits VALUES (2)", "ALTER TABLE users ADD age INT")

	mentions(t, p.expect(1, "cutover", "--undo").Stderr, `has no column "email"`, "take back the migration")
	p.holds("SELECT retired FROM _replicant.streams", "true")
	p.target.Exec(t, "ALTER TABLE users RENAME address TO email")

	// A row that the target refuses leaves the undo unfinished.
	p.target.Exec(t, "ALTER TABLE orders ADD CONSTRAINT small CHECK (total < 100)")
	p.source.Exec(t, "UPDATE orders SET total = 100 WHERE id = 1")
	log := p.expect(1, "cutover", "--undo").Stderr
	mentions(t, log, "the undo is not finished")
	mentions(t, p.expect(1, "cutover", "--writes-stopped", "--no-verify").Stderr, "half undone")
	mentions(t, p.expect(0, "status").Stdout, "not finished, so the target may differ")
	p.obey(log[strings.LastIndex(log, "replicant: "):])

	p.expect(0, "cutover", "--undo")
	p.holds(foreignKeysSQL, "own")
	if report := p.expect(0, "status", "--json").Stdout; strings.Contains(report, "undo_unfinished") {
		t.Errorf("after the undo the status is\n%s", report)
	}
	p.rows("SELECT id, email FROM users WHERE id > 3", "(4,eve)")
	p.rows("SELECT * FROM visits ORDER BY 1", "(1) (2)")
	p.catchUp()
	sameLines(t, p.verify(0).findings())
}

func TestUndoIsRefusedOnceTheBinlogIsGone(t *testing.T) {
	t.Parallel()
	p := newPairOn(t, rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{}), pgproxy.PostgreSQL)
	p.source.Script(t, undoneShop)
	stream := p.follow()
	p.expect(0, "cutover", "--writes-stopped")
	stream.Wait(t)
	p.source.Exec(t, "DELETE FROM visits", "RESET BINARY LOGS AND GTIDS")
	mentions(t, p.expect(1, "cutover", "--undo").Stderr, "cannot be undone", "existing_rows")
	p.holds(foreignKeysSQL, "bought")
	mentions(t, p.expect(1, "check").Stdout, "lacks transactions that this stream has delivered")
	p.configure(`profile = "application"`)
	mentions(t, p.expect(2, "cutover", "--undo").Stderr, "another target.profile")
}

func TestUndoKeepsTheRowsThatATableHadBeforeTheStream(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	p.target.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (7)")
	p.configure(`existing_rows = "keep"`)
	stream := p.follow()
	p.expect(0, "cutover", "--writes-stopped")
	stream.Wait(t)
	p.configure("")
	mentions(t, p.expect(2, "cutover", "--undo").Stderr, "had rows before the stream", "target.existing_rows")
	p.configure(`existing_rows = "keep"`)
	p.expect(0, "cutover", "--undo")
	p.rows("SELECT id FROM t ORDER BY 1", "(1) (7)")
}
