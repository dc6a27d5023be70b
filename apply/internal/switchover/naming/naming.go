// Package naming plans the part of a cutover that gives indexes and keys MySQL's names and kinds, under the
// application profile, so that the application's later migrations find them.
//
// Until then each has a name that nothing else can have. MySQL's names would clash for a time
// whenever a table is renamed, reloaded or replaced by an online schema change.
package naming

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/frameworks"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	ddl "github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// IndexName is the kind of these changes and losses.
const IndexName change.Kind = "name of index"

// Plan is a change.Planner. It must follow the planners that build the stream's indexes.
func Plan(ctx context.Context, s *change.Schema, p *change.Plan) error {
	if !hasStreamsProfile(s, p) || !s.Mapper.Rules.ForApplication {
		return nil
	}
	names, err := Choose(ctx, s)
	if err != nil {
		return err
	}
	var sources []*events.Table
	isParent := map[events.TableName]bool{}
	for _, t := range s.ByName {
		sources = append(sources, t.Source)
		for _, k := range t.Source.ForeignKeys {
			isParent[k.Parent] = true
		}
	}
	frameworkOf := frameworks.Recognise(sources)
	for _, t := range s.Tables {
		if !t.Made {
			continue
		}
		n := namer{
			Table: t, plan: p, names: names, framework: frameworkOf[t.Source.Database],
			dialect: &s.Mapper.Dialect, indexes: (&ddl.Planner{Mapper: s.Mapper}).Indexes(),
		}
		// A foreign key rests on the primary key's own index, which therefore has to stay.
		if x, found := n.keyAsIndex(); found && !s.SkipIndexes && !isParent[t.Source.TableName] {
			n.replaceKey(x)
		} else {
			n.nameKey()
		}
		if s.SkipIndexes {
			continue
		}
		built, err := n.builtIndexes(ctx, s)
		if err != nil {
			return err
		}
		n.nameIndexes(built)
	}
	return nil
}

// hasStreamsProfile adds an obstacle if the tables were made under another profile than the settings have.
func hasStreamsProfile(s *change.Schema, p *change.Plan) bool {
	for _, t := range s.Tables {
		if record := s.Records[t.Source.TableName]; record != nil && t.Made && record.ForApplication != s.Mapper.Rules.ForApplication {
			p.Obstruct("the stream has another target.profile than these settings: pass the stream's --config")
			return false
		}
	}
	return true
}

// namer plans for one table.
type namer struct {
	*change.Table
	plan      *change.Plan
	names     Names
	framework frameworks.Framework
	dialect   *postgres.Dialect
	indexes   ddl.Indexes
}

// builtIndex is one of MySQL's indexes with the name that the stream has given it. That is empty if it has none of its own.
type builtIndex struct {
	ddl.Index
	name string
}

// nameKey names the primary key. In a table without one, a unique index of MySQL's stands in for it, and gives it its name.
func (n namer) nameKey() {
	source := primary
	if x := n.standInKey(); x != nil {
		source = x.Name
	}
	from, to := n.Shape.KeyName, n.names.Index(n.Table, source)
	if len(n.Source.Key) == 0 || from == "" || from == to {
		return
	}
	n.add(source, []string{n.renameConstraint(from, to)}, n.renameConstraint(to, from))
}

// keyAsIndex returns the unique index that stands in for a primary key, if the application's migrations need it to be an index again.
// Only PostgreSQL lets a table lose its primary key.
func (n namer) keyAsIndex() (ddl.Index, bool) {
	standIn := n.standInKey()
	if standIn == nil || !n.isDroppedAsIndex(standIn.Name) || n.dialect.Name != postgres.PostgreSQL.Name || n.IsMerged() || len(n.Shape.Referenced) > 0 {
		return ddl.Index{}, false
	}
	all := n.allIndexes()
	i := slices.IndexFunc(all, func(x ddl.Index) bool { return x.Source == standIn.Name && x.IsUnique() && x.IsPlain() })
	if i < 0 {
		return ddl.Index{}, false
	}
	return all[i], true
}

// replaceKey puts a unique index in the primary key's place. It also becomes the replica identity, without which a published table refuses deletes.
func (n namer) replaceKey(x ddl.Index) {
	from, to := n.Shape.KeyName, n.names.Index(n.Table, x.Source)
	if from == "" || from == to {
		return
	}
	columns := make([]string, len(n.Shape.Key))
	for i, name := range n.Shape.Key {
		columns[i] = postgres.Quote(name)
	}
	drop := n.Alter() + "DROP CONSTRAINT IF EXISTS " + postgres.Quote(from)
	n.buildTwin(x, to)
	n.add(x.Source, []string{drop + ", REPLICA IDENTITY USING INDEX " + postgres.Quote(to)},
		fmt.Sprintf("%s, ADD CONSTRAINT %s PRIMARY KEY (%s), REPLICA IDENTITY DEFAULT", drop, postgres.Quote(from), strings.Join(columns, ", ")))
}

// allIndexes includes those that only repeat the key. The stream leaves them out, and the application may know them by name.
func (n namer) allIndexes() []ddl.Index {
	keyless := *n.Source
	keyless.Key = nil
	all, _ := n.indexes.Of(&keyless)
	return all
}

func (n namer) standInKey() *events.Index {
	if slices.ContainsFunc(n.Source.Indexes, func(x events.Index) bool { return x.Name == primary }) {
		return nil
	}
	for i, x := range n.Source.Indexes {
		var columns []string
		for _, part := range x.Parts {
			columns = append(columns, part.Column)
		}
		if x.Unique && catalog.SameColumns(n.Names(columns), n.Shape.Key) {
			return &n.Source.Indexes[i]
		}
	}
	return nil
}

