package state

import "github.com/replicant-cdc/replicant/events"

// Phase is how far the copy of a table has come.
type Phase string

// The phases of a table.
const (
	Waiting  Phase = "waiting"  // to be copied from its first row
	Copying  Phase = "copying"  // the start is delivered, the end is not
	Complete Phase = "complete" // the sink has every row, or was never meant to
	Excluded Phase = "excluded" // once captured, so the sink may still hold rows
)

// Copy is the state of a table that is or was captured.
type Copy struct {
	Phase Phase `json:"phase"`
	// Initial marks the tables of the stream's first copy, until they are complete.
	Initial bool `json:"initial,omitempty"`
	// Filtered means that the table's row filter applies.
	Filtered bool `json:"filtered,omitempty"`
	// FirstName is the name under which to look that filter up, if the table has been renamed.
	FirstName events.TableName `json:"first_name,omitzero"`
	// Unannounced means that the sink has not been given the current definition.
	Unannounced bool `json:"unannounced,omitempty"`
	// Reload means that the sink may hold rows from before this copy.
	Reload bool `json:"reload,omitempty"`
	// Stale means that some of those rows may be gone with no delete to say so.
	Stale bool `json:"stale,omitempty"`
	// Muted means that the table's changes are skipped until its copy starts.
	Muted bool `json:"muted,omitempty"`
	// Ahead means that rows were read which may be newer than the stream. It
	// holds until the stream has next caught up.
	Ahead bool `json:"ahead,omitempty"`
	// Ranges are the keys still to be read, while Copying.
	Ranges []Range `json:"ranges,omitempty"`
	// Again selects rows to be read once more.
	Again []Match `json:"again,omitempty"`
	// Rows counts those delivered by this copy.
	Rows int64 `json:"rows,omitempty"`
	// Restarts counts how often row changes have made this copy start over.
	Restarts int `json:"restarts,omitempty"`
}

// Restart has the table copied from its first row.
func (c *Copy) Restart() {
	if c.Phase == Copying {
		c.Stale = c.Stale || !c.Reload
	}
	c.Reload = c.Reload || c.Phase != Waiting
	c.Phase, c.Ahead, c.Ranges, c.Again, c.Rows = Waiting, false, nil, nil, 0
}

// Mute is Restart for a table whose changes are of no use until its copy starts.
func (c *Copy) Mute() {
	c.Restart()
	c.Muted, c.Stale = true, c.Reload
}

// SinkHasAll reports whether the sink holds exactly the table's rows.
func (c *Copy) SinkHasAll() bool { return !c.Ahead && (c.Phase == Complete || c.Reload && !c.Stale) }

// NeedsCycle reports whether the table has anything left to copy or to finish.
func (c *Copy) NeedsCycle() bool {
	return c.Phase == Waiting || c.Phase == Copying || c.Phase == Complete && (len(c.Again) > 0 || c.Ahead)
}

// Range is the keys above After, up to and including Through. A nil bound is open.
type Range struct {
	After   []string `json:"after,omitempty"`
	Through []string `json:"through,omitempty"`
}

// Match selects the rows whose columns, given by ID, have the values.
type Match struct {
	Columns []int    `json:"columns"`
	Values  []string `json:"values"`
	// Replace has the sink first remove what it holds under these values, which are a key.
	Replace bool `json:"replace,omitempty"`
}
