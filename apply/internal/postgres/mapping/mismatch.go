package mapping

import (
	"errors"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/events"
)

// Mismatch is a pair of types that no stream may start with.
type Mismatch struct {
	Problem, Fix string
}

func (m Mismatch) Error() string { return m.Problem + ": " + m.Fix }

// Mismatches lists the columns of a table whose values would mean something else in the target. A nil shape stands for the table that would be created.
func (m *Mapper) Mismatches(t *events.Table, shape *catalog.Table) (found []Mismatch) {
	for i := range t.Columns {
		to := &catalog.Column{Name: m.Column(t, i), Type: m.Type(t, i)}
		if shape != nil {
			to = shape.Column(to.Name)
		}
		switch {
		case to == nil, to.Computed:
		case m.Compatibility(t, i, to) == Clashes:
			found = append(found, m.clash(t, i, to))
		case shape == nil && !to.Type.Kind.IsCommon(): // a name alone does not tell what lies beneath a domain
		case m.lacksZone(t, i, to):
			found = append(found, m.zoneMismatch(t, i, to))
		}
	}
	return found
}

// CheckTypes returns the Mismatches as an error.
func (m *Mapper) CheckTypes(t *events.Table, shape *catalog.Table) error {
	var problems []error
	for _, mismatch := range m.Mismatches(t, shape) {
		problems = append(problems, mismatch)
	}
	return errors.Join(problems...)
}

// CheckKind returns an error if the values of column i would mean something else in the target's column.
func (m *Mapper) CheckKind(t *events.Table, i int, to *catalog.Column) error {
	if to.Computed || m.Compatibility(t, i, to) != Clashes {
		return nil
	}
	return m.clash(t, i, to)
}

// CheckZone returns an error if a column gains or loses a time zone in the target, and nothing tells which.
func (m *Mapper) CheckZone(t *events.Table, shape *catalog.Table) error {
	for i := range t.Columns {
		if to := shape.Column(m.Column(t, i)); to != nil && m.lacksZone(t, i, to) {
			return m.zoneMismatch(t, i, to)
		}
	}
	return nil
}

func (m *Mapper) clash(t *events.Table, i int, to *catalog.Column) Mismatch {
	if rule, found := m.Rules.ConvertRule(t, i); found && !mergesKeys(t, i, to) {
		return m.misconverted(t, i, to, rule)
	}
	codec := m.Codec(t, i, *to)
	fix := codec.Retype()
	if mergesKeys(t, i, to) {
		return Mismatch{Pairing(t, i, to) + ", which ignores case or accents there, so that two keys could become one", fix}
	}
	if advice := codec.AdviseConversion(); advice != "" {
		return Mismatch{Pairing(t, i, to) + ", another kind of type", advice}
	}
	if c := &t.Columns[i]; !isListInArray(c, to) && (c.Mask.Kind == "" || c.Mask.Kind == events.Truncated) {
		fix += fmt.Sprintf(" -- or if the type is meant, add %q = %q to target.types", m.Rules.KeyName(t.TableName)+"."+t.Columns[i].Name, to.Type)
	}
	return Mismatch{Pairing(t, i, to) + ", another kind of type", fix}
}

func (m *Mapper) lacksZone(t *events.Table, i int, to *catalog.Column) bool {
	return ChangesZone(m.Converted(t, i).Type, to.Type.Kind) && !to.Computed && m.Zone() == nil
}

func (m *Mapper) zoneMismatch(t *events.Table, i int, to *catalog.Column) Mismatch {
	return Mismatch{Pairing(t, i, to) + ", which takes a time zone to convert, and " + m.zoneProblem(), zoneFix}
}

// Pairing names a column with its types on both sides.
func Pairing(t *events.Table, i int, to *catalog.Column) string {
	kind := TypeName(&t.Columns[i])
	if t.Columns[i].Mask.Kind != "" {
		kind += " once it is masked"
	}
	return fmt.Sprintf("column %q of %s is %s, and %s in the target is %s",
		t.Columns[i].Name, t.TableName, kind, postgres.Quote(to.Name), to.Type)
}

// TypeName returns a column's type as MySQL writes it.
func TypeName(c *events.Column) string {
	name := strings.ToUpper(c.Type.String())
	switch {
	case c.Type == events.Decimal:
		name += fmt.Sprintf("(%d,%d)", c.Length, c.Scale)
	case c.Type == events.Char, c.Type == events.VarChar, c.Type == events.Bit, c.Type == events.Binary, c.Type == events.VarBinary:
		name += fmt.Sprintf("(%d)", c.Length)
	case c.Scale > 0 && c.Type != events.Float && c.Type != events.Double:
		name += fmt.Sprintf("(%d)", c.Scale)
	}
	if c.Unsigned {
		name += " UNSIGNED"
	}
	return name
}
