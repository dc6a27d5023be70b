package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/events"
)

// Owners is one process's view of who owns which table. A stream loses a table only in a transaction
// that fences it, so what it is known to own holds until its next commit fails.
type Owners struct {
	scope scope
	held  map[postgres.Name]Owner
	// records lists who has a record of each table. Releases before the table of owners left only those.
	records map[postgres.Name][]record
	created bool
}

type record struct {
	Owner
	entry string
	// shard means that the table is a merged one, which has always had a row among the owners.
	shard bool
}

// Take makes the stream the owner of all the tables, or of none. It returns a *TakenError for one that is another's.
func (o *Owners) Take(ctx context.Context, wanted map[postgres.Name]Owner) (err error) {
	if o.held == nil {
		o.held, err = o.scope.readOwners(ctx, "stream = $1", o.scope.stream)
		if err != nil {
			return err
		}
	}
	for {
		free, err := o.freeUp(ctx, wanted)
		if err != nil || len(free) == 0 {
			return err
		}
		if err := o.insert(ctx, free); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// Check returns the error that Take would, and changes nothing.
func (o *Owners) Check(ctx context.Context, name postgres.Name, me Owner) error {
	rivals, _, err := o.rivals(ctx, name, me)
	for _, rival := range rivals {
		if _, err := o.mayEvict(ctx, name, rival, me); err != nil {
			return err
		}
	}
	return err
}

// Leave returns the step that gives up a name, as when its table is dropped or renamed.
func (o *Owners) Leave(name postgres.Name) Step {
	delete(o.held, name)
	delete(o.records, name)
	return Step{SQL: fmt.Sprintf("DELETE FROM _replicant.owners WHERE table_schema = %s AND table_name = %s AND stream = %s",
		postgres.Literal(name.Schema), postgres.Literal(name.Name), postgres.Literal(o.scope.stream))}
}

// Transfer returns the statements that pass a receiver's table to its new name in the source, and perhaps in the target.
func (o *Owners) Transfer(from, to postgres.Name, owner Owner) []postgres.Statement {
	delete(o.held, to)
	return []postgres.Statement{
		postgres.SQL(o.Leave(from).SQL),
		o.scope.sql("INSERT INTO _replicant.owners (stream, table_schema, table_name, owner) VALUES ($1, $2, $3, $4) "+
			"ON CONFLICT (table_schema, table_name) DO NOTHING", to.Schema, to.Name, owner.stored()),
	}
}

// freeUp evicts the owners that have abandoned the wanted tables, and returns the tables that are not the stream's yet.
func (o *Owners) freeUp(ctx context.Context, wanted map[postgres.Name]Owner) (map[postgres.Name]Owner, error) {
	free := map[postgres.Name]Owner{}
	for _, name := range sortedNames(wanted) {
		me := wanted[name]
		if held, found := o.held[name]; found && held.is(me) {
			continue
		}
		rivals, mine, err := o.rivals(ctx, name, me)
		if err != nil {
			return nil, err
		}
		if mine { // another process of the stream was first
			o.held[name] = me
			continue
		}
		if err := o.create(ctx); err != nil {
			return nil, err
		}
		for _, rival := range rivals {
			if err := o.evict(ctx, name, rival, me); err != nil {
				return nil, err
			}
		}
		free[name] = me
	}
	return free, nil
}

func sortedNames[T any](tables map[postgres.Name]T) []postgres.Name {
	return slices.SortedFunc(maps.Keys(tables), func(a, b postgres.Name) int { return strings.Compare(a.String(), b.String()) })
}

// rivals returns the others that have a hold on a table, or says that the caller owns it already.
func (o *Owners) rivals(ctx context.Context, name postgres.Name, me Owner) (rivals []Owner, mine bool, err error) {
	owners, err := o.scope.readOwners(ctx, "table_schema = $1 AND table_name = $2", name.Schema, name.Name)
	switch owner, owned := owners[name]; {
	case err != nil:
		return nil, false, err
	case owned && owner.is(me):
		return nil, true, nil
	case owned:
		return []Owner{owner}, false, nil
	}
	if err := o.readRecords(ctx); err != nil {
		return nil, false, err
	}
	hasWritten := o.hasWritten(name, me)
	for _, r := range o.records[name] {
		if r.is(me) || r.shard {
			continue
		}
		running, runningErr := o.scope.isRunning(ctx, r.Owner)
		now, err := Tables{o.scope.of(r.Stream)}.ByID(ctx, r.entry) // the records may have been read long ago
		if err := errors.Join(runningErr, err); err != nil {
			return nil, false, err
		}
		// Of a run and the receivers of its name, which have both written the table, the first to come back has it.
		if now != nil && now.Target == name && (running || !hasWritten || !r.succeeds(me)) {
			rivals = append(rivals, r.Owner)
		}
	}
	return rivals, false, nil
}

func (o *Owners) hasWritten(name postgres.Name, me Owner) bool {
	return slices.ContainsFunc(o.records[name], func(r record) bool { return r.is(me) })
}

func (o *Owners) readRecords(ctx context.Context) error {
	if o.records != nil {
		return nil
	}
	rows, err := o.scope.readAcross(ctx, "SELECT stream, entry, value FROM _replicant.tables")
	if err != nil {
		return err
	}
	o.records = map[postgres.Name][]record{}
	for _, row := range rows {
		var t struct {
			Source events.TableName `json:"source"`
			Target postgres.Name    `json:"target"`
			Shard  string           `json:"shard"`
		}
		// A damaged record stops its own stream, and need not stop the others.
		if entry := string(row[1]); json.Unmarshal(row[2], &t) == nil && t.Target.Name != "" {
			owner := Owner{Stream: string(row[0]), Source: t.Source, Receiver: strings.HasPrefix(entry, receivedPrefix)}
			o.records[t.Target] = append(o.records[t.Target], record{owner, entry, t.Shard != ""})
		}
	}
	return nil
}

// create adds the tables that the first release lacked. It comes with a stream's first table, so a start that is refused adds nothing.
// The journal's is among them, since the stream must be able to read it whichever user runs cutover.
func (o *Owners) create(ctx context.Context) error {
	if o.created {
		return nil
	}
	existing, err := catalog.Tables(ctx, o.scope.db, Schema)
	if err == nil && !slices.Contains(existing, "owners") {
		err = Create(ctx, o.scope.db, ownersTable)
	}
	if err == nil && !slices.Contains(existing, "cutovers") {
		err = Create(ctx, o.scope.db, cutoversTable)
	}
	o.created = err == nil
	return err
}

var errOvertaken = errors.New("another process has just taken the table")

func (o *Owners) insert(ctx context.Context, free map[postgres.Name]Owner) error {
	var tuples, args []string
	for _, name := range sortedNames(free) {
		tuples = append(tuples, "($1, "+list(1+len(args), 3, "%s")+")")
		args = append(args, name.Schema, name.Name, free[name].stored())
	}
	err := o.scope.db.Transact(ctx, func(tx *postgres.Tx) error {
		result, err := tx.Run(ctx, o.scope.sql("INSERT INTO _replicant.owners (stream, table_schema, table_name, owner) VALUES "+
			strings.Join(tuples, ", ")+" ON CONFLICT (table_schema, table_name) DO NOTHING", args...))
		if err == nil && result.Affected != int64(len(free)) {
			return errOvertaken
		}
		return err
	})
	if err == nil {
		maps.Copy(o.held, free)
	}
	return err
}

// CheckShared returns a *TakenError if the stream's run, or its receivers, have written a table that another writer has too
// and has not abandoned. Releases before the table of owners allowed that. It changes nothing.
func (o *Owners) CheckShared(ctx context.Context, receiver bool) error {
	if err := o.readRecords(ctx); err != nil {
		return err
	}
	for _, name := range sortedNames(o.records) {
		for _, me := range o.records[name] {
			isRival := func(r record) bool { return !r.is(me.Owner) && !r.succeeds(me.Owner) }
			if me.Stream != o.scope.stream || me.Receiver != receiver || me.shard || !slices.ContainsFunc(o.records[name], isRival) {
				continue
			}
			if err := o.Check(ctx, name, me.Owner); err != nil {
				return err
			}
		}
	}
	return nil
}
