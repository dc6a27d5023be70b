package expressions

import (
	"context"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/naming"
)

// indexParts has the parts of an index as the target lists them: those that queries can use, and those that a unique one compares.
type indexParts struct{ lookup, unique string }

// expressionIndex is the translation of an index. Each list has one entry for each part.
type expressionIndex struct{ lookup, unique, orders []string }

func (x expressionIndex) list(expressions []string) string {
	parts := make([]string, len(expressions))
	for i, expression := range expressions {
		parts[i] = expression + x.orders[i]
	}
	return strings.Join(parts, ", ")
}

func (t *table) planIndexes(ctx context.Context, chooseNames func() (naming.Names, error)) error {
	if !t.Made && slices.ContainsFunc(t.Shape.Indexes, func(x catalog.Index) bool { return !x.Plain }) { // its author has ported them
		return nil
	}
	for _, c := range admit(t, indexesOf) {
		if t.schema.SkipIndexes {
			t.plan.Lose(c.Subject, "target.skip_indexes is set")
			continue
		}
		names, err := chooseNames()
		if err != nil {
			return err
		}
		if err := t.planIndex(ctx, c, names.Index(t.Table, c.Name)); err != nil {
			return err
		}
	}
	return nil
}

func indexesOf(src *source) (found []candidate[indexParts]) {
	for _, index := range src.definition.Indexes {
		kind := change.Index
		if index.Unique {
			kind = change.UniqueIndex
		}
		c := newCandidate[indexParts](src, kind, index.Name, index.Expression)
		x, err := src.translateIndex(index)
		c.translated, c.err = indexParts{x.list(x.lookup), x.list(x.unique)}, err
		found = append(found, c)
	}
	return found
}

func (src *source) translateIndex(index syntax.Index) (x expressionIndex, _ error) {
	add := func(lookup, unique string, descending bool) {
		order := ""
		if descending && !src.translator.Dialect.AsyncIndex {
			order = " DESC"
		}
		x.lookup, x.orders = append(x.lookup, lookup), append(x.orders, order)
		if index.Unique {
			x.unique = append(x.unique, unique)
		}
	}
	for _, part := range index.Parts {
		key, err := src.translator.Key(part, index.Unique)
		if err != nil {
			return expressionIndex{}, err
		}
		add(key.Lookup, key.Unique, part.Descending)
	}
	if at := shard.Column(src.Source); at >= 0 { // it ends every index of a merged table
		add(postgres.Quote(src.Columns[at].Name), postgres.Quote(src.Columns[at].Name), false)
	}
	return x, nil
}

// planIndex adds an index. A unique one that folds its text serves no query, so it gets a plain one beside it.
func (t *table) planIndex(ctx context.Context, c candidate[indexParts], name string) error {
	indexes := c.from.definition.Indexes
	index := indexes[slices.IndexFunc(indexes, func(x syntax.Index) bool { return x.Name == c.Name })]
	x, err := c.from.translateIndex(index)
	if err != nil {
		return err
	}
	if t.Shape.Index(name) == nil {
		for _, part := range index.Parts {
			if proved, err := t.prove(ctx, c.Subject, c.from, part.Text, ""); !proved {
				return err
			}
		}
	}
	if index.Unique {
		t.addIndex(c.Subject, "UNIQUE INDEX", name, c.translated.unique, &change.Probe{Table: t.Table, Unique: x.unique, Problem: "rows in the target would clash in it"})
		if c.translated.unique == c.translated.lookup {
			return nil
		}
		c.Kind, name = change.Index, mapping.Fit(name+"_lookup")
	}
	// No row fails this, but one that an expression cannot take is an error.
	var contradictions []string
	for _, expression := range x.lookup {
		contradictions = append(contradictions, "("+expression+" IS NULL AND "+expression+" IS NOT NULL)")
	}
	t.addIndex(c.Subject, "INDEX", name, c.translated.lookup, &change.Probe{Table: t.Table, Where: strings.Join(contradictions, " OR "), Problem: reasonUnevaluable})
	return nil
}

func (t *table) addIndex(s change.Subject, kind, name, parts string, probe *change.Probe) {
	if t.Shape.Index(name) != nil {
		return
	}
	mapper := t.schema.Mapper
	create := "CREATE " + strings.TrimSpace(kind+" "+mapper.Dialect.IndexMode) + " " + postgres.Quote(name) + " ON " + t.Shape.Name.String() + " (" + parts + ")"
	t.plan.Add(change.Change{
		Subject: s, Stage: change.Ahead, On: t.Shape.Name, Probe: probe, Refusals: refusalsOfExpressions,
		Do: []string{create}, Undo: []string{(&plan.Planner{Mapper: mapper}).Indexes().DropOf(t.Shape.Name, name)},
	})
}
