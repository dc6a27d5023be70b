package state

import "time"

// Departure records a name whose table was dropped or renamed out of the captured set. The sink may still hold its rows.
type Departure struct {
	Time time.Time `json:"time,omitzero"`
}
