package survey

import (
	"github.com/klauspost/compress/s2"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
)

// longestEntry is what PostgreSQL's 2,704 bytes for an entry of a B-tree leave for the values. MySQL takes 3,072.
const longestEntry = 2692

// entryLimit finds the rows that are too long for a secondary index which the stream is to build.
type entryLimit struct {
	index     string
	positions []int
}

// entryLimitsOf passes over the key, which gets digests, and over prefixes, which are seldom that long.
func (l *Layout) entryLimitsOf(t *Table) (limits []entryLimit) {
	if t.Existing != nil || l.Settings.SkipIndexes || l.Mapper.Dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	for _, x := range t.Shape.Table.Indexes {
		if positions := t.wholeColumns(x); positions != nil && !x.Special && !t.isKey(positions) {
			limits = append(limits, entryLimit{index: x.Name, positions: positions})
		}
	}
	return limits
}

// check counts the row that a judge has just converted, if it is too long.
func (e entryLimit) check(j *judge, row []events.Value) {
	size := 0
	for _, i := range e.positions {
		size += len(j.converted[i].Bytes())
	}
	if size <= longestEntry {
		return
	}
	size = 0
	for _, i := range e.positions {
		size += storedSize(j.converted[i].Bytes())
	}
	if size <= longestEntry {
		return
	}
	if found, isNew := j.found.count(findingID{kind: LongEntry, effect: StopsCutover, constraint: e.index}, row); isNew {
		found.Columns = j.table.namesAt(e.positions)
	}
}

// storedSize estimates it with a method like PostgreSQL's, which compresses a value only if that saves a quarter.
func storedSize(value []byte) int {
	if compressed := len(s2.EncodeBest(nil, value)); 4*compressed <= 3*len(value) {
		return compressed
	}
	return len(value)
}
