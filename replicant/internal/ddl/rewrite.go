package ddl

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// KeepsValues reports whether copying rows from before to after, under a strict sql_mode, leaves
// each kept column its value and gives each added one its Fill. Columns correspond by ID. It is
// false if after has a generated column, because definitions do not hold the expressions.
func KeepsValues(before, after *events.Table) bool {
	return !hasGenerated(after) && keepsValues(before, after, modeStrict)
}

func hasGenerated(t *events.Table) bool {
	return slices.ContainsFunc(t.Columns, func(c events.Column) bool { return c.Generated })
}

// rewrites reports whether the clauses that turned before into after may have changed values.
func (t *tableSpec) rewrites(before, after *events.Table) bool {
	regenerates := slices.ContainsFunc(t.columns, func(c columnSpec) bool { return c.Generated && c.replaces != "" })
	return regenerates || !keepsValues(before, after, t.mode)
}

func keepsValues(before, after *events.Table, mode uint64) bool {
	if changesRowKeeping(before, after) {
		return false
	}
	generates := hasGenerated(after)
	for i := range after.Columns {
		to := &after.Columns[i]
		from := columnByID(before, to.ID)
		if from == nil {
			// An expression that read a column of this name now reads the added one.
			if _, known := to.Fill(); !known || generates && before.ColumnIndex(to.Name) >= 0 {
				return false
			}
		} else if !keepsColumn(from, to, mode) || generates && !computesAlike(from, to) {
			return false
		}
	}
	return true
}

// computesAlike reports whether an expression gets the same result from a value in either column.
func computesAlike(from, to *events.Column) bool {
	sameKind := from.Type == to.Type || from.Type.IsInteger() && to.Type.IsInteger() || from.Type.IsText() && to.Type.IsText()
	n := min(len(from.Labels), len(to.Labels))
	return sameKind && from.Scale == to.Scale && from.Collation == to.Collation &&
		from.ZeroFill == to.ZeroFill && slices.Equal(from.Labels[:n], to.Labels[:n])
}

// keepsColumn relies on a strict server failing the statement rather than clip a value. It rounds
// numbers and times, and cuts off spaces, without failing.
func keepsColumn(from, to *events.Column, mode uint64) bool {
	strict := mode&modeStrict != 0
	switch {
	case to.AutoIncrement && !from.AutoIncrement, to.Generated && !from.Generated:
		return false
	case from.Nullable && !to.Nullable && (!strict || to.Type == events.Timestamp || to.AutoIncrement):
		return false
	}
	switch a, b := from.Type, to.Type; {
	case isExact(a) && isExact(b):
		return to.Scale >= from.Scale && (strict || holdsNumbers(from, to))
	case a.IsText() && b.IsText():
		padded := a == events.Char && b != events.Char && mode&modePadChar != 0
		return !padded && keepsCharacters(from, to, strict) && holdsText(from, to, strict)
	case (a == events.Enum || a == events.Set) && b.IsText():
		return strict && keepsCharacters(from, to, strict)
	case isByteString(a) && isByteString(b):
		if b == events.Binary {
			return a == b && from.Length == to.Length
		}
		return to.Length >= from.Length || strict && a == events.VarBinary && a == b
	case a != b:
		return false
	case a == events.Float, a == events.Double:
		sameDigits := to.Length == 0 || to.Length == from.Length && to.Scale == from.Scale
		return sameDigits && (strict || from.Unsigned || !to.Unsigned)
	case a == events.Enum, a == events.Set:
		return keepsLabels(from, to, strict)
	}
	return to.Scale >= from.Scale && (strict || to.Length >= from.Length)
}

func isExact(t events.Type) bool { return t.IsInteger() || t == events.Decimal }

func isByteString(t events.Type) bool {
	return t == events.Binary || t == events.VarBinary || t == events.Blob
}

var integerDigits = map[events.Type]int{events.TinyInt: 3, events.SmallInt: 5, events.MediumInt: 8, events.Int: 10, events.BigInt: 20}

// holdsNumbers reports whether the range of to contains that of from.
func holdsNumbers(from, to *events.Column) bool {
	digits := func(c *events.Column) int {
		if c.Type == events.Decimal {
			return c.Length - c.Scale
		}
		return integerDigits[c.Type]
	}
	switch {
	case to.Unsigned && !from.Unsigned:
		return false
	case to.Type == events.Decimal:
		return digits(to) >= digits(from)
	case from.Type == events.Decimal:
		return digits(to)-1 > digits(from)
	}
	return to.Type > from.Type || to.Type == from.Type && to.Unsigned == from.Unsigned
}

// keepsCharacters excludes conversions to the sets that map several characters to one.
func keepsCharacters(from, to *events.Column, strict bool) bool {
	switch from.Charset {
	case to.Charset:
		return true
	case binaryCharset:
		return false
	}
	return strings.HasPrefix(to.Charset, "utf") && holdsAllUnicode(to.Charset) ||
		strict && slices.Contains([]string{utf8mb3, "ucs2", "latin1", "ascii"}, to.Charset)
}

func holdsText(from, to *events.Column, strict bool) bool {
	if to.Type == events.Char && from.Type != events.Char {
		return false // trailing spaces are lost
	}
	// needed is in the unit of to.Length.
	needed := from.Length
	sameBytes := from.Charset == to.Charset || from.Charset == utf8mb3 && to.Charset == utf8mb4
	if to.Type == events.Text && (from.Type != events.Text || !sameBytes) {
		needed *= bytesPerChar(to.Charset)
	}
	switch {
	case to.Length >= min(needed, longSize):
		return true
	case from.Type == events.Text:
		return strict && to.Type == events.Text && to.Length >= from.Length
	}
	return strict && (from.Type == events.Char || to.Type == events.VarChar && from.Charset == to.Charset)
}

func keepsLabels(from, to *events.Column, strict bool) bool {
	if n := len(from.Labels); len(to.Labels) >= n && slices.Equal(from.Labels, to.Labels[:n]) {
		return true
	}
	// Values are matched by label. Only a strict server refuses labels that its collation confuses.
	positions := make(map[string]int, len(to.Labels))
	for i, label := range to.Labels {
		positions[label] = i
	}
	last := -1
	for _, label := range from.Labels {
		i, found := positions[label]
		if !found || to.Type == events.Set && i < last {
			return false
		}
		last = i
	}
	return strict
}
