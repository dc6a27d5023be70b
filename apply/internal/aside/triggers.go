package aside

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

// Trigger is a trigger of the user's, under the names that it and its table have now. A partition's is one of its own.
type Trigger struct {
	store.Trigger
	// Root is its table, or for a partition the table that it is a part of.
	Root postgres.Name
	// Ordinary means that it is enabled, and neither ALWAYS nor REPLICA. A recorded trigger that is gone is not Disabled.
	Ordinary, Disabled bool

	partitioned, mayAlter bool
}

// String names the trigger for a message.
func (t *Trigger) String() string { return fmt.Sprintf("trigger %q on %s", t.Name, t.Table) }

// FullName tells the trigger from the others of its database.
func (t *Trigger) FullName() postgres.TriggerName {
	return postgres.TriggerName{Table: t.Table, Name: t.Name}
}

// alter says ONLY, since each partition's trigger has a state of its own.
func (t *Trigger) alter(action string) string {
	return fmt.Sprintf("ALTER TABLE ONLY %s %s TRIGGER %s", t.Table, action, postgres.Quote(t.Name))
}

// Enable returns the statement that makes the trigger Ordinary.
func (t *Trigger) Enable() string { return t.alter("ENABLE") }

// Disable returns the statement that switches the trigger off.
func (t *Trigger) Disable() string { return t.alter("DISABLE") }

// Obstacle returns a *postgres.TableError if the user could not disable the trigger.
func (t *Trigger) Obstacle() error {
	if t.mayAlter {
		return nil
	}
	return &postgres.TableError{
		Cause: fmt.Sprintf(`target.triggers is "disable", and the user may not disable %s`, t),
		Fix:   fmt.Sprintf("-- as the table's owner or a superuser:\n%s;\n-- and after the cutover: %s;", t.Disable(), t.Enable()),
	}
}

// Before PostgreSQL 15, the trigger that a partition inherits counts as internal, which only a superuser may alter.
const triggersSQL = `SELECT t.oid, t.tgname, t.tgenabled, c.relkind,
pg_has_role(c.relowner, 'USAGE') AND (NOT t.tgisinternal OR current_setting('is_superuser') = 'on'), n.nspname, c.relname, %s
FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE NOT EXISTS (SELECT 1 FROM pg_constraint k WHERE k.oid = t.tgconstraint AND k.contype <> 't') ORDER BY n.nspname, c.relname, t.tgname`

// ReadTriggers returns the database's triggers, without those that enforce constraints. It returns none where they cannot be disabled.
func ReadTriggers(ctx context.Context, db *postgres.DB) ([]Trigger, error) {
	if db.Dialect.Name != postgres.PostgreSQL.Name {
		return nil, nil
	}
	result, err := db.Run(ctx, postgres.SQL(fmt.Sprintf(triggersSQL, rootSQL(db, "c.oid"))))
	if err != nil {
		return nil, fmt.Errorf("read the target's triggers: %w", err)
	}
	triggers := make([]Trigger, len(result.Rows))
	for i, r := range result.Rows {
		triggers[i] = Trigger{
			Trigger: store.Trigger{OID: string(r[0]), Name: string(r[1]), Table: nameOf(r[5:])}, Root: rootOf(r[5:]),
			Ordinary: string(r[2]) == "O", Disabled: string(r[2]) == "D", partitioned: string(r[3]) == "p", mayAlter: string(r[4]) == "t",
		}
	}
	return triggers, nil
}

// OrdinaryOn returns the triggers of some tables that target.triggers = "disable" applies to.
func OrdinaryOn(ctx context.Context, db *postgres.DB, tables map[postgres.Name]bool) ([]Trigger, error) {
	triggers, err := ReadTriggers(ctx, db)
	return slices.DeleteFunc(triggers, func(t Trigger) bool { return !t.Ordinary || !tables[t.Root] }), err
}

// Triggers disables triggers for one stream, and lists those that are.
type Triggers struct {
	Store store.Store
	// Claim, if set, fences each change.
	Claim *store.Claim
}

// Recorded returns the triggers that any stream has disabled, after those that later partitions have inherited from them.
func (s Triggers) Recorded(ctx context.Context) ([]Trigger, error) {
	if s.Store.DB.Dialect.Name != postgres.PostgreSQL.Name {
		return nil, nil
	}
	records, witness, err := s.Store.Triggers().Load(ctx)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	present, err := ReadTriggers(ctx, s.Store.DB)
	return match(records, witness, present), err
}

