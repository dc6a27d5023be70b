package aside

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

// changesPerTransaction keeps the locks of one transaction within PostgreSQL's default bounds.
const changesPerTransaction = 50

// Keys sets foreign keys aside for one stream, and lists those that are.
type Keys struct {
	Store store.Store
	// Claim, if set, fences each change.
	Claim *store.Claim
}

// identity tells a key from the others of its database.
type identity struct{ childOID, name string }

func (k *Key) identity() identity { return identity{k.Child.OID, k.Name} }

// Recorded returns the keys that any stream has set aside, in the order of their names.
func (s Keys) Recorded(ctx context.Context) ([]Key, error) {
	db := s.Store.DB
	records, witness, err := s.Store.ForeignKeys().Load(ctx)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	present, err := ReadPresent(ctx, db)
	if err != nil {
		return nil, err
	}
	validated := make(map[identity]bool, len(present))
	for i := range present {
		validated[present[i].identity()] = present[i].Validated
	}
	tables, keys := finder{db, map[string]*foundTable{}}, make([]Key, len(records))
	for i, record := range records {
		k := &keys[i]
		k.ForeignKey, k.State = record, Obsolete
		child, childErr := tables.follow(ctx, &k.Child, record.Witness == witness)
		parent, parentErr := tables.follow(ctx, &k.Parent, record.Witness == witness)
		if err := cmp.Or(childErr, parentErr); err != nil {
			return nil, fmt.Errorf("find the tables of %s: %w", k, err)
		}
		k.Witness, k.Roots = witness, [2]postgres.Name{k.Child.Table, k.Parent.Table}
		if child == nil || parent == nil {
			continue
		}
		k.Roots, k.Partitioned = [2]postgres.Name{child.root, parent.root}, child.partitioned
		switch isValidated, exists := validated[k.identity()]; {
		case !exists:
			k.State = Absent
		case k.Validated && !isValidated:
			k.State = Unvalidated
		default:
			k.State = Restored
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(a.Child.Table.String()+a.Name, b.Child.Table.String()+b.Name) })
	return keys, nil
}

// Owed returns the recorded keys that the stream has set aside, or that touch its tables, and that the target does not yet have as they were.
func (s Keys) Owed(ctx context.Context) ([]Key, error) {
	keys, err := s.Recorded(ctx)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	tables, err := tablesOf(ctx, s.Store)
	return slices.DeleteFunc(keys, func(k Key) bool { return k.State == Restored || k.State == Obsolete || !s.concerns(&k, tables) }), err
}

func tablesOf(ctx context.Context, stream store.Store) (map[postgres.Name]bool, error) {
	records, err := stream.Tables().Load(ctx)
	tables := map[postgres.Name]bool{}
	for _, t := range records {
		tables[t.Target] = true
	}
	return tables, err
}

func (s Keys) concerns(k *Key, tables map[postgres.Name]bool) bool {
	return k.Stream == s.Store.Stream || k.Touches(tables)
}

// Around returns the keys that the target has, to and from some tables.
func Around(ctx context.Context, db *postgres.DB, tables map[postgres.Name]bool) ([]Present, error) {
	keys, err := ReadPresent(ctx, db)
	return slices.DeleteFunc(keys, func(k Present) bool { return !k.Touches(tables) }), err
}

// Obstacle says why the key cannot be set aside and what would allow it, or returns two empty strings.
func (k *Present) Obstacle() (problem, fix string) {
	const why = "%s must be set aside for a first copy, which may bring a child before its parent, and the user "
	switch {
	case !k.MayDrop:
		return fmt.Sprintf(why+"does not own that table", &k.Key),
			fmt.Sprintf("%s;\n-- and once the copy is done: %s;", k.Drop(), k.Add())
	case !k.MayAdd:
		return fmt.Sprintf(why+"may not refer to %s to restore it", &k.Key, k.Parent.Table),
			fmt.Sprintf("GRANT REFERENCES ON %s TO %s;", k.Parent.Table, k.user)
	}
	return "", ""
}

// SetAside records and drops keys that Around has returned. No open transaction of the caller may have touched their tables.
func (s Keys) SetAside(ctx context.Context, keys []Present) error {
	var obstacles []error
	for i := range keys {
		if problem, fix := keys[i].Obstacle(); problem != "" {
			obstacles = append(obstacles, errors.New(problem+": have the owner run\n"+fix))
		}
	}
	if len(obstacles) > 0 || len(keys) == 0 {
		return errors.Join(obstacles...)
	}
	records := s.Store.ForeignKeys()
	witness, err := records.Create(ctx)
	if err != nil {
		return err
	}
	recorded, err := s.Recorded(ctx)
	if err != nil {
		return err
	}
	earlier := map[identity]*Key{}
	for i := range recorded {
		earlier[recorded[i].identity()] = &recorded[i]
	}
	for some := range slices.Chunk(keys, changesPerTransaction) {
		var saves, drops []string
		for _, k := range some {
			if was := earlier[k.identity()]; was != nil { // it was on its way back, and may lack its validation or its comment
				saves = append(saves, records.Forget(was.ForeignKey))
				k.Comment = cmp.Or(k.Comment, was.Comment)
				if was.State == Unvalidated {
					k.Validated, k.Options = true, was.Options
				}
			}
			k.ID, k.Stream, k.Witness = rand.Text(), s.Store.Stream, witness
			saves, drops = append(saves, records.Save(k.ForeignKey)), append(drops, k.Drop())
		}
		if err := s.change(ctx, saves, drops); err != nil {
			return fmt.Errorf("set aside %s and those after it: %w", &some[0].Key, err)
		}
	}
	return nil
}

// change commits some statements and then runs DDL. On PostgreSQL both are one transaction.
func (s Keys) change(ctx context.Context, first, ddl []string) error {
	db := s.Store.DB
	if db.Dialect.TransactionalDDL {
		first, ddl = slices.Concat(first, ddl), nil
	}
	err := db.Transact(ctx, func(tx *postgres.Tx) error {
		for _, sql := range first {
			if err := tx.Queue(ctx, postgres.SQL(sql)); err != nil {
				return err
			}
		}
		if s.Claim != nil {
			s.Claim.Fence(tx, 0)
		}
		return nil
	})
	for _, sql := range ddl {
		if err == nil {
			err = s.Store.DDL().Run(ctx, sql)
		}
	}
	return err
}
