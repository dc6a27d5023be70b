package receive_test

import (
	"regexp"
	"testing"
)

func TestAServerOutOfMemoryMakesNoDeadLetters(t *testing.T) {
	t.Parallel()
	s := newSite(t, itemTable, `CREATE SEQUENCE tries;
CREATE FUNCTION starve() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF nextval('tries') < 6 THEN RAISE SQLSTATE '53200'; END IF; RETURN NEW; END $$;
CREATE TRIGGER starve BEFORE INSERT ON shop.item FOR EACH ROW EXECUTE FUNCTION starve(); ALTER TABLE shop.item ENABLE ALWAYS TRIGGER starve`)
	succeeds(t, s.pipe("[target]\ndead_letters = true", item("c", 1, "a", 10).String(), item("c", 2, "b", 20).String(), item("c", 3, "c", 30).String()))
	s.expect(items, "(1,a) (2,b) (3,c)")
	s.expect("SELECT count(*) FROM _replicant.dead_letters", "(0)")
}

func TestTheTargetsTriggersAreSilentOrRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, itemTable, `CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = upper(NEW.name); RETURN NEW; END';
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
CREATE TRIGGER shout BEFORE INSERT OR UPDATE ON shop.item FOR EACH ROW EXECUTE FUNCTION shout();
CREATE TRIGGER refuse BEFORE DELETE OR TRUNCATE ON shop.item EXECUTE FUNCTION refuse()`)
	succeeds(t, s.pipe("", item("c", 1, "a", 10).String(), event{table: "item", op: "t", pos: 20}.String(),
		item("c", 2, "b", 30).String(), item("c", 3, "c", 40).String(), item("d", 3, "c", 50).String()))
	s.expect(items, "(2,b)")

	s.Exec(t, "CREATE TABLE shop.part (item int CONSTRAINT link REFERENCES shop.item)")
	refused := s.pipe("[target]\ndead_letters = true", item("u", 2, "d", 60).String())
	exits(t, refused, 1, `constraint "link"`)
	s.Exec(t, regexp.MustCompile(`ALTER TABLE .* DISABLE TRIGGER .*;`).FindAllString(refused.Stderr, -1)...)
	succeeds(t, s.pipe("", item("u", 2, "d", 60).String()))
	s.expect(items, "(2,d)")
}
