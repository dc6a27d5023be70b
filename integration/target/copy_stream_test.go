package target_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
)

// These tests write many batches of copied rows to one commit, which PostgreSQL takes through a COPY that stays open.

const copiedRows = 6000

var copiedItem = table("item", "id int key", "n int", "note text")

func copiedReads(t *events.Table) []events.Change {
	return many(copiedRows, func(i int) events.Change { return read(t, fmt.Sprintf("%d|1|a", i)) })
}

func startCopy(t *testing.T, setup string, configure ...func(*apply.Options)) *feed {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	s.exec("CREATE SCHEMA d; " + setup)
	f := s.feed(configure...)
	f.send(seen(copiedItem))
	f.send(mark(events.CopyStart, copiedItem))
	return f
}

// writeAll overstates the batches' size, so that a commit has several COPYs of several batches.
func (f *feed) writeAll(changes []events.Change) error {
	for batch := range slices.Chunk(changes, 300) {
		if err := f.sink.Write(f.t.Context(), &events.Batch{Changes: batch, Size: 3 << 20}); err != nil {
			return err
		}
	}
	return nil
}

func (f *feed) writeCopy(changes []events.Change) error {
	if err := f.writeAll(changes); err != nil {
		return err
	}
	f.commits++
	return f.sink.Commit(f.t.Context(), offsets.Checkpoint{"commits": strconv.Itoa(f.commits)})
}

// countStatements notes each statement that adds rows to d.item, unless it is rolled back.
const countStatements = `CREATE TABLE d.item (id int PRIMARY KEY, n int, note text); CREATE TABLE d.statements (query text);
CREATE FUNCTION d.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO d.statements VALUES (current_query()); RETURN NULL; END $$;
CREATE TRIGGER note AFTER INSERT ON d.item FOR EACH STATEMENT EXECUTE FUNCTION d.note();
ALTER TABLE d.item ENABLE ALWAYS TRIGGER note`

func TestCopiedRowsShareACopyOfBoundedSize(t *testing.T) {
	f := startCopy(t, countStatements)
	rig.Must(t, f.writeCopy(copiedReads(copiedItem)))
	f.expect("SELECT count(*), sum(id) FROM d.item", "(6000,18003000)")
	f.expect("SELECT count(*), bool_and(query LIKE '%COPY%') FROM d.statements", "(4,t)") // of 20 batches
}

func TestCopiedRowsReplaceThoseThatTheStreamBrought(t *testing.T) {
	for name, id := range map[string]int{"first row": 1, "end of the first COPY": 1500, "within a later one": 3500, "last row": copiedRows} {
		t.Run(name, func(t *testing.T) {
			f := startCopy(t, countStatements)
			f.send(insert(copiedItem, fmt.Sprintf("%d|9|old", id)))
			f.exec("TRUNCATE d.statements")
			rig.Must(t, f.writeCopy(copiedReads(copiedItem)))
			f.expect("SELECT count(*), sum(n) FROM d.item", "(6000,6000)")
			f.expect("SELECT count(*) FILTER (WHERE query LIKE '%ON CONFLICT%'), bool_or(query LIKE '%COPY%') FROM d.statements", "(1,t)")
		})
	}
}

func TestChangesAmongCopiedRowsKeepTheirOrder(t *testing.T) {
	f := startCopy(t, "")
	other := table("other", "id int key", "n int", "note text")
	f.send(seen(other))
	f.send(mark(events.CopyStart, other))
	mine, theirs := copiedReads(copiedItem), copiedReads(other)
	rig.Must(t, f.writeCopy(slices.Concat(mine[:600], theirs[:300], mine[600:900], theirs[300:])))
	rig.Must(t, f.writeCopy(slices.Concat(mine[900:1500], []events.Change{
		update(copiedItem, "1500|1|a", "1500|5|newer"), remove(copiedItem, "1499|1|a"), insert(copiedItem, "1501|7|older"),
	}, mine[1500:], []events.Change{mark(events.CopyEnd, copiedItem), mark(events.CopyEnd, other)})))
	f.expect("SELECT count(*), sum(n) FROM d.item UNION ALL SELECT count(*), sum(n) FROM d.other", "(5999,6003) (6000,6000)")
}

