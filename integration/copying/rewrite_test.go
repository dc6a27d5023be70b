package copying

import "testing"

func TestDDLThatRewritesValuesReloadsTopics(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	keyed(t, db, "item", 6)
	keyless(t, db, "loose", 6)
	db.Exec(t, "UPDATE item SET a = a * 100", "UPDATE loose SET a = a * 100",
		"CREATE TABLE rekeyed (id INT PRIMARY KEY, a INT, b INT)", "INSERT INTO rekeyed VALUES (1, 1, 1), (200, 2, 2)")
	r, warned := newReader(t, db, ""), newReader(t, db, "source.on_unlogged = 'warn'")
	r.read()
	warned.read()
	db.Exec(t, "SET sql_mode = ''", "ALTER TABLE item MODIFY a TINYINT", "ALTER TABLE loose MODIFY a TINYINT", "ALTER TABLE rekeyed MODIFY id TINYINT",
		"SET sql_mode = DEFAULT")
	want(t, "a truncate comes only where keys do not stay", r.read(), "item:r=6 loose:r=6 loose:t=1 rekeyed:r=2 rekeyed:t=1")
	for _, table := range []string{"item", "loose", "rekeyed"} {
		r.holds(table, "TRUE")
	}
	want(t, "with a warning asked for", warned.read(), "")
}

func TestAReloadRemovesVanishedRowsFromTopics(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	keyed(t, db, "item", 6)
	r := newReader(t, db, "")
	r.read()
	unseen(t, db, "DELETE FROM item WHERE id < 3")
	r.succeed("reload", db.Name+".item")
	r.read()
	r.holds("item", "TRUE")
	r.succeed("reload", "--truncate=never", db.Name+".item")
	want(t, "without a truncate", r.read(), "item:r=4")
	wantText(t, r.command("reload", "--truncate=yes", db.Name+".item").Run(t).Stderr, "use auto, always or never")
}
