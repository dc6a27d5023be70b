package store

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
)

// Phase says how far a table's first copy is.
type Phase string

// The phases.
const (
	Seen    Phase = "seen" // no row has come yet, and a first copy may
	Copying Phase = "copying"
	Live    Phase = "live"
	Dropped Phase = "dropped" // in MySQL, and kept here by a setting
)

// Table is what a stream remembers about one of its tables.
type Table struct {
	// ID stays the same through renames.
	ID     string        `json:"id"`
	Source *events.Table `json:"source"`
	Target postgres.Name `json:"target"`
	Phase  Phase         `json:"phase"`
	// Shard is the label of its rows if Target is a merged table. Source then has the shard column.
	Shard string `json:"shard,omitempty"`
	// Generation is that of the merged table which has its rows. See Feeders.
	Generation int `json:"generation,omitempty"`
	// Server is the name that a received shard's events give their source.
	Server string `json:"server,omitempty"`
	// Fills has the columns of a received shard in which the source gave earlier rows a value, as their default.
	// Awaited has those that a statement has added, until the rows have it.
	Fills   []events.Column `json:"fills,omitempty"`
	Awaited []events.Column `json:"awaited,omitempty"`
	// Emptied names the columns that a received shard has lost with no statement. Earlier events that come late bring them no value.
	Emptied []string `json:"emptied,omitempty"`
	// Made means that we created the table, and so manage its types and indexes.
	Made bool `json:"made,omitempty"`
	// ForApplication means that the stream had the application profile when it first saw the table.
	ForApplication bool `json:"for_application,omitempty"`
	// ForeignRows means that it held rows when we first saw it.
	ForeignRows bool `json:"foreign_rows,omitempty"`
	// Indexes maps what each of our secondary indexes covers to its name.
	Indexes map[string]string `json:"indexes,omitempty"`
	// Loosened lists the columns of the user's table that get their NOT NULL back when a reload ends.
	Loosened []string `json:"loosened,omitempty"`
	// Staging is the table in Schema that a reload is filling.
	Staging string `json:"staging,omitempty"`
	// Reconciling is set once Staging has all the rows, until the table has been corrected from it.
	Reconciling *Reconciliation `json:"reconciling,omitempty"`
	// ReplacedLetters lists the dead letters that go when the reload ends.
	ReplacedLetters []int64 `json:"replaced_letters,omitempty"`
	// Stale means that rows may be wrong until a reload that has not started yet.
	Stale bool `json:"stale,omitempty"`
	// Incomplete means that rows may be missing until a reload ends.
	Incomplete bool `json:"incomplete,omitempty"`
	// ReloadAfter lists tables to reload once this one is complete, because a
	// foreign-key action may have reached them through rows that it lacked.
	ReloadAfter []events.TableName `json:"owed,omitempty"`
	// MarkColumn is the column in which it marks its deleted rows, if it does.
	MarkColumn string `json:"mark_column,omitempty"`
	// HandedOver means that an online schema change has retired it, and that its successor has got its marked rows.
	HandedOver bool `json:"handed_over,omitempty"`
	// Unknown lists, if it marks rows, the columns whose values a schema change has left to a reload.
	Unknown []string `json:"unknown,omitempty"`
	// Zone is the time zone by which its dates were converted. If it is empty, that was UTC.
	Zone string `json:"zone,omitempty"`
	// DecodesBytes means that binary values in its text columns are text. Without it they may be hex.
	DecodesBytes bool `json:"decodes_bytes,omitempty"`
	// Parsed lists the columns whose type in the target does not keep the source's text, such as a zero date.
	Parsed []string `json:"parsed,omitempty"`
	// Converted has, by the IDs of the columns, the values of target.convert under which its rows were written.
	Converted map[int]string `json:"converted,omitempty"`
}

// Reconciliation is how far a table has been corrected from its staging table.
type Reconciliation struct {
	// Place orders the tables that wait.
	Place int `json:"place"`
	// Linked means that the table has foreign keys in the target, to it or from it.
	Linked bool `json:"linked,omitempty"`
	// KeepsRows means that rows which the staging table lacks stay.
	KeepsRows bool `json:"keeps_rows,omitempty"`
	// Pass counts the times that it has started over.
	Pass int `json:"pass,omitempty"`
	// Adding means that the pass has removed what it had to. After is the last key that it has done, as text.
	Adding bool     `json:"adding,omitempty"`
	After  []string `json:"after,omitempty"`
	// Disturbed means that another pass must follow.
	Disturbed bool `json:"disturbed,omitempty"`
}

