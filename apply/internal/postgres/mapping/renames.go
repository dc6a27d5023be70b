package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// CheckRenames refuses a statement that would take a table or a column away from its mapping. Keys go by name,
// so one whose name passes to something else, as in the swap of an online schema change, is not lost.
func (m *Mapper) CheckRenames(changes []events.TableChange) error {
	var moves []events.TableChange
	for _, c := range changes {
		i := slices.IndexFunc(moves, func(earlier events.TableChange) bool {
			return earlier.After != nil && c.Before != nil && earlier.After.TableName == c.Before.TableName
		})
		if i < 0 {
			moves = append(moves, c)
		} else {
			moves[i].After = c.After
		}
	}
	var left Names
	for _, move := range moves {
		if move.After != nil {
			left.AddTable(move.After)
		}
	}
	lost := new(LostMappingError)
	for _, move := range moves {
		if move.Before != nil && move.After != nil {
			m.findLost(lost, move.Before, move.After, left)
		}
	}
	if len(lost.Keys) == 0 {
		return nil
	}
	return fault.Usage(lost)
}

// LostMappingError refuses a rename.
type LostMappingError struct {
	// Keys holds the new names that lack a mapping, and entries what would carry the old ones over.
	Keys, entries []string
}

func (e *LostMappingError) Error() string {
	return fmt.Sprintf("a rename in the source leaves a mapping behind under the old name: keep the old key for now, and add %s, "+
		"or give the new key another value", strings.Join(e.entries, " and "))
}

func (m *Mapper) findLost(lost *LostMappingError, before, after *events.Table, left Names) {
	lose := func(setting string, level Level, mapped map[string]string, from, to string) {
		if mapped[from] != "" && mapped[to] == "" && !left[level][from] {
			lost.Keys = append(lost.Keys, to)
			lost.entries = append(lost.entries, fmt.Sprintf("%q = %q to target.%s", to, mapped[from], setting))
		}
	}
	if m.Table(before.TableName) != m.Table(after.TableName) {
		lose("tables", TableLevel, m.Rules.Tables, before.String(), after.String())
	}
	for i, c := range before.Columns {
		j := slices.IndexFunc(after.Columns, func(other events.Column) bool { return other.ID == c.ID })
		if j < 0 {
			continue
		}
		from, to := before.String()+"."+c.Name, after.String()+"."+after.Columns[j].Name
		if m.Column(before, i) != m.Column(after, j) {
			lose("columns", ColumnLevel, m.Rules.Columns, from, to)
		}
		lose("types", ColumnLevel, m.Rules.Types, from, to)
		lose("convert", ColumnLevel, m.Rules.Convert, from, to)
	}
}
