package plan

import (
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// Alteration is a change to the columns or the key of a table, and the table that is to follow it.
type Alteration struct {
	events.TableChange
	Shape *catalog.Table
	// Made means that the types, defaults and constraints are ours to change.
	Made bool
	// Staging means that the table has no defaults or constraints but its key.
	Staging bool
	// StaleRows means that its rows may be out of date, and so may not satisfy new constraints.
	StaleRows bool
	// Dependents is what the user has put on the table. It matters only to an Outcome that Replaces.
	Dependents catalog.Dependents
	// Loosened lists the columns that wait for their NOT NULL after an earlier change.
	Loosened []string
	// cast, if set, takes the place of differ.conversion.
	cast func(*column) string
}

// Outcome is how a table follows an Alteration.
type Outcome struct {
	Steps []store.Step
	// Reload means that the steps leave values wrong or missing.
	Reload bool
	// Emptied means that they remove all rows, and Rebuilt that they replace the table.
	Emptied, Rebuilt bool
	// Replaces means that the table is rebuilt, or a column retyped by an engine that may not keep what depends on it.
	Replaces bool
	// Loosened lists the columns of the user's table that are to be NOT NULL again after the reload.
	Loosened []string
	// Converted holds, by MySQL's name, the new columns whose value in existing rows a setting changed.
	Converted map[string]mapping.Conversion
	// Harm is what the steps would do to marked rows. Unknown lists the columns whose values they leave to a reload.
	Harm    Harm
	Unknown []string
	// widened holds, in pairs, how Index.Covers names a column before and after it is widened in place.
	widened []string
}

// maxSlots is how many columns a table can have had on PostgreSQL and DSQL, which go on counting the dropped ones.
const maxSlots = 1600

// Alter plans an Alteration. The table keeps its name.
func (p *Planner) Alter(change Alteration) (Outcome, error) {
	d := newDiff(p.sparing(change), change)
	outcome := Outcome{Reload: d.reload, Emptied: d.emptied, Replaces: d.replacesColumn(), Converted: d.converted, widened: d.widened}
	if p.MarkOf(d.Shape) != "" {
		outcome.Harm, outcome.Unknown = d.harm(), d.unknown()
	}
	obstacles := obstacleFinder{d}
	switch usedUp := d.Shape.Slots+d.added() > maxSlots; {
	case usedUp && !d.Staging && (!d.Made || d.hasOwnColumns() || len(d.Dependents.Objects) > 0):
		return Outcome{}, fmt.Errorf("table %s in the target cannot take the new columns of %s, "+
			"because dropped columns count towards its limit of %d, and it has parts that replicant did not create: "+
			"make it anew with the same rows (CREATE TABLE ... (LIKE ... INCLUDING ALL)) and start again",
			d.Shape.Name, d.After.TableName, maxSlots)
	case d.fitsInPlace() && !usedUp:
		if err := obstacles.refuseRetyping(); err != nil {
			return Outcome{}, err
		}
		outcome.Steps, outcome.Loosened = alterInPlace(d), d.loosened()
	default:
		if err := obstacles.refuseRebuilding(); err != nil {
			return Outcome{}, err
		}
		outcome.Steps = rebuild(d)
		outcome.Rebuilt, outcome.Replaces = true, true
	}
	outcome.Steps = append(d.prerequisites(outcome.Rebuilt), outcome.Steps...)
	return outcome, nil
}

// sparing returns a planner that keeps the application profile off the columns whose types are the user's: those of the
// user's own table, and those that the user has retyped because a value did not fit.
func (p *Planner) sparing(change Alteration) *Planner {
	if !p.Rules.ForApplication {
		return p
	}
	mapper, planner := *p.Mapper, *p
	planner.Mapper, mapper.Lossless = &mapper, map[int]bool{}
	for i, c := range change.Before.Columns {
		stored, now := change.Shape.Column(p.Column(change.Before, i)), position(change.After, c.ID)
		if stored != nil && now >= 0 {
			mended := stored.Type.Kind != p.Type(change.Before, i).Kind && change.After.Columns[now].Type == c.Type
			mapper.Lossless[c.ID] = !change.Made || mended
		}
	}
	return &planner
}
