package advice

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

// scene is a migration, and the advice that it should get.
type scene struct {
	name string
	// mysql has a table in each entry: "db.t: id int key, parent int ->db.p.id, paid tinyint(1) =2".
	mysql []string
	// values gives "db.t.column" its values. NULL is that word, and a table's shorter columns end in NULLs.
	values map[string][]string
	// target has "schema.t: id int4, name text", and rows and triggers add to those tables.
	target   []string
	rows     map[string]int64
	triggers map[string][]Trigger
	given    settings.Target
	adjust   func(*Input)
	// want lists the recommendations other than the profile. A lossy one starts with "!".
	want []string
	// notes has a part of each note.
	notes []string
}

func parseTable(text string) *events.Table {
	name, columns, _ := strings.Cut(text, ": ")
	t := &events.Table{Collation: "utf8mb4_0900_ai_ci"}
	t.Database, t.Name, _ = strings.Cut(name, ".")
	for i, column := range strings.Split(columns, ", ") {
		words := strings.Fields(column)
		c := parseType(words[1])
		c.ID, c.Name = i+1, words[0]
		for _, word := range words[2:] {
			switch {
			case word == "key":
				t.Key, c.Nullable = append(t.Key, i), false
			case word == "unsigned":
				c.Unsigned = true
			case word == "generated":
				c.Generated = true
			case strings.HasPrefix(word, "="):
				c.Default = events.Default{Kind: events.LiteralDefault, Text: word[1:]}
			case strings.HasPrefix(word, "->"):
				parent := strings.Split(word[2:], ".")
				t.ForeignKeys = append(t.ForeignKeys, events.ForeignKey{
					Columns: []string{c.Name}, Parent: events.TableName{Database: parent[0], Name: parent[1]}, ParentColumns: parent[2:],
				})
			default:
				c.Collation = word
			}
		}
		t.Columns = append(t.Columns, c)
	}
	return t
}

func parseType(text string) events.Column {
	c := events.Column{Nullable: true}
	name, size, sized := strings.Cut(text, "(")
	name, isLong := strings.CutPrefix(name, "long")
	if err := c.Type.UnmarshalText([]byte(name)); err != nil {
		panic(err)
	}
	switch {
	case isLong:
		c.Length = math.MaxUint32
	case c.Type == events.Text, c.Type == events.Blob:
		c.Length = math.MaxUint16
	case sized && c.Type >= events.Time && c.Type <= events.Timestamp:
		_, _ = fmt.Sscanf(size, "%d", &c.Scale)
	case sized:
		_, _ = fmt.Sscanf(size, "%d", &c.Length)
	}
	if c.Type.IsText() {
		c.Charset, c.Collation = "utf8mb4", "utf8mb4_0900_ai_ci"
	}
	return c
}

func (s scene) input() Input {
	in := Input{
		Given: s.given, Dialect: postgres.PostgreSQL, ServerZone: "UTC",
		Target: Target{Schemas: map[string][]string{}, Tables: map[postgres.Name]*Table{}},
	}
	in.Dialect.Encoding = "UTF8"
	for _, text := range s.mysql {
		in.Tables = append(in.Tables, parseTable(text))
	}
	for _, text := range s.target {
		name, columns, _ := strings.Cut(text, ": ")
		t := &Table{Table: &catalog.Table{}, Rows: s.rows[name], Triggers: s.triggers[name]}
		t.Name.Schema, t.Name.Name, _ = strings.Cut(name, ".")
		for column := range strings.SplitSeq(columns, ", ") {
			words := strings.Fields(column)
			t.Columns = append(t.Columns, catalog.Column{Name: words[0], Type: sqltype.Parse(words[1]), NotNull: len(words) > 2})
		}
		in.Target.Tables[t.Name] = t
		in.Target.Schemas[t.Name.Schema] = append(in.Target.Schemas[t.Name.Schema], t.Name.Name)
	}
	if s.adjust != nil {
		s.adjust(&in)
	}
	return in
}

// scan gives each row an observer of its own, so that their counts must add up.
func (s scene) scan(t *testing.T, a *Advisor) {
	for _, table := range a.in.Tables {
		for n := 0; ; n++ {
			row, exists := make([]events.Value, len(table.Columns)), false
			for i, c := range table.Columns {
				if values := s.values[table.String()+"."+c.Name]; n < len(values) {
					row[i], exists = parseValue(t, &c, values[n]), true
				}
			}
			if !exists {
				break
			}
			o := a.Observer(table)
			o.Observe(row)
			o.Close()
		}
	}
}

func parseValue(t *testing.T, c *events.Column, text string) events.Value {
	switch {
	case text == "NULL":
		return events.Value{}
	case c.Type.IsBinary():
		return events.BytesValue([]byte(text))
	}
	v, err := c.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (s scene) advise(t *testing.T) (draft, final Advice) {
	a := New(s.input())
	draft = a.Advice()
	s.scan(t, a)
	return draft, a.Advice()
}

func play(t *testing.T, scenes []scene) {
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			before := fmt.Sprint(s.given)
			_, advice := s.advise(t)
			var got []string
			for _, r := range advice.Recommendations {
				if !strings.HasSuffix(r.Reason, ".") && !strings.HasSuffix(r.Reason, `."`) || strings.Contains(r.Reason, "%!") {
					t.Errorf("%s has the reason %q", r, r.Reason)
				}
				if r.Setting != "target.profile" {
					got = append(got, map[bool]string{true: "!"}[r.Lossy]+strings.TrimPrefix(r.String(), "target."))
				}
			}
			slices.Sort(got)
			if want := slices.Sorted(slices.Values(s.want)); !slices.Equal(got, want) {
				t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
			}
			if !slices.EqualFunc(advice.Notes, s.notes, strings.Contains) {
				t.Errorf("got the notes\n\t%s\nwant %q", strings.Join(advice.Notes, "\n\t"), s.notes)
			}
			if err := advice.Settings.Validate(); err != nil {
				t.Errorf("the settings are refused: %v", err)
			}
			if fmt.Sprint(s.given) != before {
				t.Errorf("the given settings have changed to %+v", s.given)
			}
			s.requireSettled(t, advice)
		})
	}
}

// requireSettled plans again with the advice, which must then need no other setting of the target.
func (s scene) requireSettled(t *testing.T, advice Advice) {
	s.given = advice.Settings
	s.given.ColumnRules.Exclude = nil // the scene's tables are not shaped by it
	_, again := s.advise(t)
	again.Settings.ColumnRules.Exclude = nil
	if !reflect.DeepEqual(again.Settings, s.given) {
		t.Errorf("a second plan adds %v", again.Recommendations)
	}
}

func (v Advice) reasonFor(t *testing.T, name string) string {
	t.Helper()
	for _, r := range v.Recommendations {
		if cmp.Or(r.Key, r.Setting) == name {
			return r.Reason
		}
	}
	t.Fatalf("%s is not among %v", name, v.Recommendations)
	return ""
}
