package change

import (
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
)

func TestValidationsWaitAndShareAScan(t *testing.T) {
	for _, c := range []struct {
		dialect postgres.Dialect
		want    string
	}{
		{postgres.PostgreSQL, "a +x; a +y; b +z; b +fk; a ?x, ?y; b ?z; b ?fk; other; a +late; a ?late; final"},
		{postgres.CockroachDB, "a +x; a +y; b +z; b +fk; a ?x; a ?y; b ?z; b ?fk; other; a +late; a ?late; final"},
	} {
		p := &Plan{Dialect: c.dialect}
		add := func(table, name string, binds ...postgres.Name) {
			target := &Target{Shape: &catalog.Table{Name: postgres.Name{Schema: "s", Name: table}}}
			constraint, _ := target.AddConstraint(&c.dialect, Subject{}, name, "DEFINITION")
			constraint.Binds = binds
			p.Add(constraint)
		}
		p.Add(Change{Stage: Final, Do: []string{"final"}})
		add("a", "x")
		add("a", "y")
		add("a", "y") // as another shard would
		add("b", "z")
		add("b", "fk", postgres.Name{Schema: "s", Name: "a"})
		p.Add(Change{Do: []string{"other"}})
		add("a", "late")
		short := strings.NewReplacer(`ALTER TABLE "s".`, "", `"`, "", "ADD CONSTRAINT ", "+", " DEFINITION NOT VALID", "", "VALIDATE CONSTRAINT ", "?")
		if got := short.Replace(strings.Join(p.Statements(), "; ")); got != c.want {
			t.Errorf("%s: got %s, want %s", c.dialect.Name, got, c.want)
		}
		if first, again := p.Statements(), p.Statements(); !slices.Equal(first, again) {
			t.Errorf("%s: listing the statements has changed them to %q", c.dialect.Name, again)
		}
	}
}
