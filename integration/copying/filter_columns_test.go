package copying

import (
	"fmt"
	"testing"
)

func TestAReloadStopsAtAFilterWhoseNamePassedToAnotherColumn(t *testing.T) {
	t.Parallel()
	for condition, reloaded := range map[string]string{"old_a <= 5": "item:r=5", "a <= 5 /* new a */": "item:r=20"} {
		t.Run(reloaded, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t)
			keyed(t, db, "item", 20)
			where := func(condition string) string {
				return fmt.Sprintf("[source.copy.where]\n'%s.item' = '%s'\n", db.Name, condition)
			}
			r := newReader(t, db, where("a <= 5"))
			want(t, "the first copy", r.read(), "item:r=5")
			db.Exec(t, "ALTER TABLE item RENAME COLUMN a TO old_a, ADD a INT DEFAULT 1")
			r.read()
			r.succeed("reload", db.Name+".item")
			r.stops(`write "old_a" in the condition`, "add the comment /* new a */")
			r.config = where(condition)
			want(t, "the reload", r.read(), reloaded)
		})
	}
}