func TestARefusedCopiedRowIsFound(t *testing.T) {
	const strict = "CREATE TABLE d.item (id int PRIMARY KEY, n int CONSTRAINT small CHECK (n < 1000), note text)"
	changes := copiedReads(copiedItem)
	changes[2000], changes[5000] = read(copiedItem, "2001|1000|a"), read(copiedItem, "5001|1|\x00")
	t.Run("and stops the stream", func(t *testing.T) {
		f := startCopy(t, strict)
		expectError(t, f.writeCopy(changes), "cannot apply the read of row id=", `constraint "small"`)
		f.expect("SELECT count(*) FROM d.item", "(0)")
	})
	t.Run("and set aside until it is read again", func(t *testing.T) {
		f := startCopy(t, strict, func(o *apply.Options) { o.DeadLetters = true })
		const counts = "SELECT count(*), (SELECT count(*) FROM _replicant.dead_letters) FROM d.item"
		rig.Must(t, f.writeCopy(changes))
		f.expect(counts, "(5998,2)")
		f.exec("DELETE FROM d.item")
		rig.Must(t, f.writeCopy(copiedReads(copiedItem)))
		f.expect(counts, "(6000,0)")
	})
}

// failOnce makes the target raise an error the first time that it is given a row.
func failOnce(id int, code string) string {
	return fmt.Sprintf(`CREATE TABLE d.item (id int PRIMARY KEY, n int, note text); CREATE SEQUENCE d.tries;
CREATE FUNCTION d.fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
IF nextval('d.tries') = 1 THEN RAISE SQLSTATE '%s'; END IF; RETURN NEW; END $$;
CREATE TRIGGER fail BEFORE INSERT ON d.item FOR EACH ROW WHEN (NEW.id = %d) EXECUTE FUNCTION d.fail();
ALTER TABLE d.item ENABLE ALWAYS TRIGGER fail`, code, id)
}

func TestAnOpenCopyThatFailsLosesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		id        int
		code      string
		readAgain bool
	}{
		"deadlock in the first COPY": {700, "40P01", false},
		"deadlock in a later one":    {3500, "40P01", true},
		"COPY is not supported":      {3500, "0A000", false},
		"the server shuts down":      {700, "57P01", true},
	} {
		t.Run(name, func(t *testing.T) {
			f := startCopy(t, failOnce(c.id, c.code))
			before, err := f.commits, f.writeCopy(copiedReads(copiedItem))
			if c.readAgain {
				if !fault.IsTransient(err) || f.reopen() != before {
					t.Fatalf("got %v, want a transient error and the checkpoint as it was", err)
				}
				f.expect("SELECT count(*) FROM d.item", "(0)")
				err = f.writeCopy(copiedReads(copiedItem))
			}
			rig.Must(t, err)
			f.expect("SELECT count(*), sum(id) FROM d.item", "(6000,18003000)")
		})
	}
}

func TestClosingDiscardsAnOpenCopy(t *testing.T) {
	f := startCopy(t, "")
	rig.Must(t, f.writeAll(copiedReads(copiedItem)[:2100]))
	rig.Must(t, f.sink.Close())
	f.reopen()
	rig.Must(t, f.writeCopy(copiedReads(copiedItem)[3000:]))
	f.expect("SELECT count(*), min(id) FROM d.item", "(3000,3001)")
}

func TestAReloadCopiesIntoItsStagingTable(t *testing.T) {
	f := startCopy(t, "")
	f.send(read(copiedItem, "1|9|old"), read(copiedItem, "-1|9|gone"), mark(events.CopyEnd, copiedItem))
	f.send(mark(events.ReloadStart, copiedItem))
	rig.Must(t, f.writeCopy(copiedReads(copiedItem)))
	f.expect("SELECT count(*), sum(n) FROM d.item", "(2,18)")
	f.send(mark(events.CopyEnd, copiedItem))
	f.expect("SELECT count(*), sum(n) FROM d.item", "(6000,6000)")
}
