package compare

import (
	"slices"

	"github.com/replicant-cdc/replicant/internal/base/human"
)

// shownBytes bounds each value by which a row without a key is named.
const shownBytes = 64

// observation is what one side has under a key. For a row without a key, it is how often that side has the row.
type observation struct {
	count, outside int64
	// sums has one sum for each column of a row with a key, and shown the values of one without.
	sums  []uint64
	shown map[string]*string
}

// suspect is a row that has differed in the same way in every round so far.
type suspect struct {
	Difference
	columns []int
}

// observe adds a row to an observation.
func (t *Table) observe(h observation, r *row) observation {
	h.count++
	if r.outside {
		h.outside++
	}
	if h.count > 1 {
		return h
	}
	if len(t.key) == 0 {
		h.shown = named(t.columns, r.data, shownBytes)
		return h
	}
	for _, value := range values(r.data) {
		s := sum(value)
		if value == nil {
			s++ // NULL is not empty text
		}
		h.sums = append(h.sums, s)
	}
	return h
}

// named maps the columns' names to their values, cut to a size.
func named(columns []*column, data []byte, size int) map[string]*string {
	row := make(map[string]*string, len(columns))
	for i, value := range values(data) {
		var text *string
		switch {
		case !columns[i].mayShow(value):
			text = new(withheld)
		case value != nil:
			text = new(human.Shorten(string(value), size))
		}
		row[columns[i].source.Name] = text
	}
	return row
}

// judgeCounts says how many rows are missing or extra, given how many of MySQL's are outside the filter.
func (t *Table) judgeCounts(source, outside, target int64) (Kind, int64) {
	switch {
	case target < source-outside:
		return Missing, source - outside - target
	case target > source && t.keptBy == "":
		return Extra, target - source
	}
	return "", 0
}

// judge returns how the sides differ, or nil.
func (t *Table) judge(source, target observation) *suspect {
	s := &suspect{Difference: Difference{Row: source.shown}}
	if s.Row == nil {
		s.Row = target.shown
	}
	s.Kind, s.Count = t.judgeCounts(source.count, source.outside, target.count)
	if s.Kind != "" {
		return s
	}
	for i := range min(len(source.sums), len(target.sums)) {
		if source.sums[i] != target.sums[i] {
			s.Kind, s.Count = Changed, 1
			s.columns = append(s.columns, i)
		}
	}
	if s.Kind == "" {
		return nil
	}
	return s
}

// narrow keeps the columns that did not change in MySQL and that differed in the earlier rounds too.
// It reports whether a difference is left.
func (s *suspect) narrow(earlier *suspect, before, after observation) bool {
	if before.count != after.count || earlier != nil && earlier.Kind != s.Kind {
		return false
	}
	s.columns = slices.DeleteFunc(s.columns, func(i int) bool {
		return before.sums[i] != after.sums[i] || earlier != nil && !slices.Contains(earlier.columns, i)
	})
	return s.Kind != Changed || len(s.columns) > 0
}

func (t *Table) describe(id string, s *suspect) Difference {
	d := s.Difference
	if len(t.key) > 0 {
		d.Key = named(t.key, []byte(id), len(id))
	}
	for _, i := range s.columns {
		d.Columns = append(d.Columns, t.columns[i].source.Name)
	}
	return d
}
