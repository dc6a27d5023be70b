package carry

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/charset"
)

// condition is what MySQL's type demands of a value, and the target's type does not.
type condition struct {
	kind change.Kind
	// reads is the type as which the column is tested. test has %[1]s for that value, and no other verb.
	reads, test string
}

// sql returns the condition on a column as it is now.
func (k condition) sql(c column) string {
	value := c.quoted()
	if c.to.Type.Kind == sqltype.CIText {
		value += "::text"
	}
	return fmt.Sprintf(k.test, value)
}

// lapsing returns the condition for PostgreSQL, which parses a check again when its column gets another type.
// This form is valid for any type, and holds the column to nothing once it has another.
func (k condition) lapsing(c column) string {
	if c.to.Domain || c.to.Type.IsCITextDomain() {
		return k.sql(c)
	}
	value := c.quoted() + "::varchar"
	if k.reads != "text" {
		value += "::" + k.reads
	}
	if c.from.Type == events.Blob { // the detour would cost too much, and text has an octet_length too
		value = c.quoted()
	}
	return fmt.Sprintf("CASE pg_typeof(%s) WHEN '%s'::regtype THEN %s ELSE true END", c.quoted(), c.to.Type.Kind, fmt.Sprintf(k.test, value))
}

// conditionOf returns a column's condition, if it has one.
func conditionOf(c column) (_ condition, found bool) {
	switch from, to := c.from, c.to.Type; {
	case c.isMasked():
	case c.hasMembers():
		return membersOf(from), true
	case from.Type.IsText() && c.holdsText() && to.Size() <= 0:
		return lengthOf(from)
	case from.Type >= events.Binary && from.Type <= events.Blob && to.Kind == sqltype.Bytea && from.Length < beyondTarget:
		return condition{kindLength, "bytea", fmt.Sprintf("octet_length(%%[1]s) <= %d", from.Length)}, true
	case from.Type == events.Time && to.Kind == sqltype.Interval:
		return condition{kindRange, "interval", "%[1]s BETWEEN '-838:59:59.999999' AND '838:59:59.999999'"}, true
	case to.Kind.IsExact() || to.Kind.IsFloat():
		return rangeOf(c)
	}
	return condition{}, false
}

// beyondTarget is more bytes than any value of the target can have.
const beyondTarget = 1 << 30

func membersOf(from *events.Column) condition {
	labels := strings.ReplaceAll(literals(from.Labels), "%", "%%")
	if from.Type == events.Set {
		return condition{kindMembers, "text", "string_to_array(%[1]s, ',') <@ ARRAY[" + labels + "]"}
	}
	return condition{kindMembers, "text", "%[1]s IN (" + labels + ")"}
}

// withInvalidMember returns an ENUM's condition that also takes the empty value, which MySQL stores for a wrong one unless it is strict.
func withInvalidMember(from *events.Column) condition {
	lenient := *from
	lenient.Labels = append(slices.Clip(from.Labels), "")
	return membersOf(&lenient)
}

// lengthOf leaves out spaces at the end, since MySQL cuts off those that do not fit without an error.
func lengthOf(from *events.Column) (_ condition, found bool) {
	measure, limit := "char_length", from.Length
	if from.Type == events.Text { // its Length is in bytes
		switch set, known := charset.Lookup(from.Charset); {
		case !known, from.Length >= beyondTarget:
			return condition{}, false
		case strings.HasPrefix(set.Name, "utf8"):
			measure = "octet_length"
		case set.Name == "utf32":
			limit /= 4
		case set.Name == "ucs2", strings.HasPrefix(set.Name, "utf16"):
			limit /= 2
		}
	}
	return condition{kindLength, "text", fmt.Sprintf("%s(rtrim(%%[1]s)) <= %d", measure, limit)}, true
}

var (
	sourceBits = map[events.Type]int{events.TinyInt: 8, events.SmallInt: 16, events.MediumInt: 24, events.Int: 32, events.BigInt: 64}
	targetBits = map[sqltype.Kind]int{sqltype.Int2: 16, sqltype.Int4: 32, sqltype.Int8: 64}
)

// bounds returns the least and the greatest integer of so many bits.
func bounds(bits int, unsigned bool) (least, greatest *big.Int) {
	least = new(big.Int)
	if !unsigned {
		bits--
		least.Lsh(big.NewInt(-1), uint(bits))
	}
	greatest = new(big.Int).Lsh(big.NewInt(1), uint(bits))
	return least, greatest.Sub(greatest, big.NewInt(1))
}

// wholeBounds returns those of a column of integers or bits, or nils.
func wholeBounds(from *events.Column) (least, greatest *big.Int) {
	switch {
	case from.Type.IsInteger():
		return bounds(sourceBits[from.Type], from.Unsigned)
	case from.Type == events.Bit:
		return bounds(max(from.Length, 1), true)
	}
	return nil, nil
}

func rangeOf(c column) (_ condition, found bool) {
	var least, greatest string
	switch from := c.from; {
	case from.Type == events.Year:
		return condition{kindRange, "numeric", "%[1]s = 0 OR %[1]s BETWEEN 1901 AND 2155"}, true
	case from.Type.IsInteger(), from.Type == events.Bit:
		least, greatest = missingBounds(c)
	case hasDigits(from):
		greatest = strings.TrimSuffix(strings.Repeat("9", from.Length-from.Scale)+"."+strings.Repeat("9", from.Scale), ".")
		least = "-" + greatest
	}
	if c.from.Unsigned {
		least = "0"
	}
	switch {
	case least == "":
		return condition{}, false
	case greatest == "":
		return condition{kindRange, "numeric", "%[1]s >= " + least}, true
	}
	return condition{kindRange, "numeric", "%[1]s BETWEEN " + least + " AND " + greatest}, true
}

// hasDigits reports whether a column is FLOAT(M,D) or DOUBLE(M,D).
func hasDigits(from *events.Column) bool {
	return (from.Type == events.Float || from.Type == events.Double) && from.Length > 0
}

// missingBounds returns those of an integer's bounds that the target's type does not hold by itself.
func missingBounds(c column) (least, greatest string) {
	low, high := wholeBounds(c.from)
	if bits, isInteger := targetBits[c.to.Type.Kind]; isInteger {
		_, typeHigh := bounds(bits, false)
		// Widening an id to bigint leaves an int8 as it is, so nothing would take its bound away before the ids reach it.
		isUnbounded := high.Cmp(typeHigh) >= 0 || bits == 64 && c.from.Type == events.Int && c.isID()
		switch {
		case isUnbounded && low.Sign() < 0:
			return "", ""
		case isUnbounded:
			return "0", ""
		}
	}
	return low.String(), high.String()
}

// isID reports whether the column counts by itself, or refers to another table.
func (c column) isID() bool {
	return c.from.AutoIncrement || slices.ContainsFunc(c.table.Source.ForeignKeys, func(k events.ForeignKey) bool {
		return slices.ContainsFunc(k.Columns, func(name string) bool { return strings.EqualFold(name, c.from.Name) })
	})
}

// isNarrowed reports whether the target's type refuses numbers or times that MySQL's took. A boolean is meant to.
func (c column) isNarrowed() bool {
	_, high := wholeBounds(c.from)
	if bits, isInteger := targetBits[c.to.Type.Kind]; isInteger && high != nil {
		_, typeHigh := bounds(bits, false)
		return high.Cmp(typeHigh) > 0
	}
	return c.from.Type == events.Time && c.to.Type.Kind == sqltype.Time
}
