// Package journal records each change of a cutover before it is made, with the statements that take it back.
//
// Two processes take changes back: the cutover, when it fails, and the stream, when a change is in its way. They agree by
// comparing and setting an entry's state:
//
//	planned --> running <--> done --> undoing --> removed
//
// Only the cutover moves an entry to running or done, and the stream leaves a running one alone while that cutover lives.
// A change that is made in one transaction with its entry goes straight from planned to done.
package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/offsets"
)

const version = 1

// entriesPerTransaction keeps within DSQL's limit on rows.
const entriesPerTransaction = 500

// State is how far a change has come.
type State string

// The states.
const (
	Planned State = "planned"
	Running State = "running"
	Done    State = "done"
	Undoing State = "undoing"
)

// Entry is one change.
type Entry struct {
	ID    int64 `json:"-"`
	State State `json:"-"`

	Version int `json:"version"`
	// What names the change for users.
	What string `json:"what"`
	// Tables are those whose rows it constrains.
	Tables []postgres.Name `json:"tables,omitempty"`
	// Basis is a digest of their definitions in MySQL, and of the options that it was planned with.
	Basis string `json:"basis,omitempty"`
	// Final means that it must not stay beside a stream.
	Final bool `json:"final,omitempty"`
	// Harmless means that it stops no stream, so it may stay on a merged table that others write.
	Harmless bool `json:"harmless,omitempty"`
	// Reopens means that the stream writes differently with it than without, as with a foreign key that cascades.
	Reopens bool     `json:"reopens,omitempty"`
	Undo    []string `json:"undo"`
}

// IsPrepared reports whether the change is whole, and may stay while the stream runs.
func (e *Entry) IsPrepared() bool { return e.State == Done && !e.Final }

func (e *Entry) concerns(tables []postgres.Name) bool {
	return slices.ContainsFunc(e.Tables, func(name postgres.Name) bool { return slices.Contains(tables, name) })
}

// Journal is that of one stream.
type Journal struct {
	own  store.Store
	rows store.Cutover
}

// Of returns a stream's journal. It outlasts the stream's retirement.
func Of(own store.Store) Journal { return Journal{own: own, rows: own.Cutover()} }

// Begin shuts out other cutovers of the stream until end is called.
func (j Journal) Begin(ctx context.Context) (end func(), err error) {
	end, err = j.rows.Begin(ctx)
	if errors.As(err, new(*offsets.HeldError)) {
		return nil, fmt.Errorf("another cutover of stream %q is running: let it finish; if it was killed, try again in %s", j.own.Stream, offsets.LeaseTerm)
	}
	return end, err
}

// Load returns the entries, in the order in which their changes are made.
func (j Journal) Load(ctx context.Context) ([]*Entry, error) {
	rows, err := j.rows.Load(ctx)
	if err != nil {
		return nil, err
	}
	entries := make([]*Entry, len(rows))
	for i, row := range rows {
		entries[i], err = parse(row)
		if errors.Is(err, errNewer) {
			return nil, err
		}
		if err != nil {
			return nil, j.own.Damaged("cutovers", err)
		}
	}
	return entries, nil
}

// HasFinal reports whether a cutover has begun its final changes, or has made them.
func (j Journal) HasFinal(ctx context.Context) (bool, error) {
	entries, err := j.Load(ctx)
	return slices.ContainsFunc(entries, func(e *Entry) bool { return e.Final && e.State != Planned }), err
}

var errNewer = errors.New("the journal of cutover was written by a newer release: upgrade replicant")

func parse(row store.JournalRow) (*Entry, error) {
	e := &Entry{ID: row.ID, State: State(row.State)}
	switch err := json.Unmarshal([]byte(row.Text), e); {
	case e.Version > version:
		return nil, errNewer
	case err != nil:
		return nil, err
	case e.Version != version || !slices.Contains([]State{Planned, Running, Done, Undoing}, e.State):
		return nil, errors.New("its version or its state is unknown")
	}
	return e, nil
}

// Plan stores new entries, numbered from after an ID. No commit of the stream succeeds afterwards until it has read them.
func (j Journal) Plan(ctx context.Context, after int64, entries []*Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var statements []postgres.Statement
	for i, e := range entries {
		e.ID, e.State, e.Version = after+1+int64(i), Planned, version
		text, _ := json.Marshal(e) // strings and numbers always marshal
		statements = append(statements, j.rows.Add(store.JournalRow{ID: e.ID, State: string(Planned), Text: string(text)}))
	}
	return inChunks(ctx, j.commit, append(statements, j.rows.Reopen()...))
}

// ErrWithdrawn means that the stream has taken a change back, or has called it off.
var ErrWithdrawn = errors.New("the stream has taken back changes that were in its way, as its log says")

// Move changes the state of entries in a transaction, which fails with ErrWithdrawn if the stream has taken one of them.
func (j Journal) Move(tx *postgres.Tx, entries []*Entry, to State) {
	for _, e := range entries {
		tx.Require(j.rows.Move(e.ID, string(e.State), string(to)), 1, ErrWithdrawn)
		tx.OnCommit(func() { e.State = to })
	}
}

// Reopen makes the stream read its tables again after a transaction, if one of the entries calls for that.
// It comes last in the transaction, since the stream too locks its tables first and its own row last.
func (j Journal) Reopen(ctx context.Context, tx *postgres.Tx, entries []*Entry) error {
	if !slices.ContainsFunc(entries, func(e *Entry) bool { return e.Reopens }) {
		return nil
	}
	return tx.Queue(ctx, j.rows.Reopen()...)
}

// Retire ends the stream in a transaction, which fails with ErrWithdrawn unless that many entries are done.
func (j Journal) Retire(ctx context.Context, tx *postgres.Tx, done int) error {
	// The stream takes an entry only under its fence, so it takes none after these statements.
	if err := tx.Queue(ctx, j.rows.Retire()...); err != nil {
		return err
	}
	tx.Require(j.rows.InState(string(Done)), done, ErrWithdrawn)
	return nil
}

// Forget removes an entry whose change was not made.
func (j Journal) Forget(ctx context.Context, e *Entry) error {
	return j.commit(ctx, j.rows.Remove(e.ID, string(e.State)))
}

// committer runs statements in one transaction.
type committer func(context.Context, ...postgres.Statement) error

func (j Journal) commit(ctx context.Context, statements ...postgres.Statement) error {
	return j.own.DB.Transact(ctx, func(tx *postgres.Tx) error { return tx.Queue(ctx, statements...) })
}

func inChunks(ctx context.Context, commit committer, statements []postgres.Statement) error {
	for chunk := range slices.Chunk(statements, entriesPerTransaction) {
		if err := commit(ctx, chunk...); err != nil {
			return err
		}
	}
	return nil
}
