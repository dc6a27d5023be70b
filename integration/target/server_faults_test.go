package target_test

import (
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestAServerOutOfMemoryMakesNoDeadLetters(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)", addItems(1, 3))
	s := streamInto(newSite(t, pgproxy.PostgreSQL), "dead_letters = true", d)
	s.inSchema(d.Name, `CREATE TABLE item (id int PRIMARY KEY); CREATE SEQUENCE public.tries;
CREATE FUNCTION starve() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF nextval('public.tries') < 6 THEN RAISE SQLSTATE '53200'; END IF; RETURN NEW; END $$;
CREATE TRIGGER starve BEFORE INSERT ON item FOR EACH ROW EXECUTE FUNCTION starve(); ALTER TABLE item ENABLE ALWAYS TRIGGER starve`)
	s.catchUp()
	s.expect("SELECT count(*) FROM _replicant.dead_letters", "(0)")
	s.expectEqual(t, d)
}

func TestAFaultOfTheSetUpMakesNoDeadLetters(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ setup, cause, fix string }{
		"a column that MySQL lacks": {"ADD tenant int NOT NULL", `ALTER COLUMN "tenant" DROP NOT NULL`, "ALTER tenant DROP NOT NULL"},
		"a sequence that has run out": {
			"ADD number int GENERATED ALWAYS AS IDENTITY (MAXVALUE 2)", "reached maximum value", "ALTER number SET MAXVALUE 1000",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
			d.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)")
			s := streamInto(newSite(t, pgproxy.PostgreSQL), "dead_letters = true", d)
			s.catchUp()
			s.inSchema(d.Name, "ALTER TABLE item "+c.setup)
			d.Exec(t, addItems(1, 3))
			s.stopsWith(c.cause)
			s.inSchema(d.Name, "ALTER TABLE item "+c.fix)
			s.catchUp()
			s.expect("SELECT count(*), (SELECT count(*) FROM _replicant.dead_letters) FROM "+d.Name+".item", "(3,0)")
		})
	}
}