// match finds each record's trigger by its OID where that still holds, and otherwise by its names.
func match(records []store.Trigger, witness string, present []Trigger) []Trigger {
	byOID, byName := map[string]*Trigger{}, map[postgres.TriggerName]*Trigger{}
	for i := range present {
		byOID[present[i].OID], byName[present[i].FullName()] = &present[i], &present[i]
	}
	var recorded, gone []Trigger
	recordOf := map[*Trigger]store.Trigger{}
	for _, record := range records {
		found := byOID[record.OID]
		if found == nil || record.Witness != witness {
			found = byName[postgres.TriggerName{Table: record.Table, Name: record.Name}]
		}
		if _, taken := recordOf[found]; found == nil || taken {
			gone = append(gone, Trigger{Trigger: record, Root: record.Table})
		} else {
			recordOf[found] = record
		}
	}
	parents := map[postgres.TriggerName]store.Trigger{}
	for i, t := range present {
		if record, isRecorded := recordOf[&present[i]]; isRecorded {
			t.ID, t.Stream, t.OffIn, t.Witness = record.ID, record.Stream, record.OffIn, witness
			recorded = append(recorded, t)
			if t.partitioned {
				parents[t.family()] = record
			}
		}
	}
	var inherited []Trigger
	for i, t := range present {
		_, isRecorded := recordOf[&present[i]]
		if parent, inherits := parents[t.family()]; inherits && !isRecorded && t.Disabled && !slices.Contains(parent.OffIn, t.Table) {
			t.ID, t.Stream, t.OffIn, t.Witness = parent.ID+"/"+t.OID, parent.Stream, parent.OffIn, witness
			inherited = append(inherited, t)
		}
	}
	return slices.Concat(inherited, recorded, gone)
}

// family is shared by a partitioned table's trigger and those of its partitions.
func (t *Trigger) family() postgres.TriggerName {
	return postgres.TriggerName{Table: t.Root, Name: t.Name}
}

// Concerning returns the recorded triggers that the stream has disabled, or that are on some tables.
func (s Triggers) Concerning(ctx context.Context, tables map[postgres.Name]bool) ([]Trigger, error) {
	triggers, err := s.Recorded(ctx)
	return slices.DeleteFunc(triggers, func(t Trigger) bool { return t.Stream != s.Store.Stream && !tables[t.Root] }), err
}

// Owed returns the triggers that the stream's cutover would enable.
func (s Triggers) Owed(ctx context.Context) ([]Trigger, error) {
	tables, err := tablesOf(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	triggers, err := s.Concerning(ctx, tables)
	return slices.DeleteFunc(triggers, func(t Trigger) bool { return !t.Disabled }), err
}

// Disable records and disables triggers that OrdinaryOn has returned. No open transaction of the caller may have written their tables.
func (s Triggers) Disable(ctx context.Context, triggers []Trigger) error {
	var obstacles []error
	for i := range triggers {
		obstacles = append(obstacles, triggers[i].Obstacle())
	}
	if err := errors.Join(obstacles...); err != nil {
		return err
	}
	records := s.Store.Triggers()
	witness, err := records.Create(ctx)
	if err != nil {
		return err
	}
	earlier, offIn, err := s.readEarlier(ctx)
	if err != nil {
		return err
	}
	return s.inTurn(ctx, "disable", triggers, func(t *Trigger) (statements []string) {
		if was, isRecorded := earlier[t.OID]; isRecorded { // someone has enabled it since
			statements = append(statements, records.Forget(was))
		}
		t.ID, t.Stream, t.Witness = rand.Text(), s.Store.Stream, witness
		if t.partitioned {
			t.OffIn = offIn[t.family()]
		}
		return append(statements, records.Save(t.Trigger), t.Disable())
	})
}

// readEarlier returns the records by their triggers' OIDs, and for each family the tables in which the user has disabled it.
func (s Triggers) readEarlier(ctx context.Context) (map[string]store.Trigger, map[postgres.TriggerName][]postgres.Name, error) {
	recorded, err := s.Recorded(ctx)
	if err != nil {
		return nil, nil, err
	}
	earlier, offIn := map[string]store.Trigger{}, map[postgres.TriggerName][]postgres.Name{}
	for _, t := range recorded {
		if t.Ordinary || t.Disabled {
			earlier[t.OID] = t.Trigger
		}
	}
	present, err := ReadTriggers(ctx, s.Store.DB)
	for _, t := range present {
		if _, isRecorded := earlier[t.OID]; t.Disabled && !isRecorded {
			offIn[t.family()] = append(offIn[t.family()], t.Table)
		}
	}
	return earlier, offIn, err
}

// Restoring returns the statements that give a recorded trigger back. One that the user has enabled meanwhile, in any way, stays so.
func (s Triggers) Restoring(t *Trigger) []string {
	forget := s.Store.Triggers().Forget(t.Trigger)
	if !t.Disabled {
		return []string{forget}
	}
	return []string{t.Enable(), forget}
}

// Restore runs Restoring for some triggers, on the terms of Disable.
func (s Triggers) Restore(ctx context.Context, triggers []Trigger) error {
	return s.inTurn(ctx, "enable", triggers, s.Restoring)
}

// inTurn runs each trigger's statements in one transaction, with those of some others.
func (s Triggers) inTurn(ctx context.Context, verb string, triggers []Trigger, statementsOf func(*Trigger) []string) error {
	for some := range slices.Chunk(triggers, changesPerTransaction) {
		var statements []string
		for i := range some {
			statements = append(statements, statementsOf(&some[i])...)
		}
		if err := Keys(s).change(ctx, statements, nil); err != nil {
			return fmt.Errorf("%s %s and those after it: %w", verb, &some[0], err)
		}
	}
	return nil
}
