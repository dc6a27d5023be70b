package references

import (
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// tableOf returns a table shop.NAME whose only column, id, is its key.
func tableOf(name string) *change.Table {
	id := catalog.Column{Name: "id", Type: sqltype.Of(sqltype.Int4)}
	shape := &catalog.Table{Name: postgres.Name{Schema: "shop", Name: name}, Key: []string{"id"}, Columns: []catalog.Column{id}}
	return &change.Table{
		Source:  &events.Table{TableName: events.TableName{Database: "shop", Name: name}, Columns: []events.Column{{Name: "id"}}},
		Target:  &change.Target{Shape: shape},
		Columns: []change.Column{{Column: id}},
	}
}

// setUp is a child with a foreign key to a parent.
type setUp struct {
	*change.Schema
	child, parent *change.Table
}

func TestForeignKeys(t *testing.T) {
	const (
		add      = `ALTER TABLE "shop"."line" ADD CONSTRAINT "fk" FOREIGN KEY ("id") REFERENCES "shop"."item" ("id") ON DELETE CASCADE`
		validate = `ALTER TABLE "shop"."line" VALIDATE CONSTRAINT "fk"`
		lost     = "-- foreign key fk of shop.line: "
	)
	existing := func(validated bool) func(setUp) {
		return func(s setUp) {
			s.child.Shape.ForeignKeys = []catalog.ForeignKey{{Name: "own", Columns: []string{"id"}}}
			s.child.Constraints = []change.Constraint{{Name: "own", Parent: s.parent.Shape.Name, Validated: validated}}
		}
	}
	renamed := func(sql, name string) string { return strings.Replace(sql, `"fk"`, `"`+name+`"`, 1) }
	for name, c := range map[string]struct {
		prepare func(setUp)
		want    []string
	}{
		"added, then validated": {func(setUp) {}, []string{add + " NOT VALID", validate}},
		"validated by a job": {func(s setUp) { s.Mapper.Dialect = postgres.DSQL },
			[]string{add + " NOT VALID", `ALTER TABLE ASYNC "shop"."line" VALIDATE CONSTRAINT "fk"`}},
		"deferred": {func(s setUp) { s.DeferForeignKeys = true }, []string{add + " DEFERRABLE INITIALLY DEFERRED NOT VALID", validate}},
		"not deferred on CockroachDB": {func(s setUp) { s.DeferForeignKeys, s.Mapper.Dialect = true, postgres.CockroachDB },
			[]string{add + " NOT VALID", validate, "-- target.defer_foreign_keys: CockroachDB checks foreign keys after each statement"}},
		"left unchecked": {func(s setUp) { s.NoValidate = true },
			[]string{add + " NOT VALID", "-- the validation of foreign key fk of shop.line: --no-validate (" + validate + ")"}},
		"partitioned":                  {func(s setUp) { s.child.Shape.Partitioned = true }, []string{add}},
		"there, but not yet validated": {existing(false), []string{renamed(validate, "own")}},
		"there already":                {existing(true), nil},
		"its name is taken": {func(s setUp) { s.child.Constraints = []change.Constraint{{Name: "fk", Type: "u", Validated: true}} },
			[]string{renamed(add, "fk_fkey") + " NOT VALID", renamed(validate, "fk_fkey")}},
		"the parent is not unique": {func(s setUp) { s.parent.Shape.Key = nil },
			[]string{lost + "it needs a unique index on exactly the columns of shop.item that it refers to"}},
		"the parent is not captured": {func(s setUp) { clear(s.ByName) }, []string{lost + "shop.item is not captured"}},
		"the types do not match": {func(s setUp) { s.child.Columns[0].Type = sqltype.Of(sqltype.Numeric) },
			[]string{lost + "a column of type numeric cannot refer to one of type int4"}},
	} {
		t.Run(name, func(t *testing.T) {
			child, parent := tableOf("line"), tableOf("item")
			child.Source.ForeignKeys = []events.ForeignKey{{
				Name: "fk", Columns: []string{"id"}, Parent: parent.Source.TableName, ParentColumns: []string{"id"}, OnDelete: events.Cascade,
			}}
			s := &change.Schema{
				Tables: []*change.Table{child}, ByName: map[events.TableName]*change.Table{parent.Source.TableName: parent},
				Mapper: &mapping.Mapper{Dialect: postgres.PostgreSQL},
			}
			c.prepare(setUp{s, child, parent})
			p := new(change.Plan)
			if err := Plan(t.Context(), s, p); err != nil {
				t.Fatal(err)
			}
			got := p.Statements()
			for _, loss := range p.Losses {
				got = append(got, "-- "+loss.String())
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
		})
	}
}
