package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/fault"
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
	var entries []string
	for _, move := range moves {
		if move.Before != nil && move.After != nil {
			entries = append(entries, m.lostEntries(move.Before, move.After, left)...)
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return fault.Usage(fmt.Errorf("a rename in the source leaves a mapping behind under the old name: keep the old key for now, and add %s, "+
		"or give the new key another value", strings.Join(entries, " and ")))
}

// lostEntries returns the entries that would carry the mappings of before over to after.
func (m *Mapper) lostEntries(before, after *events.Table, left Names) (entries []string) {
	lose := func(setting string, level Level, mapped map[string]string, from, to string) {
		if mapped[from] != "" && mapped[to] == "" && !left[level][from] {
			entries = append(entries, fmt.Sprintf("%q = %q to target.%s", to, mapped[from], setting))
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
	}
	return entries
}
