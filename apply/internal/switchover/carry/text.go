package carry

import (
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// columnText returns a column's line of SHOW CREATE TABLE, or "".
func columnText(definition, name string) string {
	return definitionLine(definition, func(line string) bool { return strings.HasPrefix(line, mysqlconn.Quote(name)+" ") })
}

// indexText returns an index's line of SHOW CREATE TABLE, or "".
func indexText(definition, name string) string {
	start := "KEY " + mysqlconn.Quote(name) + " ("
	if name == "PRIMARY" {
		start = "PRIMARY KEY ("
	}
	return definitionLine(definition, func(line string) bool {
		_, afterKind, _ := strings.Cut(line, " ")
		return strings.HasPrefix(line, start) || strings.HasPrefix(afterKind, start)
	})
}

func definitionLine(definition string, matches func(line string) bool) string {
	for line := range strings.Lines(definition) {
		if bare := strings.TrimSuffix(strings.TrimSpace(line), ","); matches(bare) {
			return bare
		}
	}
	return ""
}

// literals returns texts as SQL constants, joined by commas.
func literals(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = postgres.Literal(text)
	}
	return strings.Join(quoted, ", ")
}

// dollarQuoted returns a function's body in quotes that nothing in it can end.
func dollarQuoted(body string) string {
	tag := "$body$"
	for strings.Contains(body, tag) {
		tag = "$body" + strings.Repeat("_", len(tag)) + "$"
	}
	return tag + "\n" + body + "\n" + tag
}

// function is one in PL/pgSQL, which several tables may use.
type function struct {
	name postgres.Name
	// parameters are the types in parentheses, and attributes what comes between them and the body.
	parameters, attributes, body string
}

func functionName(schema, name string) postgres.Name {
	return postgres.Name{Schema: schema, Name: mapping.Fit("mysql_" + name)}
}

func (f function) create() string {
	return "CREATE OR REPLACE FUNCTION " + f.name.String() + "(" + f.parameters + ") " + f.attributes + " LANGUAGE plpgsql AS " + dollarQuoted(f.body)
}

// drop fails while another stream's tables use the function, which the journal passes over.
func (f function) drop() string {
	return "DROP FUNCTION IF EXISTS " + f.name.String() + "(" + f.parameters + ")"
}

// addShared plans a function, unless the target has it. One that is there must not change, since an index may rest on it.
func (pl *planner) addShared(f function, stage change.Stage) {
	if !pl.present.has(isFunction, f.name, "") {
		pl.plan.Add(change.Change{
			Subject: change.Subject{Kind: kindFunction, Name: f.name.String()}, Stage: stage, Do: []string{f.create()}, Undo: []string{f.drop()},
		})
	}
}

// trigger returns the statements that create and drop a trigger that fires before each row.
func trigger(t *change.Table, name, events, call string) (create, drop string) {
	quoted, table := postgres.Quote(name), t.Shape.Name.String()
	return "CREATE TRIGGER " + quoted + " BEFORE " + events + " ON " + table + " FOR EACH ROW EXECUTE FUNCTION " + call,
		"DROP TRIGGER IF EXISTS " + quoted + " ON " + table
}