// builtIndexes lists the table's secondary indexes.
func (n namer) builtIndexes(ctx context.Context, s *change.Schema) (built []builtIndex, err error) {
	wanted := n.allIndexes()
	if standIn := n.standInKey(); standIn != nil {
		wanted = slices.DeleteFunc(wanted, func(x ddl.Index) bool { return x.Source == standIn.Name })
	}
	var byCovers map[string]string
	switch record := s.Records[n.Source.TableName]; {
	case record == nil: // a preview
		byCovers = map[string]string{}
		for _, x := range slices.Backward(wanted) {
			byCovers[x.Covers] = mapping.Fit(n.Shape.Name.Name + "_" + x.Source)
		}
	case n.IsMerged():
		united, err := store.Store{DB: s.DB, Stream: s.Stream}.Unions().Read(ctx, n.Shape.Name, store.Union{})
		if err != nil || united.Applied == nil {
			return nil, err
		}
		wanted, _ = n.indexes.Unions().UnionIndexes(n.Shape.Name, united.Applied)
		byCovers = united.Indexes
	default:
		byCovers = record.Indexes
	}
	isUsed := map[string]bool{}
	for _, x := range wanted {
		name := byCovers[x.Covers]
		switch {
		case isUsed[name], x.IsUnique() && x.IsPlain() && catalog.SameColumns(x.Columns(), n.Shape.Key):
			built = append(built, builtIndex{Index: x})
		case name != "": // without one, the stream has dropped the index for a value that was too large
			built, isUsed[name] = append(built, builtIndex{x, name}), true
		}
	}
	return built, nil
}

func (n namer) nameIndexes(built []builtIndex) {
	for _, x := range built {
		switch to := n.names.Index(n.Table, x.Source); {
		case x.IsForSearch():
			if n.Shape.Index(x.name) != nil { // the stream builds it again if it is taken up again
				n.add(x.Source, []string{n.indexes.DropOf(n.Shape.Name, x.name)})
			}
		case to == "":
		case x.name == "":
			n.buildTwin(x.Index, to)
			n.rename(x.Index, to, to)
		case n.Shape.Index(x.name) == nil:
		case x.name != to && n.Shape.Index(to) != nil:
			n.plan.Lose(n.Subject(IndexName, x.Source, ""), "another index of the table has that name")
		default:
			n.rename(x.Index, x.name, to)
		}
	}
}

// buildTwin builds an index that repeats another.
func (n namer) buildTwin(x ddl.Index, name string) {
	existing := n.Shape.Index(name)
	if existing != nil && existing.Valid {
		return
	}
	drop := n.indexes.DropOf(n.Shape.Name, name)
	c := change.Change{Subject: n.Subject(change.Index, x.Source, ""), Stage: change.Ahead, On: n.Shape.Name, Undo: []string{drop}}
	if existing != nil {
		c.Do = []string{drop}
	}
	c.Do = append(c.Do, n.indexes.Create(n.Shape.Name, name, x))
	n.plan.Add(c)
}

// railsIndex matches the names that Rails gives, which tell it where the table of its migrations is not captured.
var railsIndex = regexp.MustCompile(`^(index_.+_on_|idx_on_)`)

func (n namer) isDroppedAsIndex(source string) bool {
	return n.framework.DropsUniqueAsIndex() || railsIndex.MatchString(source)
}

// rename also makes a unique index a constraint, as which Django and Laravel drop it. On CockroachDB it is both already.
func (n namer) rename(x ddl.Index, from, to string) {
	isCockroachDB := n.dialect.Name == postgres.CockroachDB.Name
	built := n.Shape.Index(from)
	hasOtherForm := built != nil && (!built.Unique || !built.Plain) // the user has made it in place of one that could not be built
	switch {
	case x.IsUnique() && x.IsPlain() && !hasOtherForm && !isCockroachDB && !n.isDroppedAsIndex(x.Source):
		if n.Constraint(to) == nil {
			n.add(x.Source, []string{fmt.Sprintf("%sADD CONSTRAINT %s UNIQUE USING INDEX %s", n.Alter(), postgres.Quote(to), postgres.Quote(from))},
				n.undoConstraint(x, from, to)...)
		}
	case from == to:
	case n.dialect.Name == postgres.DSQL.Name:
		n.plan.AddLoss(change.Loss{Subject: n.Subject(IndexName, x.Source, ""), Reason: "DSQL cannot rename an index", Detail: "it is called " + from})
	default:
		n.add(x.Source, []string{n.renameIndex(from, to)}, n.renameIndex(to, from))
	}
}

// undoConstraint builds the index again, since it goes with its constraint. So do the cutover's foreign keys that rest on it.
func (n namer) undoConstraint(x ddl.Index, from, to string) []string {
	return []string{n.Alter() + "DROP CONSTRAINT IF EXISTS " + postgres.Quote(to) + " CASCADE", n.indexes.Restore(n.Shape.Name, from, x)}
}

func (n namer) renameConstraint(from, to string) string {
	return n.Alter() + "RENAME CONSTRAINT " + postgres.Quote(from) + " TO " + postgres.Quote(to)
}

func (n namer) renameIndex(from, to string) string {
	index := postgres.Name{Schema: n.Shape.Name.Schema, Name: from}.String()
	if n.dialect.Name == postgres.CockroachDB.Name {
		index = n.Shape.Name.String() + "@" + postgres.Quote(from)
	}
	return "ALTER INDEX IF EXISTS " + index + " RENAME TO " + postgres.Quote(to)
}

func (n namer) add(source string, do []string, undo ...string) {
	n.plan.Add(change.Change{Subject: n.Subject(IndexName, source, ""), Stage: change.Final, On: n.Shape.Name, Do: do, Undo: undo})
}
