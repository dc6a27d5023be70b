package survey

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/shape/columns"
	"github.com/replicant-cdc/replicant/internal/shape/rows"
	"github.com/replicant-cdc/replicant/replicant"
	"github.com/replicant-cdc/replicant/settings"
)

// Ends is what the two servers have, whatever the settings.
type Ends struct {
	// Tables are those captured whose definitions could be read.
	Tables []replicant.ScanTable
	// Zone is MySQL's, as in mapping.Mapper.ServerZone.
	Zone    string
	Dialect postgres.Dialect
	// ReadTarget returns a table of the target, or nil if there is none.
	ReadTarget func(context.Context, postgres.Name) (*catalog.Table, error)
	// Hidden lists by table the columns that a stream hides. One that has run also follows them through renames.
	Hidden map[string][]string
}

// Layout is where the captured tables go under one set of settings, and as what.
type Layout struct {
	Settings settings.Target
	Mapper   *mapping.Mapper
	// Tables leaves out those of which the target gets nothing.
	Tables []*Table

	byName map[events.TableName]*Table
	// byTarget has the tables that fill each one of the target. Only a merged table has several.
	byTarget map[postgres.Name][]*Table
	// byOID is the same for those that exist.
	byOID map[string][]*Table
}

// Table is a captured table in a Layout.
type Table struct {
	watch.Delivery
	Source replicant.ScanTable
	// Existing is its table in the target, or nil if that is yet to be created.
	Existing *catalog.Table

	// columns has the target's column for each of Shape.Table's, or nil where the stream writes none.
	columns []*catalog.Column
	hidden  []string
}

// Lay works out the layout. It fails for rules that a stream would refuse.
func (e Ends) Lay(ctx context.Context, s settings.Target) (*Layout, error) {
	filters, rowsErr := rows.New(s.Rows)
	shapes, columnsErr := columns.New(columns.Options{Rules: s.ColumnRules, Mirror: true, Logger: slog.New(slog.DiscardHandler)})
	if err := errors.Join(rowsErr, columnsErr); err != nil {
		return nil, fault.Usage(err)
	}
	definitions := make([]*events.Table, len(e.Tables))
	for i, t := range e.Tables {
		definitions[i] = t.Definition
	}
	shapes.Learn(definitions...)
	l := &Layout{
		Settings: s, Mapper: &mapping.Mapper{Rules: mapping.RulesOf(s), Dialect: e.Dialect, ServerZone: e.Zone},
		byName: map[events.TableName]*Table{}, byTarget: map[postgres.Name][]*Table{}, byOID: map[string][]*Table{},
	}
	for _, source := range e.Tables {
		t := &Table{Source: source, hidden: e.Hidden[source.Name.String()]}
		t.Shape, t.Target, t.Merge = shapes.Of(source.Definition), l.Mapper.Table(source.Name), l.Mapper.MergeOf(source.Name)
		filter, err := filters.For(source.Definition)
		if err := cmp.Or(err, t.Shape.Err); err != nil {
			return nil, fault.Usage(err)
		}
		if filter != nil {
			t.Where = filter.SQL()
		}
		if t.Shape.Table == nil {
			continue
		}
		if t.Merge != nil {
			t.Label = shard.Label("", source.Name)
		}
		t.Existing, err = e.ReadTarget(ctx, t.Target)
		if err != nil {
			return nil, err
		}
		t.pairColumns(l.Mapper)
		l.add(t)
	}
	return l, nil
}

func (l *Layout) add(t *Table) {
	l.Tables, l.byName[t.Source.Name] = append(l.Tables, t), t
	l.byTarget[t.Target] = append(l.byTarget[t.Target], t)
	if t.Existing != nil {
		l.byOID[t.Existing.Layout.OID] = l.byTarget[t.Target]
	}
}

// Table returns the named table, or nil.
func (l *Layout) Table(name events.TableName) *Table { return l.byName[name] }

// pairColumns passes over a column that the target lacks, or has of another kind. The checks report those.
func (t *Table) pairColumns(m *mapping.Mapper) {
	shaped := t.Shape.Table
	t.columns = make([]*catalog.Column, len(shaped.Columns))
	for i := range shaped.Columns {
		to := &catalog.Column{Name: m.Column(shaped, i), Type: m.Type(shaped, i), NotNull: m.NotNull(shaped, i)}
		if t.Existing != nil {
			to = t.Existing.Column(to.Name)
		}
		if to != nil && !to.Computed && m.CheckKind(shaped, i, to) == nil {
			t.columns[i] = to
		}
	}
}

// positionsOf returns where the shaped table has some columns of the target, or nil if it lacks one.
func (t *Table) positionsOf(names []string) (positions []int) {
	for _, name := range names {
		at := slices.IndexFunc(t.columns, func(c *catalog.Column) bool { return c != nil && c.Name == name })
		if at < 0 {
			return nil
		}
		positions = append(positions, at)
	}
	return positions
}

// positionsNamed is positionsOf for MySQL's names.
func (t *Table) positionsNamed(names []string) (positions []int) {
	for _, name := range names {
		at := t.Shape.Table.ColumnIndex(name)
		if at < 0 || t.columns[at] == nil {
			return nil
		}
		positions = append(positions, at)
	}
	return positions
}

// wholeColumns returns the positions of an index's columns, or nil if it has a prefix, an expression or a column that is not written.
func (t *Table) wholeColumns(x events.Index) []int {
	names := make([]string, len(x.Parts))
	for n, part := range x.Parts {
		if part.Prefix > 0 {
			return nil
		}
		names[n] = part.Column
	}
	return t.positionsNamed(names)
}

func (t *Table) isKey(positions []int) bool {
	return catalog.SameColumns(t.namesAt(positions), t.namesAt(t.Shape.Table.Key))
}

func (t *Table) namesAt(positions []int) (names []string) {
	for _, i := range positions {
		names = append(names, t.Shape.Table.Columns[i].Name)
	}
	return names
}

// conditions returns those that a row must meet to be copied.
func (t *Table) conditions() (all []string) {
	for _, condition := range []string{t.Where, t.Source.Where} {
		if condition != "" {
			all = append(all, condition)
		}
	}
	return all
}