// StartOver begins another pass.
func (r *Reconciliation) StartOver() {
	r.Pass++
	r.Adding, r.After, r.Disturbed = false, nil, false
}

// receivedPrefix keeps the tables that receivers write apart from those of a run with the same name.
const receivedPrefix = "received-"

// ReceivedID returns the ID of a table that receivers write. Each of them works out the same.
func ReceivedID(source events.TableName, to postgres.Name) string {
	return receivedPrefix + Tag(marshal(source)) + Tag(to.String())
}

// Tables holds what the stream remembers about each of its tables.
type Tables struct{ scope }

// Add stores a table unless its ID is taken.
func (s Tables) Add(ctx context.Context, t *Table) error {
	_, err := s.db.Run(ctx, s.addEntry(t.ID, marshal(t)))
	return err
}

// Load returns the stream's tables by their names in MySQL, without those that receivers write.
func (s Tables) Load(ctx context.Context) (map[events.TableName]*Table, error) {
	entries, err := s.entries(ctx, "SELECT entry, value FROM _replicant.tables WHERE stream = $1")
	if err != nil {
		return nil, err
	}
	tables := make(map[events.TableName]*Table, len(entries))
	for id, value := range entries {
		if strings.HasPrefix(id, receivedPrefix) || strings.HasPrefix(id, spellingPrefix) || strings.HasPrefix(id, unlockedPrefix) {
			continue
		}
		t, err := s.parse([]byte(value))
		if err != nil {
			return nil, err
		}
		tables[t.Source.TableName] = t
	}
	return tables, nil
}

// Reconciling returns the names in MySQL of the tables that have yet to be corrected from their staging tables.
func (s Tables) Reconciling(ctx context.Context) (names []events.TableName, err error) {
	tables, err := s.Load(ctx)
	for name, t := range tables {
		if t.Reconciling != nil {
			names = append(names, name)
		}
	}
	return names, err
}

// Received returns the tables that the stream's receivers write.
func (s Tables) Received(ctx context.Context) (tables []*Table, err error) {
	entries, err := s.entries(ctx, "SELECT entry, value FROM _replicant.tables WHERE stream = $1")
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if !strings.HasPrefix(id, receivedPrefix) || strings.HasPrefix(id, columnsPrefix) {
			continue
		}
		t, err := s.parse([]byte(entries[id]))
		if err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// ShardsOf returns the stream's shards in a merged table, those that receivers write too.
func (s Tables) ShardsOf(ctx context.Context, merged postgres.Name) ([]*Table, error) {
	own, err := s.Load(ctx)
	if err != nil {
		return nil, err
	}
	received, err := s.Received(ctx)
	return slices.DeleteFunc(slices.AppendSeq(received, maps.Values(own)), func(t *Table) bool { return t.Shard == "" || t.Target != merged }), err
}

// ByID returns the table with an ID, or nil.
func (s Tables) ByID(ctx context.Context, id string) (*Table, error) {
	rows, err := s.read(ctx, "SELECT value FROM _replicant.tables WHERE stream = $1 AND entry = $2", id)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return s.parse(rows[0][0])
}

// Settled returns the table with an ID as a transaction sees it. It returns nil while a plan is under way, which the record is ahead of.
func (s Tables) Settled(ctx context.Context, tx *postgres.Tx, id string) (*Table, error) {
	found, err := tx.Run(ctx, s.sql("SELECT value FROM _replicant.tables WHERE stream = $1 AND entry = $2 "+
		"AND NOT EXISTS (SELECT 1 FROM _replicant.plans WHERE stream = $1)", id))
	if err != nil || len(found.Rows) == 0 {
		return nil, err
	}
	return s.parse(found.Rows[0][0])
}

func (s Tables) parse(value []byte) (*Table, error) {
	t := new(Table)
	if err := json.Unmarshal(value, t); err != nil {
		return nil, s.damaged("tables", err)
	}
	if t.Source == nil {
		return nil, s.damaged("tables", errors.New("it has no definition"))
	}
	return t, nil
}

// Save returns the statements that store tables by ID. A nil table is forgotten.
func (s Tables) Save(tables map[string]*Table) []postgres.Statement {
	entries := make(map[string]string, len(tables))
	for id, t := range tables {
		entries[id] = ""
		if t != nil {
			entries[id] = marshal(t)
		}
	}
	return s.save("tables", entries)
}

func marshal[T any](value T) string {
	text, _ := json.Marshal(value) // our stored types always marshal
	return string(text)
}
