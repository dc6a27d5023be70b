package references

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// PlanRestoring adds the target's own foreign keys that are still set aside. It must come before Plan, which would add MySQL's in their place.
func PlanRestoring(ctx context.Context, s *change.Schema, p *change.Plan) error {
	if s.DB == nil {
		return nil
	}
	st := store.Store{DB: s.DB, Stream: s.Stream}
	keys, err := aside.Keys{Store: st}.Recorded(ctx)
	if err != nil {
		return err
	}
	var shared map[postgres.Name]bool
	if len(keys) > 0 {
		shared, err = st.Tables().WrittenElsewhere(ctx)
		if err != nil {
			return err
		}
	}
	tables := map[postgres.Name]*change.Table{}
	for _, t := range s.Tables {
		tables[t.Shape.Name] = t
	}
	for _, k := range keys {
		child, parent := tables[k.Roots[0]], tables[k.Roots[1]]
		if child == nil && parent == nil && k.Stream != s.Stream {
			continue
		}
		subject := change.Subject{Kind: change.ForeignKey, Table: k.Child.Table.Schema + "." + k.Child.Table.Name, Name: k.Name}
		if child != nil {
			subject.Table = child.Name()
		}
		if child != nil && k.State != aside.Obsolete {
			countAsPresent(child, &k).Validated = true
		}
		if k.State == aside.Absent && k.Touches(shared) {
			p.AddLoss(change.Loss{Subject: subject, Detail: k.Script(),
				Reason: "another stream still writes one of its tables, so it stays aside until the cutover of the last one"})
			continue
		}
		// The stream removes the record of a key that it finds restored, so whatever takes the key away must bring the record back.
		save := st.ForeignKeys().Save(k.ForeignKey)
		if k.State == aside.Absent || k.State == aside.Unvalidated {
			restore(s, p, &k, subject, child, parent, save)
		}
		last := change.Change{Subject: subject, Stage: change.Final, Do: []string{st.ForeignKeys().Forget(k.ForeignKey)}}
		if k.State != aside.Obsolete {
			last.Do, last.Undo = append(k.Describe(), last.Do...), []string{save}
		}
		p.Add(last)
	}
	return noteJustRestored(ctx, s, tables)
}

// noteJustRestored finds the keys that the running stream has restored since the tables were read, and so have no record any more.
func noteJustRestored(ctx context.Context, s *change.Schema, tables map[postgres.Name]*change.Table) error {
	if !slices.ContainsFunc(s.Tables, func(t *change.Table) bool { return !t.Made }) {
		return nil
	}
	keys, err := aside.ReadPresent(ctx, s.DB)
	for _, k := range keys {
		if child := tables[k.Child.Table]; child != nil {
			countAsPresent(child, &k.Key)
		}
	}
	return err
}

// countAsPresent returns the child's constraint for a key, and adds one if it has none.
func countAsPresent(child *change.Table, k *aside.Key) *change.Constraint {
	if child.Constraint(k.Name) == nil {
		child.Constraints = append(child.Constraints, change.Constraint{Name: k.Name, Type: "f", Validated: true, Parent: k.Roots[1]})
	}
	if !slices.ContainsFunc(child.Shape.ForeignKeys, func(known catalog.ForeignKey) bool { return known.Name == k.Name }) {
		child.Shape.ForeignKeys = append(child.Shape.ForeignKeys, catalog.ForeignKey{Name: k.Name, Columns: k.Child.Columns})
	}
	return child.Constraint(k.Name)
}

// restore plans one key. Its child and its parent are nil if they are not captured.
func restore(s *change.Schema, p *change.Plan, k *aside.Key, subject change.Subject, child, parent *change.Table, save string) {
	c := change.Change{Subject: subject, Stage: change.Ahead, On: k.Roots[0], Binds: []postgres.Name{k.Roots[1]}}
	// The running stream may be restoring the same key. So it may be there by the time that it is added, and its record may go until it is dropped.
	c.Undo = []string{save, k.Drop(), save}
	if k.State == aside.Absent {
		c.Do = []string{k.Drop(), k.AddQuickly()}
	}
	switch validate := k.Validate(&s.Mapper.Dialect); {
	case k.NeedsValidation() && s.NoValidate:
		p.AddLoss(change.Loss{Subject: change.Subject{Kind: "the validation of foreign key", Table: subject.Table, Name: k.Name}, Reason: "--no-validate", Detail: validate})
	case k.Validated:
		c.Probe = &change.Probe{
			Table: referring(k, child), Joins: true, Where: k.Violated(),
			Problem: "it was set aside for the copy, and rows have no parent in " + k.Parent.Table.Schema + "." + k.Parent.Table.Name,
			Mend:    adviseOnOrphans(k, child, parent),
		}
		if k.NeedsValidation() {
			c.Validate = []string{validate}
		}
	}
	if len(c.Do)+len(c.Validate) > 0 {
		p.Add(c)
	}
}

// referring returns the table whose rows a key checks. For a partition or a table that is not captured, it is made up of the key's columns.
func referring(k *aside.Key, child *change.Table) *change.Table {
	if child != nil && child.Shape.Name == k.Child.Table {
		return child
	}
	t := &change.Table{Source: new(events.Table), Target: &change.Target{Shape: &catalog.Table{Name: k.Child.Table}}}
	for _, name := range k.Child.Columns {
		t.Columns = append(t.Columns, change.Column{Column: catalog.Column{Name: name}})
	}
	return t
}

func adviseOnOrphans(k *aside.Key, child, parent *change.Table) (mend string) {
	switch {
	case child == nil:
		mend = "the stream does not write that table, so mend them in the target"
	case parent == nil:
		mend = "the stream does not write that table, so add the parents in the target or mend the rows in MySQL"
	case parent.Delivery.Where != "":
		mend = "change rows.where so that it leaves out these rows or takes their parents, and restart the stream"
	default:
		mend = "mend them in MySQL while the stream runs"
	}
	if k.NeedsValidation() {
		mend += "; or pass --no-validate to check only rows written from now on"
	}
	return mend
}
